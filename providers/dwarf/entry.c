/* Opens DWARF with libdwarf, and reads its entries into plain structs. */
#include "providers/dwarf/internal.h"

enum {
    ID_IN_SUPPLEMENT = 1,
    ID_IN_TYPE_SECTION = 2,
    ID_OFFSET_SHIFT = 2,
};

/* Without a handler libdwarf aborts. With one, the call that failed says so. */
static void drop_error(Dwarf_Error error, Dwarf_Ptr file)
{
    dwarf_dealloc_error(((struct dwarf_file *)file)->debug, error);
}

static bool has_dwarf(const struct object *object)
{
    Elf64_Shdr header;
    return object && (object_section(object, ".debug_info", &header) ||
                      object_section(object, ".zdebug_info", &header));
}

/* The object's own Elf is shared with other threads. */
static bool open_file(struct dwarf_file *file, const struct object *object)
{
    file->elf = elf_begin(object_fd(object), ELF_C_READ, NULL);
    Dwarf_Error error = NULL;
    if (file->elf && dwarf_elf_init_b(file->elf, DW_DLC_READ, DW_GROUPNUMBER_BASE, drop_error, file,
                                      &file->debug, &error) == DW_DLV_OK)
        return true;
    dwarf_dealloc_error(NULL, error);
    file->debug = NULL;
    return false;
}

struct debug_info *debug_info_open(const struct object *object, struct arena *arena)
{
    if (!has_dwarf(object))
        object = object_debug_file(object);
    if (!has_dwarf(object))
        return NULL;
    struct debug_info *info = ARENA_NEW(arena, struct debug_info);
    info->arena = arena;
    if (!open_file(&info->files[0], object)) {
        debug_info_close(info);
        return NULL;
    }
    const struct object *supplement = object_debug_supplement(object);
    if (supplement && open_file(&info->files[1], supplement))
        dwarf_set_tied_dbg(info->files[0].debug, info->files[1].debug, NULL);
    units_list(info);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    for (size_t at = 0; at < COUNT_OF(info->files); at++) {
        if (info->files[at].debug)
            dwarf_finish(info->files[at].debug, NULL);
        elf_end(info->files[at].elf);
    }
    VECTOR_FREE(&info->units);
    VECTOR_FREE(&info->ranges);
    table_free(&info->functions);
    table_free(&info->types);
    table_free(&info->definitions);
    table_free(&info->searched_units);
}

Dwarf_Die entry_open(struct debug_info *info, entry_id id)
{
    Dwarf_Debug debug = info->files[id & ID_IN_SUPPLEMENT].debug;
    Dwarf_Die die = NULL;
    bool is_open = debug && id >> ID_OFFSET_SHIFT &&
                   dwarf_offdie_b(debug, id >> ID_OFFSET_SHIFT, !(id & ID_IN_TYPE_SECTION), &die,
                                  NULL) == DW_DLV_OK;
    return is_open ? die : NULL;
}

entry_id entry_id_of(Dwarf_Die die, entry_id relative)
{
    Dwarf_Off offset = 0;
    dwarf_dieoffset(die, &offset, NULL);
    return offset << ID_OFFSET_SHIFT | (relative & ID_IN_SUPPLEMENT) |
           (dwarf_get_die_infotypes_flag(die) ? 0 : ID_IN_TYPE_SECTION);
}

static Dwarf_Half form_of(Dwarf_Attribute attribute)
{
    Dwarf_Half form = 0;
    dwarf_whatform(attribute, &form, NULL);
    return form;
}

static entry_id read_reference(struct debug_info *info, Dwarf_Attribute attribute, entry_id from)
{
    Dwarf_Half form = form_of(attribute);
    if (form == DW_FORM_ref_sig8) {
        Dwarf_Sig8 signature;
        Dwarf_Die die;
        Dwarf_Bool is_info;
        if (dwarf_formsig8(attribute, &signature, NULL) != DW_DLV_OK ||
            dwarf_find_die_given_sig8(info->files[0].debug, &signature, &die, &is_info, NULL) !=
                DW_DLV_OK)
            return 0;
        entry_id id = entry_id_of(die, 0);
        dwarf_dealloc_die(die);
        return id;
    }
    Dwarf_Off offset;
    if (dwarf_global_formref(attribute, &offset, NULL) != DW_DLV_OK)
        return 0;
    entry_id place = form == DW_FORM_GNU_ref_alt ? ID_IN_SUPPLEMENT
                                                 : from & (ID_IN_SUPPLEMENT | ID_IN_TYPE_SECTION);
    return offset << ID_OFFSET_SHIFT | place;
}

static bool read_number(Dwarf_Attribute attribute, uint64_t *number)
{
    Dwarf_Half form = form_of(attribute);
    Dwarf_Unsigned as_unsigned = 0;
    Dwarf_Signed as_signed = 0;
    Dwarf_Bool flag = false;
    int status = form == DW_FORM_flag || form == DW_FORM_flag_present
                     ? dwarf_formflag(attribute, &flag, NULL)
                 : form == DW_FORM_sdata || form == DW_FORM_implicit_const
                     ? dwarf_formsdata(attribute, &as_signed, NULL)
                     : dwarf_formudata(attribute, &as_unsigned, NULL);
    *number = as_unsigned | (uint64_t)as_signed | (flag != 0);
    return status == DW_DLV_OK;
}

static uint64_t number_of(Dwarf_Attribute attribute)
{
    uint64_t number;
    return read_number(attribute, &number) ? number : 0;
}

static const char *read_string(Dwarf_Attribute attribute)
{
    char *text;
    return dwarf_formstring(attribute, &text, NULL) == DW_DLV_OK && *text ? text : NULL;
}

static bool is_frame_at_call(struct debug_info *info, Dwarf_Attribute attribute)
{
    Dwarf_Unsigned size;
    Dwarf_Ptr bytes;
    Dwarf_Block *block;
    if (form_of(attribute) == DW_FORM_exprloc)
        return dwarf_formexprloc(attribute, &size, &bytes, NULL) == DW_DLV_OK && size == 1 &&
               *(const uint8_t *)bytes == DW_OP_call_frame_cfa;
    if (dwarf_formblock(attribute, &block, NULL) != DW_DLV_OK)
        return false;
    bool is = block->bl_len == 1 && *(const uint8_t *)block->bl_data == DW_OP_call_frame_cfa;
    dwarf_dealloc(info->files[0].debug, block, DW_DLA_BLOCK);
    return is;
}

/* X(attribute, field) for those that hold a plain number or a flag. */
#define NUMBER_ATTRIBUTES(X)                  \
    X(alignment, alignment)                   \
    X(artificial, is_artificial)              \
    X(bit_size, bit_size)                     \
    X(byte_size, byte_size)                   \
    X(calling_convention, calling_convention) \
    X(count, count)                           \
    X(data_bit_offset, bit_position)          \
    X(declaration, is_declaration)            \
    X(deleted, is_deleted)                    \
    X(encoding, encoding)                     \
    X(GNU_vector, is_vector)                  \
    X(language, language)                     \
    X(variable_parameter, is_result)          \
    X(virtuality, is_virtual)

/* Before DWARF 5, a bit-field is placed from the top bit of its storage. */
struct old_bit_field {
    bool is_present;
    uint64_t offset;
};

static void read_attribute(struct debug_info *info, Dwarf_Attribute attribute, struct entry *entry,
                           struct old_bit_field *old)
{
    Dwarf_Half name = 0;
    uint64_t number;
    dwarf_whatattr(attribute, &name, NULL);
    switch (name) {
#define X(code, field)                       \
    case DW_AT_##code:                       \
        entry->field = number_of(attribute); \
        break;
        NUMBER_ATTRIBUTES(X)
#undef X
    case DW_AT_name:
        entry->name = read_string(attribute);
        break;
    case DW_AT_producer:
        entry->producer = read_string(attribute);
        break;
    case DW_AT_type:
        entry->type = read_reference(info, attribute, entry->id);
        break;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
    case DW_AT_signature:
    case DW_AT_import:
        entry->origin = read_reference(info, attribute, entry->id);
        break;
    case DW_AT_data_member_location:
        entry->bit_position = number_of(attribute) * 8;
        break;
    case DW_AT_bit_offset:
        old->is_present = read_number(attribute, &old->offset);
        break;
    case DW_AT_upper_bound:
        entry->count = read_number(attribute, &number) ? number + 1 : 0;
        break;
    case DW_AT_const_value:
        entry->has_value = read_number(attribute, &number);
        entry->value = (int64_t)number;
        break;
    case DW_AT_defaulted:
        entry->is_defaulted = number_of(attribute) == DW_DEFAULTED_in_class;
        break;
    case DW_AT_frame_base:
        entry->has_frame_base_at_call =
            !(entry->id & ID_IN_SUPPLEMENT) && is_frame_at_call(info, attribute);
        break;
    case DW_AT_low_pc:
    case DW_AT_ranges:
        entry->has_code = true;
        break;
    default:
        break;
    }
}

static void read_die(struct debug_info *info, Dwarf_Die die, entry_id relative, struct entry *entry)
{
    *entry = (struct entry){.id = entry_id_of(die, relative)};
    Dwarf_Attribute *attributes;
    Dwarf_Signed count;
    if (dwarf_tag(die, &entry->tag, NULL) != DW_DLV_OK ||
        dwarf_attrlist(die, &attributes, &count, NULL) != DW_DLV_OK)
        return;
    struct old_bit_field old = {0};
    for (Dwarf_Signed at = 0; at < count; at++) {
        read_attribute(info, attributes[at], entry, &old);
        dwarf_dealloc_attribute(attributes[at]);
    }
    dwarf_dealloc(info->files[relative & ID_IN_SUPPLEMENT].debug, attributes, DW_DLA_LIST);
    if (old.is_present)
        entry->bit_position += entry->byte_size * 8 - old.offset - entry->bit_size;
}

bool entry_read(struct debug_info *info, entry_id id, struct entry *entry)
{
    Dwarf_Die die = entry_open(info, id);
    if (!die)
        return false;
    read_die(info, die, id, entry);
    dwarf_dealloc_die(die);
    return true;
}

entry_list entry_children(struct debug_info *info, entry_id id)
{
    entry_list children = {0};
    Dwarf_Die die = entry_open(info, id), next = NULL;
    int status = die ? dwarf_child(die, &next, NULL) : DW_DLV_NO_ENTRY;
    for (entry_id last = id; die;) {
        dwarf_dealloc_die(die);
        die = status == DW_DLV_OK ? next : NULL;
        if (!die)
            break;
        struct entry child;
        read_die(info, die, id, &child);
        /* A sibling that lies behind would go round for ever. */
        status = DW_DLV_NO_ENTRY;
        if (child.id > last) {
            last = child.id;
            VECTOR_PUSH(&children, child);
            status = dwarf_siblingof_b(info->files[id & ID_IN_SUPPLEMENT].debug, die,
                                       !(id & ID_IN_TYPE_SECTION), &next, NULL);
        }
    }
    return children;
}
