#include "providers/runtimes/selection.h"

#include "providers/runtimes/facts.h"

#include <stdio.h>
#include <string.h>

/* Each name is read from the target once. */
#define CLASS "this->__selected_class"
#define METHOD "this->__selected_method"

struct writer {
    FILE *out;
    struct arena *arena;
    const char *separator; /* between the parts of a class's name; NULL if classes have no names */
};

static void write_string(const struct writer *writer, const char *text)
{
    fputc('"', writer->out);
    for (; *text; text++)
        fprintf(writer->out, "\\%03o", (unsigned char)*text);
    fputc('"', writer->out);
}

/* A dot serves as the separator on every runtime. */
static const char *native_name(const struct writer *writer, const char *name)
{
    const char *native = "";
    for (const char *dot; (dot = strchr(name, '.')); name = dot + 1)
        native = arena_printf(writer->arena, "%s%.*s%s", native, (int)(dot - name), name,
                              writer->separator);
    return arena_printf(writer->arena, "%s%s", native, name);
}

static void write_equality(const struct writer *writer, const char *value, const char *text)
{
    fprintf(writer->out, "%s == ", value);
    write_string(writer, text);
}

/* Where the class's last separator is, or -1. */
static const char *last_separator(const struct writer *writer)
{
    char escaped[64] = "";
    for (size_t at = 0; writer->separator[at] && 4 * at + 4 < sizeof escaped; at++)
        snprintf(escaped + 4 * at, 5, "\\%03o", (unsigned char)writer->separator[at]);
    return arena_printf(writer->arena, "rindex(" CLASS ", \"%s\")", escaped);
}

static void write_namespace(const struct writer *writer, const char *space)
{
    if (*space) {
        write_equality(
            writer, arena_printf(writer->arena, "substr(" CLASS ", 0, %zu)", strlen(space)), space);
        fputs(" && ", writer->out);
    }
    fprintf(writer->out, "%s == %ld", last_separator(writer), *space ? (long)strlen(space) : -1);
}

/* The full name, or the part after the namespace. */
static void write_type(const struct writer *writer, const char *name)
{
    fputc('(', writer->out);
    write_equality(writer, CLASS, name);
    if (!strstr(name, writer->separator)) {
        const char *ending = arena_printf(writer->arena, "%s%s", writer->separator, name);
        fputs(" || ", writer->out);
        write_equality(
            writer, arena_printf(writer->arena, "substr(" CLASS ", -%zu)", strlen(ending)), ending);
    }
    fputc(')', writer->out);
}

static void write_term(const struct writer *writer, const struct filter_term *term)
{
    const char *name = writer->separator ? native_name(writer, term->name) : "";
    if (term->kind == FILTER_NAMESPACE) {
        write_namespace(writer, name);
    } else if (term->kind == FILTER_TYPE) {
        write_equality(writer, CLASS, name);
    } else {
        if (*term->method)
            write_equality(writer, METHOD, term->method);
        else
            fputc('1', writer->out);
        if (term->kind == FILTER_METHOD && *name) {
            fputs(" && ", writer->out);
            write_type(writer, name);
        }
    }
}

/* Halving keeps the nesting shallow, however many terms there are. */
static void write_any(const struct writer *writer, const struct filter_term *terms, size_t count)
{
    fputc('(', writer->out);
    if (count == 1) {
        write_term(writer, terms);
    } else {
        write_any(writer, terms, count / 2);
        fputs(" || ", writer->out);
        write_any(writer, terms + count / 2, count - count / 2);
    }
    fputc(')', writer->out);
}

static bool tests_class(const struct filter_term *term)
{
    return term->kind == FILTER_NAMESPACE || term->kind == FILTER_TYPE ||
           (term->kind == FILTER_METHOD && *term->name);
}

/* NULL if the term can be applied. */
static const char *obstacle_to(const struct filter_term *term, bool names_classes)
{
    switch (term->kind) {
    case FILTER_PROGRAM:
    case FILTER_ASSEMBLY:
        return "it has no assemblies";
    case FILTER_WRAPPER:
        return "its probes do not tell which methods are wrappers";
    case FILTER_EXCEPTION:
        return "its exceptions are not selected; use a predicate";
    case FILTER_REGEX:
        return "its methods are selected in the kernel, which has no regular expressions";
    default:
        return tests_class(term) && !names_classes ? "its probes do not name classes" : NULL;
    }
}

static void write_condition(const struct writer *writer, const struct filter *filter)
{
    bool needs_class = false, needs_method = false;
    for (size_t at = 0; at < filter->count; at++) {
        needs_class |= tests_class(&filter->terms[at]);
        needs_method |= *filter->terms[at].method != '\0';
    }
    fprintf(writer->out, "%s%s", needs_class ? CLASS " = args.class, " : "",
            needs_method ? METHOD " = args.method, " : "");
    /* The last term that matches decides. */
    for (size_t end = filter->count, start = end; end; end = start) {
        bool excludes = filter->terms[end - 1].excludes;
        while (start && filter->terms[start - 1].excludes == excludes)
            start--;
        write_any(writer, filter->terms + start, end - start);
        fprintf(writer->out, " ? %d : ", !excludes);
    }
    fputc('0', writer->out);
}

const char *selection_condition(const struct filter *filter,
                                const struct provider_definition *definition, struct arena *arena,
                                struct error *error)
{
    const struct fact *classes = fact_find(&definition->body, FACT_CLASSES);
    for (const struct filter_term *term = filter->terms; term < filter->terms + filter->count;
         term++) {
        const char *obstacle = obstacle_to(term, classes != NULL);
        if (obstacle) {
            fail(error, "--methods cannot apply '%.*s' exactly on %s: %s", (int)term->length,
                 filter->spec + term->offset,
                 definition->module ? definition->module : "this runtime", obstacle);
            return NULL;
        }
    }
    char *text = NULL;
    size_t length = 0;
    struct writer writer = {allocated(open_memstream(&text, &length)), arena,
                            classes ? classes->texts.items[0] : NULL};
    write_condition(&writer, filter);
    fclose(writer.out);
    const char *condition = arena_strndup(arena, allocated(text), length);
    free(text);
    return condition;
}
