/* Finds entries by address and by name, reading no more units than that takes. */
#include "providers/dwarf/internal.h"

static void add_range(range_list *ranges, uint64_t start, uint64_t end)
{
    /* The linker gives the address 0 to code that it has left out. */
    if (start && start < end)
        VECTOR_PUSH(ranges, (struct address_range){.start = start, .end = end});
}

static void read_old_ranges(Dwarf_Debug debug, Dwarf_Die die, Dwarf_Off offset, uint64_t base,
                            range_list *ranges)
{
    Dwarf_Ranges *rows;
    Dwarf_Signed count;
    Dwarf_Unsigned size;
    Dwarf_Off found_at;
    if (dwarf_get_ranges_b(debug, offset, die, &found_at, &rows, &count, &size, NULL) != DW_DLV_OK)
        return;
    for (const Dwarf_Ranges *row = rows; row < rows + count; row++) {
        if (row->dwr_type == DW_RANGES_ADDRESS_SELECTION)
            base = row->dwr_addr2;
        else if (row->dwr_type == DW_RANGES_ENTRY)
            add_range(ranges, base + row->dwr_addr1, base + row->dwr_addr2);
    }
    dwarf_ranges_dealloc(debug, rows, count);
}

static void read_range_list(Dwarf_Attribute attribute, Dwarf_Half form, Dwarf_Unsigned place,
                            range_list *ranges)
{
    Dwarf_Rnglists_Head head;
    Dwarf_Unsigned count, found_at;
    if (dwarf_rnglists_get_rle_head(attribute, form, place, &head, &count, &found_at, NULL) !=
        DW_DLV_OK)
        return;
    for (Dwarf_Unsigned at = 0; at < count; at++) {
        unsigned size, kind;
        Dwarf_Unsigned raw_start, raw_end, start, end;
        Dwarf_Bool is_unavailable = false;
        if (dwarf_get_rnglists_entry_fields_a(head, at, &size, &kind, &raw_start, &raw_end,
                                              &is_unavailable, &start, &end, NULL) == DW_DLV_OK &&
            !is_unavailable && kind != DW_RLE_end_of_list && kind != DW_RLE_base_address &&
            kind != DW_RLE_base_addressx)
            add_range(ranges, start, end);
    }
    dwarf_dealloc_rnglists_head(head);
}

static void read_ranges(Dwarf_Debug debug, Dwarf_Die die, uint64_t base, range_list *ranges)
{
    Dwarf_Attribute attribute;
    Dwarf_Half form = 0, version = 0, offset_size;
    if (dwarf_attr(die, DW_AT_ranges, &attribute, NULL) != DW_DLV_OK) {
        Dwarf_Addr start, end;
        enum Dwarf_Form_Class class;
        if (dwarf_lowpc(die, &start, NULL) == DW_DLV_OK &&
            dwarf_highpc_b(die, &end, &form, &class, NULL) == DW_DLV_OK)
            add_range(ranges, start, class == DW_FORM_CLASS_CONSTANT ? start + end : end);
        return;
    }
    Dwarf_Unsigned place;
    dwarf_whatform(attribute, &form, NULL);
    dwarf_get_version_of_die(die, &version, &offset_size);
    int status = form == DW_FORM_sec_offset ? dwarf_global_formref(attribute, &place, NULL)
                                            : dwarf_formudata(attribute, &place, NULL);
    if (status == DW_DLV_OK && version < 5)
        read_old_ranges(debug, die, place, base, ranges);
    else if (status == DW_DLV_OK)
        read_range_list(attribute, form, place, ranges);
    dwarf_dealloc_attribute(attribute);
}

static int compare_starts(const void *left, const void *right)
{
    const struct address_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void units_list(struct debug_info *info)
{
    Dwarf_Debug debug = info->files[0].debug;
    Dwarf_Unsigned next, last = 0;
    Dwarf_Half kind;
    while (dwarf_next_cu_header_d(debug, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                                  &next, &kind, NULL) == DW_DLV_OK &&
           next > last) {
        last = next;
        Dwarf_Die die;
        if (dwarf_siblingof_b(debug, NULL, true, &die, NULL) != DW_DLV_OK)
            continue;
        Dwarf_Addr base = 0;
        dwarf_lowpc(die, &base, NULL);
        size_t first = info->ranges.count;
        read_ranges(debug, die, base, &info->ranges);
        for (size_t at = first; at < info->ranges.count; at++)
            info->ranges.items[at].unit = info->units.count;
        VECTOR_PUSH(&info->units, (struct unit){.id = entry_id_of(die, 0), .base_address = base});
        dwarf_dealloc_die(die);
    }
    if (info->ranges.count)
        qsort(info->ranges.items, info->ranges.count, sizeof *info->ranges.items, compare_starts);
}

static void index_function(struct debug_info *info, const struct unit *unit, entry_id id)
{
    Dwarf_Die die = entry_open(info, id);
    if (!die)
        return;
    range_list ranges = {0};
    read_ranges(info->files[0].debug, die, unit->base_address, &ranges);
    dwarf_dealloc_die(die);
    VECTOR_EACH (range, &ranges)
        table_put(&info->functions, arena_copy(info->arena, &range->start, sizeof range->start),
                  sizeof range->start, arena_copy(info->arena, &id, sizeof id));
    VECTOR_FREE(&ranges);
}

static bool is_record(const struct entry *entry)
{
    return entry->tag == DW_TAG_structure_type || entry->tag == DW_TAG_class_type ||
           entry->tag == DW_TAG_union_type;
}

/* Returns the last entry seen. No later scope may lie before it, so none is read twice. */
static entry_id index_scope(struct debug_info *info, const struct unit *unit, entry_id scope,
                            bool is_flat, unsigned depth)
{
    entry_id last = scope;
    entry_list children = entry_children(info, scope);
    VECTOR_EACH (child, &children) {
        if (child->id <= last)
            break;
        last = child->id;
        if (child->tag == DW_TAG_subprogram && child->has_code)
            index_function(info, unit, child->id);
        bool is_scope = child->tag == DW_TAG_namespace || child->tag == DW_TAG_subprogram ||
                        child->tag == DW_TAG_lexical_block || is_record(child);
        if (is_scope && !is_flat && !child->is_declaration && depth < DEEPEST_NESTING)
            last = index_scope(info, unit, child->id, false, depth + 1);
    }
    VECTOR_FREE(&children);
    return last;
}

static int compare_to_range(const void *key, const void *item)
{
    const struct address_range *range = item;
    uint64_t address = *(const uint64_t *)key;
    return (address >= range->end) - (address < range->start);
}

entry_id units_find_function(struct debug_info *info, uint64_t address, entry_id *unit_id)
{
    const struct address_range *range =
        info->ranges.count ? bsearch(&address, info->ranges.items, info->ranges.count,
                                     sizeof *range, compare_to_range)
                           : NULL;
    if (!range)
        return 0;
    struct unit *unit = &info->units.items[range->unit];
    *unit_id = unit->id;
    /* Most functions are at the top of their unit, which is far quicker to read than the whole. */
    const entry_id *found;
    while (!(found = table_get(&info->functions, &address, sizeof address)) &&
           unit->indexed != INDEXED_WHOLE)
        index_scope(info, unit, unit->id, ++unit->indexed == INDEXED_TOP, 0);
    return found ? *found : 0;
}

/* Only at the top of a unit, where a name cannot mean another namespace's type. */
static void index_definitions(struct debug_info *info, entry_id unit, unsigned depth)
{
    if (table_get(&info->searched_units, &unit, sizeof unit) || depth > DEEPEST_NESTING)
        return;
    table_put(&info->searched_units, arena_copy(info->arena, &unit, sizeof unit), sizeof unit,
              info);
    entry_list children = entry_children(info, unit);
    VECTOR_EACH (child, &children) {
        if (child->tag == DW_TAG_imported_unit)
            index_definitions(info, child->origin, depth + 1);
        else if (is_record(child) && child->name && !child->is_declaration &&
                 !table_get_name(&info->definitions, child->name))
            table_put_name(&info->definitions, child->name,
                           arena_copy(info->arena, &child->id, sizeof child->id));
    }
    VECTOR_FREE(&children);
}

entry_id units_find_definition(struct debug_info *info, const char *name)
{
    const entry_id *found;
    while (!(found = table_get_name(&info->definitions, name)) &&
           info->next_to_search < info->units.count)
        index_definitions(info, info->units.items[info->next_to_search++].id, 0);
    return found ? *found : 0;
}
