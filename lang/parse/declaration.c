/* Declarations of variables, typedefs, inlines and translators. */
#include "lang/names.h"
#include "lang/parse/parser.h"
#include "lang/type_rules.h"

static const struct definition *parse_definition_body(struct parser *parser,
                                                      struct definition definition)
{
    struct compiler *compiler = parser->compiler;
    expect(&parser->lexer, TOKEN_ASSIGN);
    parser->saw_signature = false;
    definition.body = parse_assignment(parser);
    definition.uses_signature = parser->saw_signature;
    expect(&parser->lexer, TOKEN_SEMICOLON);
    const struct definition *kept = arena_copy(&compiler->arena, &definition, sizeof definition);
    if (parser->names == &compiler->script)
        VECTOR_PUSH_IN(&compiler->arena, &compiler->definitions, kept);
    return kept;
}

/* inline specifiers declarator = assignment ; */
static void parse_inline(struct parser *parser)
{
    struct compiler *compiler = parser->compiler;
    struct specifiers specifiers = parse_specifiers(parser);
    if (specifiers.storage)
        refuse(compiler, "D_DECL_BADCLASS", "an inline has no storage class");
    struct declarator declarator = parse_declarator(parser, specifiers.type);
    if (!declarator.name)
        refuse_token(&parser->lexer, "a name");
    if (kind_of(declarator.type) == TYPE_VOID)
        refuse(compiler, "D_DECL_VOIDOBJ", "an inline cannot be void");
    const struct definition *definition =
        parse_definition_body(parser, (struct definition){.name = declarator.name,
                                                          .type = declarator.type,
                                                          .parameters = declarator.keys});
    if (declarator.place.source)
        compiler->place = declarator.place;
    declare_symbol(compiler, parser->names, declarator.name)->definition = definition;
}

/* translator type < parameter > { { name = assignment ; } } ; */
static void parse_translator(struct parser *parser)
{
    struct compiler *compiler = parser->compiler;
    struct lexer *lexer = &parser->lexer;
    struct translator *translator = ARENA_NEW(&compiler->arena, struct translator);
    translator->is_library = parser->names == &compiler->library;
    const struct type *output = translator->output = parse_type_name(parser);
    expect(lexer, TOKEN_LT);
    translator->input = parse_parameter(parser);
    if (!translator->input.name)
        refuse_token(lexer, "a name for the input");
    expect(lexer, TOKEN_GT);
    if (!is_record(output) || !complete_type(compiler, output))
        refuse(compiler, "D_XLATE_SOU", "a translator's output must be a defined struct or union");
    expect(lexer, TOKEN_OPEN_BRACE);
    while (!accept_token(lexer, TOKEN_CLOSE_BRACE)) {
        struct definition definition = {
            .name = expect_name(lexer),
            .parameters = {&translator->input, 1, 1},
            .is_member = true,
        };
        struct member member;
        if (!find_member(output, definition.name, &member)) {
            refuse(compiler, "D_XLATE_MEMB", "%s is not a member of %s", definition.name,
                   spell(compiler, output));
        }
        definition.type = member.type;
        VECTOR_PUSH_IN(&compiler->arena, &translator->members,
                       parse_definition_body(parser, definition));
        compiler->translators_use_signature |= parser->saw_signature;
    }
    expect(lexer, TOKEN_SEMICOLON);
    declare_translator(compiler, translator);
}

static void redeclare_variable(struct compiler *compiler, const struct variable *variable,
                               const struct declarator *declarator)
{
    bool is_same = same_type(variable->type, declarator->type) &&
                   variable->keys.count == declarator->keys.count;
    for (size_t i = 0; is_same && i < variable->keys.count; i++)
        is_same = same_type(variable->keys.items[i].type, declarator->keys.items[i].type);
    if (!is_same)
        refuse(compiler, "D_DECL_IDRED", "%s is already declared with another type",
               variable->name);
}

static void declare_object(struct compiler *compiler, enum storage storage,
                           const struct declarator *declarator)
{
    enum scope scope = storage == STORAGE_SELF   ? SCOPE_THREAD
                       : storage == STORAGE_THIS ? SCOPE_CLAUSE
                                                 : SCOPE_GLOBAL;
    if (storage == STORAGE_AUTO || storage == STORAGE_REGISTER || storage == STORAGE_STATIC)
        refuse(compiler, "D_DECL_BADCLASS", "a variable is global, self or this");
    if (declarator->lacks_length)
        refuse(compiler, "D_DECL_ARRNULL", "%s needs a length or keys", declarator->name);
    if (kind_of(declarator->type) == TYPE_ARRAY && type_resolve(declarator->type)->length == 0)
        refuse(compiler, "D_DECL_ARRSUB", "the length of %s must be positive", declarator->name);
    if (scope == SCOPE_CLAUSE && declarator->is_associative)
        refuse(compiler, "D_DECL_LOCASSC", "a this-> variable cannot be an associative array");
    const struct variable *earlier = find_variable(compiler, scope, declarator->name);
    if (earlier) {
        redeclare_variable(compiler, earlier, declarator);
        return;
    }
    type_list keys = {0};
    VECTOR_EACH (key, &declarator->keys)
        VECTOR_PUSH_IN(&compiler->arena, &keys, key->type);
    declare_variable(compiler, scope, declarator->name, declarator->type, &keys);
}

/* Functions and extern objects come from C headers, and D has no use for them. */
static void declare(struct parser *parser, enum storage storage,
                    const struct declarator *declarator)
{
    struct compiler *compiler = parser->compiler;
    if (declarator->place.source)
        compiler->place = declarator->place;
    if (storage == STORAGE_TYPEDEF) {
        if (declarator->is_associative)
            refuse(compiler, "D_DECL_DYNOBJ", "a typedef cannot be an associative array");
        declare_typedef(compiler, parser->names, declarator->name, declarator->type);
    } else if (storage != STORAGE_EXTERN && kind_of(declarator->type) != TYPE_FUNCTION) {
        declare_object(compiler, storage, declarator);
    }
}

/* specifiers [ declarator { , declarator } ] ; */
static void parse_c_declaration(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct specifiers specifiers = parse_specifiers(parser);
    if (accept_token(lexer, TOKEN_SEMICOLON)) {
        if (!specifiers.has_tag)
            refuse(parser->compiler, "D_DECL_USELESS", "this declares nothing");
        return;
    }
    do {
        struct declarator declarator = parse_declarator(parser, specifiers.type);
        if (!declarator.name)
            refuse_token(lexer, "a name");
        if (kind_of(declarator.type) == TYPE_FUNCTION && specifiers.storage &&
            accept_token(lexer, TOKEN_OPEN_BRACE)) {
            skip_bracketed(parser, TOKEN_OPEN_BRACE, TOKEN_CLOSE_BRACE);
            return;
        }
        if (peek(lexer)->kind != TOKEN_COMMA && peek(lexer)->kind != TOKEN_SEMICOLON)
            expect(lexer, TOKEN_SEMICOLON);
        declare(parser, specifiers.storage, &declarator);
    } while (take(lexer).kind == TOKEN_COMMA);
}

void parse_declaration(struct parser *parser)
{
    if (accept_word(&parser->lexer, "inline"))
        parse_inline(parser);
    else if (accept_word(&parser->lexer, "translator"))
        parse_translator(parser);
    else if (accept_word(&parser->lexer, "provider"))
        parse_provider(parser);
    else
        parse_c_declaration(parser);
}
