/* Opens DWARF, and reads its entries into plain structs. */
#include "providers/dwarf/reader/internal.h"

#include <string.h>

enum {
    ID_IN_SUPPLEMENT = 1,
    ID_IN_TYPE_SECTION = 2,
    ID_OFFSET_SHIFT = 2,
};

/* Without a handler libdwarf aborts. With one, the call that failed says so. */
static void ignore_error(UNUSED Dwarf_Error error, UNUSED Dwarf_Ptr argument)
{
}

static bool open_file(int fd, Dwarf_Debug *file)
{
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    Dwarf_Error error = NULL;
    return elf && dwarf_elf_init_b(elf, DW_DLC_READ, DW_GROUPNUMBER_BASE, ignore_error, NULL, file,
                                   &error) == DW_DLV_OK;
}

bool reading_open(struct reading *reading, int fd, int supplement_fd)
{
    /* Its list of all that it has allocated is slow, and the process's end frees as much. */
    dwarf_set_de_alloc_flag(false);
    if (!open_file(fd, &reading->files[0]))
        return false;
    if (open_file(supplement_fd, &reading->files[1]))
        dwarf_set_tied_dbg(reading->files[0], reading->files[1], NULL);
    return true;
}

Dwarf_Die entry_open(struct reading *reading, entry_id id)
{
    Dwarf_Debug debug = reading->files[id & ID_IN_SUPPLEMENT];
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

static entry_id read_reference(struct reading *reading, Dwarf_Attribute attribute, entry_id from)
{
    Dwarf_Half form = form_of(attribute);
    if (form == DW_FORM_ref_sig8) {
        Dwarf_Sig8 signature;
        Dwarf_Die die;
        Dwarf_Bool is_info;
        if (dwarf_formsig8(attribute, &signature, NULL) != DW_DLV_OK ||
            dwarf_find_die_given_sig8(reading->files[0], &signature, &die, &is_info, NULL) !=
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

static bool is_frame_at_call(struct reading *reading, Dwarf_Attribute attribute)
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
    dwarf_dealloc(reading->files[0], block, DW_DLA_BLOCK);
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

static void read_attribute(struct reading *reading, Dwarf_Attribute attribute, struct entry *entry,
                           struct old_bit_field *old)
{
    Dwarf_Half name = 0;
    uint64_t number;
    Dwarf_Addr address;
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
        entry->is_from_clang = read_string(attribute) && strstr(read_string(attribute), "clang");
        break;
    case DW_AT_type:
        entry->type = read_reference(reading, attribute, entry->id);
        break;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
    case DW_AT_signature:
    case DW_AT_import:
        entry->origin = read_reference(reading, attribute, entry->id);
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
            !(entry->id & ID_IN_SUPPLEMENT) && is_frame_at_call(reading, attribute);
        break;
    case DW_AT_low_pc:
        entry->start = dwarf_formaddr(attribute, &address, NULL) == DW_DLV_OK ? address : 0;
        break;
    case DW_AT_ranges:
        entry->has_ranges = true;
        break;
    default:
        break;
    }
}

static void read_die(struct reading *reading, Dwarf_Die die, entry_id relative, struct entry *entry)
{
    *entry = (struct entry){.id = entry_id_of(die, relative)};
    Dwarf_Attribute *attributes;
    Dwarf_Signed count;
    if (dwarf_tag(die, &entry->tag, NULL) != DW_DLV_OK ||
        dwarf_attrlist(die, &attributes, &count, NULL) != DW_DLV_OK)
        return;
    struct old_bit_field old = {0};
    for (Dwarf_Signed at = 0; at < count; at++) {
        read_attribute(reading, attributes[at], entry, &old);
        dwarf_dealloc_attribute(attributes[at]);
    }
    dwarf_dealloc(reading->files[relative & ID_IN_SUPPLEMENT], attributes, DW_DLA_LIST);
    if (old.is_present)
        entry->bit_position += entry->byte_size * 8 - old.offset - entry->bit_size;
}

static entry_id add_entry(struct reading *reading, Dwarf_Die die, entry_id relative)
{
    struct entry entry;
    read_die(reading, die, relative, &entry);
    if (entry.name) {
        entry.name_size = strlen(entry.name) + 1;
        VECTOR_RESERVE(&reading->names, reading->names.count + entry.name_size);
        memcpy(reading->names.items + reading->names.count, entry.name, entry.name_size);
        reading->names.count += entry.name_size;
    }
    reading_add(reading, &entry, sizeof entry);
    return entry.id;
}

void answer_entry(struct reading *reading, Dwarf_Die die, const struct question *question)
{
    add_entry(reading, die, question->id);
}

void answer_children(struct reading *reading, Dwarf_Die die, const struct question *question)
{
    entry_id id = question->id;
    Dwarf_Die child, next;
    int status = dwarf_child(die, &child, NULL);
    /* A sibling that lies behind would go round for ever. */
    for (entry_id last = id; status == DW_DLV_OK && entry_id_of(child, id) > last; child = next) {
        last = add_entry(reading, child, id);
        next = NULL;
        status = dwarf_siblingof_b(reading->files[id & ID_IN_SUPPLEMENT], child,
                                   !(id & ID_IN_TYPE_SECTION), &next, NULL);
        dwarf_dealloc_die(child);
    }
}
