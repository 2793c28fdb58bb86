#include "runtime/symbols/hotspot.h"

#include "runtime/symbols/vm_structs.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_NAME = 1024,
    MOST_FLAGS = 10000,
    /* From this release on, packed numbers have no zero byte. */
    FIRST_RELEASE_WITHOUT_ZEROES = 20,
};

struct jvm {
    struct jvm_image image;
    struct vm_structs structs;
    bool lacks_fact;
    enum jvm_state state;
    struct jvm_layout layout;
    struct arena arena;
    struct table names; /* by word */
};

struct jvm *jvm_find(pid_t thread, const mapping_list *mappings)
{
    VECTOR_EACH (mapping, mappings) {
        uint64_t address = 0;
        uint64_t middle = (mapping->end - mapping->start) / 2;
        if (strcmp(object_name(mapping->object), "libjvm.so") != 0 ||
            !object_address(mapping->object, mapping->file_offset + middle, &address) ||
            !object_symbol_named(mapping->object, "gHotSpotVMStructs"))
            continue;
        int memory = process_open(thread, "mem", O_RDONLY);
        if (memory < 0)
            return NULL;
        struct jvm *jvm = allocated(calloc(1, sizeof *jvm));
        jvm->image = (struct jvm_image){memory, mapping->object, mapping->start + middle - address};
        jvm->state = JVM_STARTING;
        return jvm;
    }
    return NULL;
}

void jvm_free(struct jvm *jvm)
{
    if (!jvm)
        return;
    close(jvm->image.memory);
    vm_structs_free(&jvm->structs);
    table_free(&jvm->names);
    arena_free(&jvm->arena);
    free(jvm);
}

static bool has_fact(const struct jvm *jvm, const char *name)
{
    return vm_structs_get(&jvm->structs, name, &(uint64_t){0});
}

static uint64_t fact(struct jvm *jvm, const char *name)
{
    uint64_t value = 0;
    jvm->lacks_fact |= !vm_structs_get(&jvm->structs, name, &value);
    return value;
}

static uint16_t field(struct jvm *jvm, const char *name)
{
    return name ? (uint16_t)fact(jvm, name) : NO_FIELD;
}

/* For a member that has moved between releases. */
static uint16_t either_field(struct jvm *jvm, const char *name, const char *older_name)
{
    return field(jvm, has_fact(jvm, name) ? name : older_name);
}

/* `object` is 0 for a static member. */
static uint64_t member(struct jvm *jvm, uint64_t object, const char *name, size_t size)
{
    return jvm_read(&jvm->image, object + fact(jvm, name), size);
}

static struct blob_place place(struct jvm *jvm, const char *pointer, const char *distance)
{
    return (struct blob_place){field(jvm, pointer), field(jvm, distance)};
}

/* Release by release, parts of a compiled method have moved out of the code cache. */
static void describe_blob_parts(struct jvm *jvm, struct jvm_layout *layout)
{
    const char *outside =
        has_fact(jvm, "nmethod::_immutable_data") ? "nmethod::_immutable_data" : NULL;
    layout->pc_descs = place(jvm, outside, "nmethod::_scopes_pcs_offset");
    layout->pc_descs_end = place(
        jvm, outside, outside ? "nmethod::_scopes_data_offset" : "nmethod::_dependencies_offset");
    layout->scopes = has_fact(jvm, "nmethod::_scopes_data_offset")
                         ? place(jvm, outside, "nmethod::_scopes_data_offset")
                         : place(jvm, "CompiledMethod::_scopes_data_begin", NULL);
    layout->code = has_fact(jvm, "CodeBlob::_code_offset")
                       ? place(jvm, NULL, "CodeBlob::_code_offset")
                       : place(jvm, "CodeBlob::_code_begin", NULL);
    layout->metadata = outside ? place(jvm, "CodeBlob::_mutable_data", "CodeBlob::_relocation_size")
                               : place(jvm, NULL, "nmethod::_metadata_offset");
}

static void describe_structures(struct jvm *jvm, struct jvm_layout *layout)
{
    describe_blob_parts(jvm, layout);
    layout->heap_block_size = field(jvm, "HeapBlock");
    layout->nmethod_size = field(jvm, "nmethod");
    layout->pc_desc_size = field(jvm, "PcDesc");
    layout->blob_name = field(jvm, "CodeBlob::_name");
    layout->blob_header_size = field(jvm, "CodeBlob::_header_size");
    layout->blob_frame_complete = field(jvm, "CodeBlob::_frame_complete_offset");
    layout->blob_frame_size = field(jvm, "CodeBlob::_frame_size");
    layout->nmethod_method = either_field(jvm, "nmethod::_method", "CompiledMethod::_method");
    layout->nmethod_compile_id = field(jvm, "nmethod::_compile_id");
    layout->pc_desc_pc = field(jvm, "PcDesc::_pc_offset");
    layout->pc_desc_scope = field(jvm, "PcDesc::_scope_decode_offset");
    layout->method_const_method = field(jvm, "Method::_constMethod");
    layout->const_method_constants = field(jvm, "ConstMethod::_constants");
    layout->const_method_name = field(jvm, "ConstMethod::_name_index");
    layout->frame_sender_sp =
        (int16_t)(8 * field(jvm, "frame::interpreter_frame_sender_sp_offset"));
    /* The tables leave this one out, and HotSpot's own debugger too takes the next word. */
    layout->frame_method =
        (int16_t)(8 * (field(jvm, "frame::interpreter_frame_last_sp_offset") - 1));
    layout->excluded_bytes = jvm_release(jvm) >= FIRST_RELEASE_WITHOUT_ZEROES;
}

/* Tells whether the JVM has made all that it needs to run Java. */
static bool describe_code(struct jvm *jvm, struct jvm_layout *layout)
{
    uint64_t heaps = member(jvm, 0, "CodeCache::_heaps", 8);
    uint64_t heap_count = member(jvm, heaps, "GrowableArrayBase::_len", 4);
    uint64_t heap_list = member(jvm, heaps, "GrowableArray<int>::_data", 8);
    for (uint64_t i = 0; i < LESSER(heap_count, MOST_CODE_HEAPS); i++) {
        uint64_t heap = jvm_read(&jvm->image, heap_list + 8 * i, 8);
        uint64_t memory = heap + fact(jvm, "CodeHeap::_memory");
        layout->heaps[i] = (struct code_heap){
            member(jvm, memory, "VirtualSpace::_low_boundary", 8),
            member(jvm, memory, "VirtualSpace::_high_boundary", 8),
            member(jvm, heap + fact(jvm, "CodeHeap::_segmap"), "VirtualSpace::_low_boundary", 8),
            member(jvm, heap, "CodeHeap::_log2_segment_size", 4)};
    }
    layout->code_start = member(jvm, 0, "CodeCache::_low_bound", 8);
    layout->code_end = member(jvm, 0, "CodeCache::_high_bound", 8);
    uint64_t interpreter = member(jvm, 0, "AbstractInterpreter::_code", 8);
    layout->interpreter_start = member(jvm, interpreter, "StubQueue::_stub_buffer", 8);
    layout->interpreter_end =
        layout->interpreter_start + member(jvm, interpreter, "StubQueue::_buffer_limit", 4);
    /* The interpreter's room is cut down once it is made, and what is left over holds other code.
     */
    return layout->interpreter_start && member(jvm, interpreter, "StubQueue::_queue_end", 4) ==
                                            layout->interpreter_end - layout->interpreter_start;
}

enum jvm_state jvm_describe(struct jvm *jvm, struct jvm_layout *layout)
{
    if (jvm->state == JVM_STARTING &&
        (jvm->structs.facts.count || vm_structs_read(&jvm->structs, &jvm->image))) {
        describe_structures(jvm, &jvm->layout);
        bool is_ready = describe_code(jvm, &jvm->layout);
        jvm->state = jvm->lacks_fact ? JVM_NONE : is_ready ? JVM_READY : JVM_STARTING;
    }
    *layout = jvm->layout;
    return jvm->state;
}

bool jvm_flag(struct jvm *jvm, const char *name, bool *value)
{
    if (!jvm->structs.facts.count && !vm_structs_read(&jvm->structs, &jvm->image))
        return false;
    uint64_t flag = member(jvm, 0, "JVMFlag::flags", 8);
    uint64_t count = member(jvm, 0, "JVMFlag::numFlags", 8);
    for (uint64_t i = 0; i < LESSER(count, MOST_FLAGS); i++, flag += fact(jvm, "JVMFlag")) {
        char found[64];
        jvm_read_text(&jvm->image, member(jvm, flag, "JVMFlag::_name", 8), found, sizeof found);
        if (strcmp(found, name) == 0) {
            *value = jvm_read(&jvm->image, member(jvm, flag, "JVMFlag::_addr", 8), 1);
            return true;
        }
    }
    return false;
}

unsigned jvm_release(struct jvm *jvm)
{
    return (unsigned)member(jvm, 0, "Abstract_VM_Version::_vm_major_version", 4);
}

/* Symbols are not terminated. */
static bool read_symbol(struct jvm *jvm, uint64_t symbol, char text[LONGEST_NAME])
{
    size_t length = symbol ? member(jvm, symbol, "Symbol::_length", 2) : 0;
    jvm_read_text(&jvm->image, symbol + fact(jvm, "Symbol::_body"), text,
                  LESSER(length + 1, LONGEST_NAME));
    return *text;
}

static const char *read_method_name(struct jvm *jvm, uint64_t word)
{
    uint64_t method = word % USER_ADDRESS_END;
    uint64_t const_method = member(jvm, method, "Method::_constMethod", 8);
    uint64_t constants = member(jvm, const_method, "ConstMethod::_constants", 8);
    uint64_t index = member(jvm, const_method, "ConstMethod::_name_index", 2);
    uint64_t holder = member(jvm, constants, "ConstantPool::_pool_holder", 8);
    char class_name[LONGEST_NAME], name[LONGEST_NAME];
    if (word != java_method_word(method, constants, index) ||
        !read_symbol(jvm, member(jvm, holder, "Klass::_name", 8), class_name) ||
        !read_symbol(
            jvm, jvm_read(&jvm->image, constants + fact(jvm, "ConstantPool") + 8 * index, 8), name))
        return NULL;
    return arena_printf(&jvm->arena, "%s.%s", class_name, name);
}

static const char *read_stub_name(struct jvm *jvm, uint64_t word)
{
    char name[LONGEST_NAME];
    jvm_read_text(&jvm->image, word % USER_ADDRESS_END, name, sizeof name);
    return *name ? arena_printf(&jvm->arena, "[%s]", name) : NULL;
}

const char *jvm_name(struct jvm *jvm, uint64_t word)
{
    const char *name = table_get(&jvm->names, &word, sizeof word);
    if (name || jvm->state != JVM_READY)
        return name;
    name = word & JAVA_METHOD_MARK ? read_method_name(jvm, word) : read_stub_name(jvm, word);
    if (name)
        table_put(&jvm->names, arena_copy(&jvm->arena, &word, sizeof word), sizeof word,
                  (void *)name);
    return name;
}
