/* Provider definitions: the names and types of a program's probes. */
#include "lang/parse/parser.h"
#include "lang/type_rules.h"

#include <ctype.h>
#include <string.h>

static const char *with_dashes(struct arena *arena, const char *name)
{
    char *dashed = arena_strdup(arena, name);
    for (char *out = dashed; (*out = *name); out++, name++) {
        if (name[0] == '_' && name[1] == '_') {
            *out = '-';
            name++;
        }
    }
    return dashed;
}

static struct signature raw_signature(struct compiler *compiler, const parameter_list *parameters)
{
    struct signature raw = {0};
    if (parameters->count > UINT8_MAX)
        refuse(compiler, "D_PROV_PRARGLEN", "a probe may have at most %d arguments", UINT8_MAX);
    VECTOR_EACH (parameter, parameters) {
        const struct type *type = type_resolve(parameter->type);
        struct argument argument = {
            .name = parameter->name,
            .type = type->kind == TYPE_ARRAY ? type_pointer_to(&compiler->arena, type->base)
                                             : parameter->type,
            .raw_index = (uint32_t)raw.arguments.count,
        };
        VECTOR_PUSH_IN(&compiler->arena, &raw.arguments, argument);
    }
    return raw;
}

/* The raw argument with the same name, or with no name the one in the same position. */
static const struct argument *source_of(struct compiler *compiler, const struct signature *raw,
                                        const char *name, size_t position)
{
    VECTOR_EACH (argument, &raw->arguments) {
        if (name ? argument->name && strcmp(argument->name, name) == 0
                 : argument->raw_index == position)
            return argument;
    }
    refuse(compiler, "D_DECL_PROTO_FORM", "presented argument #%zu matches no raw argument",
           position + 1);
}

/* presented: parameter [ = assignment ] */
static struct argument parse_presented(struct parser *parser, const struct signature *raw,
                                       size_t position)
{
    struct parameter parameter = parse_parameter(parser);
    struct argument argument = {.name = parameter.name, .type = parameter.type};
    if (accept_token(&parser->lexer, TOKEN_ASSIGN)) {
        argument.translation = parse_assignment(parser);
        return argument;
    }
    const struct argument *source = source_of(parser->compiler, raw, parameter.name, position);
    argument.raw_index = source->raw_index;
    const struct type *target = is_pointer(argument.type) ? pointee(argument.type) : argument.type;
    if (!is_record(target) || are_compatible(argument.type, source->type))
        return argument;
    struct place place = parser->compiler->place;
    struct expression *input = new_expression(parser, EXPRESSION_ARGUMENT, place);
    struct expression *translation = new_expression(parser, EXPRESSION_XLATE, place);
    input->type = source->type;
    input->value = source->raw_index;
    translation->type = argument.type;
    add_operand(parser, translation, input);
    argument.translation = translation;
    return argument;
}

/* probe name ( parameters [ : ( presented { , presented } ) ] ; */
static struct probe_declaration *parse_probe(struct parser *parser, const char *provider)
{
    struct arena *arena = &parser->compiler->arena;
    struct lexer *lexer = &parser->lexer;
    if (!accept_word(lexer, "probe"))
        refuse_token(lexer, "'probe' or '}'");
    struct probe_declaration *probe = ARENA_NEW(arena, struct probe_declaration);
    probe->provider = provider;
    probe->place = peek(lexer)->place;
    probe->name = with_dashes(arena, expect_name(lexer));
    expect(lexer, TOKEN_OPEN_PAREN);
    parameter_list parameters = parse_parameters(parser, TOKEN_CLOSE_PAREN);
    probe->raw = raw_signature(parser->compiler, &parameters);
    if (!accept_token(lexer, TOKEN_COLON)) {
        probe->presented = probe->raw;
    } else {
        expect(lexer, TOKEN_OPEN_PAREN);
        for (size_t i = 0; !accept_token(lexer, TOKEN_CLOSE_PAREN); i++) {
            if (i > 0)
                expect(lexer, TOKEN_COMMA);
            VECTOR_PUSH_IN(arena, &probe->presented.arguments,
                           parse_presented(parser, &probe->raw, i));
        }
    }
    expect(lexer, TOKEN_SEMICOLON);
    return probe;
}

/* provider name { { probe } } ; */
void parse_provider(struct parser *parser)
{
    struct compiler *compiler = parser->compiler;
    const char *name = expect_name(&parser->lexer);
    if (isdigit((unsigned char)name[strlen(name) - 1]))
        refuse(compiler, "D_PROV_BADNAME", "a provider's name cannot end with a digit");
    expect(&parser->lexer, TOKEN_OPEN_BRACE);
    while (!accept_token(&parser->lexer, TOKEN_CLOSE_BRACE)) {
        struct probe_declaration *probe = parse_probe(parser, name);
        const char *key = arena_printf(&compiler->arena, "%s:%s", name, probe->name);
        if (table_get_name(&compiler->declared_probes, key))
            refuse_at(compiler, probe->place, "D_PROV_PRDUP", "probe %s is declared twice", key);
        table_put_name(&compiler->declared_probes, key, probe);
        VECTOR_PUSH_IN(&compiler->arena, &compiler->program.declarations, probe);
    }
    expect(&parser->lexer, TOKEN_SEMICOLON);
}
