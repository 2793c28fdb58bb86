/* Static probes: those of every provider that an object's notes name. */
#include "lang/support/table.h"
#include "providers/provider.h"
#include "providers/usdt/arguments.h"

#include <inttypes.h>
#include <string.h>

/* The notes of one provider and name in one function: one probe. */
struct spot {
    const struct object *object;
    const char *function;
    VECTOR(const struct note *) notes;
};

/* The notes of one provider and name. Its spots are found when it first matches. */
struct family {
    const struct note *notes;
    size_t count;
    VECTOR(struct spot *) spots;
};

struct noted_object {
    const struct object *object;
    const char *damage; /* why its notes cannot be read, or NULL */
    note_list notes;    /* by provider, name and address */
    VECTOR(struct family) families;
    /* The notes' addresses in rising order, and their symbols; found on the first match. */
    uint64_t *addresses;
    struct symbol *symbols;
};

static int compare_names(const struct note *a, const struct note *b)
{
    int order = strcmp(a->provider, b->provider);
    return order ? order : strcmp(a->name, b->name);
}

static int compare_addresses(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static int compare_notes(const void *left, const void *right)
{
    const struct note *a = left, *b = right;
    int order = compare_names(a, b);
    return order ? order : compare_addresses(&a->address, &b->address);
}

static void read_families(struct noted_object *noted, struct arena *arena)
{
    note_list notes = {0};
    struct error error;
    if (!notes_read(noted->object, arena, &notes, &error))
        noted->damage = arena_strdup(arena, error.message);
    if (noted->damage || !notes.count)
        return;
    qsort(notes.items, notes.count, sizeof *notes.items, compare_notes);
    noted->notes = notes;
    VECTOR_EACH (note, &notes) {
        if (note == notes.items || compare_names(note - 1, note) != 0)
            VECTOR_PUSH_IN(arena, &noted->families, (struct family){.notes = note});
        noted->families.items[noted->families.count - 1].count++;
    }
}

static struct noted_object *notes_of(struct provider_context *context, const struct object *object)
{
    if (!context->state)
        context->state = ARENA_NEW(context->arena, struct table);
    struct noted_object *noted = table_get(context->state, &object, sizeof(void *));
    if (!noted) {
        noted = ARENA_NEW(context->arena, struct noted_object);
        noted->object = object;
        read_families(noted, context->arena);
        table_put(context->state, &noted->object, sizeof(void *), noted);
    }
    return noted;
}

static const char *symbol_name_at(struct noted_object *noted, uint64_t address, struct arena *arena)
{
    size_t count = noted->notes.count;
    if (!noted->addresses) {
        noted->addresses = ARENA_ARRAY(arena, uint64_t, count);
        noted->symbols = ARENA_ARRAY(arena, struct symbol, count);
        for (size_t at = 0; at < count; at++)
            noted->addresses[at] = noted->notes.items[at].address;
        qsort(noted->addresses, count, sizeof address, compare_addresses);
        object_symbols_at(noted->object, noted->addresses, count, noted->symbols);
    }
    const uint64_t *found =
        bsearch(&address, noted->addresses, count, sizeof address, compare_addresses);
    const char *name = noted->symbols[found - noted->addresses].name;
    return name ? name : "";
}

/* The function as its author named it: the same for the parts and copies that a compiler makes. */
static const char *source_name(const char *name, struct arena *arena)
{
    static const char *const suffixes[] = {".cold",     ".part.", ".isra.",     ".constprop.",
                                           ".lto_priv", ".llvm.", ".localalias"};
    size_t length = strlen(name);
    for (size_t at = 0; at < COUNT_OF(suffixes); at++) {
        const char *suffix = strstr(name, suffixes[at]);
        if (suffix)
            length = LESSER(length, (size_t)(suffix - name));
    }
    return arena_strndup(arena, name, length);
}

static void find_spots(struct family *family, struct noted_object *noted, struct arena *arena)
{
    struct table spots = {0};
    for (const struct note *note = family->notes; note < family->notes + family->count; note++) {
        /* A linker that folds identical functions keeps the notes of both. */
        if (note > family->notes && note->address == note[-1].address)
            continue;
        const char *function = source_name(symbol_name_at(noted, note->address, arena), arena);
        struct spot *spot = table_get_name(&spots, function);
        if (!spot) {
            spot = ARENA_NEW(arena, struct spot);
            *spot = (struct spot){.object = noted->object, .function = function};
            table_put_name(&spots, function, spot);
            VECTOR_PUSH_IN(arena, &family->spots, spot);
        }
        VECTOR_PUSH_IN(arena, &spot->notes, note);
    }
    table_free(&spots);
}

static bool offer_family(struct match *match, struct noted_object *noted, struct family *family,
                         struct error *error)
{
    if (!family->spots.count)
        find_spots(family, noted, match->context->arena);
    VECTOR_EACH (spot, &family->spots) {
        struct offer offer = {
            .parts = {family->notes->provider, NULL, (*spot)->function, family->notes->name},
            .data = *spot,
        };
        if (pattern_matches(match->patterns[PART_FUNCTION], (*spot)->function) &&
            !match_offer(match, &offer, error))
            return false;
    }
    return true;
}

static bool match_usdt(struct match *match, struct error *error)
{
    struct noted_object *noted = notes_of(match->context, match->module->object);
    if (noted->damage)
        return match_refuse_module(match, noted->damage, error);
    const char *name = match->patterns[PART_NAME];
    if (noted->families.count && strstr(name, "__"))
        name = with_dashes(match->context->arena, name);
    VECTOR_EACH (family, &noted->families)
        if (match_provider_name(match, family->notes->provider) &&
            pattern_matches(name, family->notes->name) &&
            !offer_family(match, noted, family, error))
            return false;
    return true;
}

static bool read_site(const struct note *note, const struct object *object, struct arena *arena,
                      struct site *site, struct error *error)
{
    *site = (struct site){.kind = SITE_INSTRUCTION, .object = object, .rank = RANK_STATIC};
    if (!instruction_is_nop(object, note->address) ||
        !object_file_offset(object, note->address, &site->file_offset))
        return fail(error, "its note points at %#" PRIx64 ", where %s has no nop instruction",
                    note->address, object_path(object));
    if (note->semaphore && (note->semaphore % 2 || !object_is_writable(object, note->semaphore) ||
                            !object_file_offset(object, note->semaphore, &site->semaphore_offset)))
        return fail(error, "its semaphore at %#" PRIx64 " is not in the initialized data of %s",
                    note->semaphore, object_path(object));

    note_argument_list arguments = note_arguments(note, object, arena);
    struct location *locations = ARENA_ARRAY(arena, struct location, arguments.count);
    for (size_t at = 0; at < arguments.count; at++)
        locations[at] = arguments.items[at].location;
    site->arguments = locations;
    site->argument_count = arguments.count;
    return true;
}

static bool find_sites(struct provider_context *context, struct probe *probe, const void *data,
                       struct error *error)
{
    const struct spot *spot = data;
    struct site *sites = ARENA_ARRAY(context->arena, struct site, spot->notes.count);
    for (size_t at = 0; at < spot->notes.count; at++)
        if (!read_site(spot->notes.items[at], spot->object, context->arena, &sites[at], error))
            return false;
    probe->sites = sites;
    probe->site_count = spot->notes.count;
    return true;
}

static const struct type *type_of(const struct note_argument *argument)
{
    static const struct type floats[] = {
        {.kind = TYPE_FLOAT, .name = "float", .size = 4, .alignment = 4, .is_signed = true},
        {.kind = TYPE_FLOAT, .name = "double", .size = 8, .alignment = 8, .is_signed = true},
    };
    return argument->is_float ? &floats[argument->size == 8]
                              : type_integer(argument->size, argument->location.is_signed);
}

/* Sites may differ: each argument gets its widest type, and is available if it is at any site. */
static const struct signature *signature_from_notes(const struct spot *spot, struct arena *arena)
{
    struct signature *signature = ARENA_NEW(arena, struct signature);
    VECTOR_EACH (note, &spot->notes) {
        note_argument_list arguments = note_arguments(*note, spot->object, arena);
        for (uint32_t at = 0; at < arguments.count; at++) {
            struct argument found = {.type = type_of(&arguments.items[at]),
                                     .raw_index = at,
                                     .unavailable = arguments.items[at].location.reason};
            if (at == signature->arguments.count)
                VECTOR_PUSH_IN(arena, &signature->arguments, found);
            struct argument *known = &signature->arguments.items[at];
            if (found.type->size > known->type->size)
                known->type = found.type;
            if (!found.unavailable)
                known->unavailable = NULL;
        }
    }
    return signature;
}

static const struct signature *signature(struct provider_context *context,
                                         const struct probe *probe, const void *data)
{
    VECTOR_EACH (declaration, &context->program->declarations)
        if (strcmp((*declaration)->provider, probe->parts[PART_PROVIDER]) == 0 &&
            strcmp((*declaration)->name, probe->parts[PART_NAME]) == 0)
            return &(*declaration)->presented;
    return signature_from_notes(data, context->arena);
}

static void free_usdt(struct provider_context *context)
{
    if (context->state)
        table_free(context->state);
}

const struct provider usdt_provider = {
    .is_per_process = true,
    .match = match_usdt,
    .find_sites = find_sites,
    .signature = signature,
    .free = free_usdt,
};
