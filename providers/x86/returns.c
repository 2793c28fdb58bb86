/* Places a return probe on every way out of a function. No return address is ever touched. */
#include "providers/x86/placement.h"

enum {
    LONGEST_EPILOGUE = 24,
    /* A branch traps whether it is taken or not, so many of them cost more than one step. */
    MOST_BRANCHES = 6,
    FURTHEST_LOOP = 256,
};

static const struct extent *relative_at(const struct placing *placing, uint64_t address)
{
    for (size_t at = 0; at < placing->family_size; at++)
        if (extent_holds(placing->family[at], address))
            return &placing->family[at];
    return NULL;
}

static bool jumps_out(const struct placing *placing, const struct flow_graph *graph,
                      const struct node *node)
{
    const struct node *entry = graph->nodes.items;
    if (!flow_jumps(&node->is))
        return false;
    if (flow_part_at(graph, node->is.target))
        return node->is.target == entry->is.address && entry->is.is_push;
    const struct extent *relative = relative_at(placing, node->is.target);
    return !relative || relative->start == node->is.target;
}

/* As __memcpy_chk() runs into memcpy(). A call at the very end is one that never returns. */
static bool runs_out(const struct flow_graph *graph, const struct node *node)
{
    if (!flow_runs_on(&node->is) || flow_next(graph, node))
        return false;
    while (node->is.is_padding && node->previous)
        node = flow_linked(graph, node->previous);
    return node->is.flow != FLOW_CALL;
}

static struct guard leaving_guard(const struct placing *placing, const struct flow_graph *graph,
                                  const struct node *jump)
{
    struct extent extents[MOST_PARTS] = {0};
    for (size_t at = 0; at < graph->part_count; at++)
        extents[at] = graph->parts[at].extent;
    /* To jump to the first instruction is to call the function anew. */
    extents[0].start++;
    extents[0].size--;
    return jump_guard(placing, graph, jump, JUMP_TEST_OUTSIDE, extents, graph->part_count);
}

static bool plan_node(const struct placing *placing, const struct flow_graph *graph,
                      const struct node *node, struct return_plan *plan, struct error *error)
{
    bool jumps = jumps_out(placing, graph, node), runs = runs_out(graph, node);
    bool is_indirect = node->is.flow == FLOW_INDIRECT && node->jump_kind != JUMP_WITHIN;
    if (!jumps && !runs && !is_indirect && node->is.flow != FLOW_RETURN)
        return true;

    struct site site;
    if (!site_on_node(placing, node, RANK_RETURN, &site, error))
        return false;
    if (node->is.flow == FLOW_BRANCH && jumps != runs) {
        if (!node->is.condition)
            return fail(error, "it may leave by a jump whose condition cannot be tested");
        site.guard.flags = jumps ? node->is.condition : CONDITION_OPPOSITE(node->is.condition);
    } else if (is_indirect && node->jump_kind == JUMP_EITHER) {
        site.guard = leaving_guard(placing, graph, node);
    }
    site_list *list = node->is.flow == FLOW_RETURN ? &plan->returns : &plan->tail_calls;
    VECTOR_PUSH_IN(placing->arena, list, site);
    return true;
}

/* Code with no name that jumps to where the function has a frame can only be a part of it. */
static bool is_other_function(const struct flow_graph *graph, const struct decoded *jump)
{
    const struct symbol *symbol = object_symbol_at(graph->map->object, jump->address);
    if (symbol)
        return !cold_part_owner(symbol->name);
    VECTOR_EACH (node, &graph->nodes)
        if (node->is_table_jump)
            return false;
    return flow_node_at(graph, jump->target)->depth == 0;
}

static void plan_intruders(const struct placing *placing, const struct flow_graph *graph,
                           struct return_plan *plan)
{
    decoded_list intruders = flow_intruders(graph);
    VECTOR_EACH (jump, &intruders) {
        struct site site;
        struct error ignored;
        if (jump->length && !relative_at(placing, jump->address) &&
            is_other_function(graph, jump) && site_on(placing, jump, RANK_VETO, &site, &ignored)) {
            site.guard = (struct guard){.flags = jump->condition, .veto = VETO_CASTS};
            VECTOR_PUSH_IN(placing->arena, &plan->intruders, site);
        }
    }
    VECTOR_FREE(&intruders);
}

bool return_plan(const struct placing *placing, struct return_plan *plan, struct error *error)
{
    *plan = (struct return_plan){0};
    struct flow_graph graph;
    flow_build(&graph, placing->map, placing->function);
    bool is_planned = graph.nodes.count && !graph.doubt;
    if (!is_planned)
        fail(error, "its returns cannot be found: %s",
             graph.doubt ? graph.doubt : "its code is too large, or not in the file");
    for (size_t at = 0; is_planned && at < graph.nodes.count; at++)
        is_planned = plan_node(placing, &graph, &graph.nodes.items[at], plan, error);
    if (is_planned)
        plan_intruders(placing, &graph, plan);
    flow_free(&graph);
    return is_planned;
}

/* A search backwards from one `ret` for cheap sites, of which each way to it passes exactly one. */
struct search {
    const struct placing *placing;
    struct flow_graph *graph;
    int64_t offset; /* of the `ret` */
    site_list *sites;
    unsigned branches;
};

/* What lies between a place and the `ret`. */
struct epilogue {
    unsigned length;
    uint32_t written;
    bool has_frame;         /* rbp is the frame pointer, since the stack is restored from it */
    struct location result; /* what will be in rax */
};

static bool may_reach(struct flow_graph *graph, struct node *from, const struct node *goal,
                      int *budget)
{
    for (; from && from->visit != graph->visit; from = flow_next(graph, from)) {
        from->visit = graph->visit;
        if (from == goal || --*budget < 0 ||
            (from->is.flow == FLOW_INDIRECT && from->jump_kind != JUMP_OUT) ||
            may_reach(graph, flow_target(graph, from), goal, budget))
            return true;
    }
    return false;
}

static bool may_be_in_loop(struct flow_graph *graph, const struct node *branch)
{
    int budget = FURTHEST_LOOP;
    graph->visit++;
    return may_reach(graph, flow_next(graph, branch), branch, &budget) ||
           may_reach(graph, flow_target(graph, branch), branch, &budget);
}

/* Turns a location at the `ret` into one before the epilogue. */
static bool anticipate(const struct epilogue *epilogue, struct location *location)
{
    if (location->kind != LOCATION_REGISTER && location->kind != LOCATION_MEMORY)
        return true;
    if (location->kind != LOCATION_REGISTER || location->base != REGISTER_AX)
        return !(epilogue->written >> location->base & 1);
    struct location result = epilogue->result;
    if (location->size <= result.size) {
        result.size = location->size;
        result.is_signed = location->is_signed;
    }
    *location = result;
    return result.kind != LOCATION_UNREADABLE;
}

static bool add_site(struct search *search, const struct node *node, enum cpu_condition condition,
                     const struct epilogue *epilogue)
{
    const struct placing *placing = search->placing;
    struct site site;
    struct error ignored;
    if (node->is.resumption != RESUME_EMULATED ||
        !site_on_node(placing, node, RANK_RETURN, &site, &ignored) || site.semaphore_offset ||
        (condition && (++search->branches > MOST_BRANCHES || may_be_in_loop(search->graph, node))))
        return false;
    struct location *arguments =
        needed_arguments(placing, placing->arguments, &site.argument_count);
    for (size_t at = 0; at < site.argument_count; at++)
        if (!anticipate(epilogue, &arguments[at]) ||
            !may_use(placing, &arguments[at], &placing->arguments[at]))
            return false;
    site.arguments = arguments;
    site.value = search->offset;
    site.guard.flags = condition;
    VECTOR_PUSH_IN(placing->arena, search->sites, site);
    return true;
}

static void prepend(struct epilogue *epilogue, const struct effect *effect)
{
    struct location *result = &epilogue->result;
    epilogue->length++;
    epilogue->written |= effect->written;
    if (result->kind != LOCATION_REGISTER || !(effect->written >> result->base & 1))
        return;
    uint8_t size = LESSER(result->size, effect->size);
    /* Each constant would take a program of its own, so only the usual ones count. */
    bool is_usual = (uint32_t)effect->offset + 1 <= 2;
    if (effect->kind == EFFECT_SET && effect->source == REGISTER_NONE && is_usual)
        *result = location_constant(size < WORD_SIZE ? (uint32_t)effect->offset : effect->offset);
    else if (effect->kind == EFFECT_SET && effect->source != REGISTER_NONE && !effect->offset)
        *result = location_register(effect->source, size, false);
    else
        *result = location_unreadable(NULL);
}

static bool cover(struct search *search, const struct node *node, struct epilogue epilogue)
{
    const struct flow_graph *graph = search->graph;
    if (node == graph->nodes.items || node->has_hidden_way_in || epilogue.length > LONGEST_EPILOGUE)
        return false;
    for (const struct node *jumper = flow_linked(graph, node->first_jumper); jumper;
         jumper = flow_linked(graph, jumper->next_jumper))
        if (!add_site(search, jumper, jumper->is.condition, &epilogue))
            return false;

    const struct node *previous = flow_linked(graph, node->previous);
    if (!previous)
        return true;
    if (previous->is.flow == FLOW_BRANCH)
        return previous->is.condition &&
               add_site(search, previous, CONDITION_OPPOSITE(previous->is.condition), &epilogue);
    if (previous->is.is_padding && previous->is.resumption == RESUME_EMULATED)
        return add_site(search, previous, CONDITION_NONE, &epilogue);
    struct effect effect = flow_effect(graph, previous);
    bool stores = effect.kind == EFFECT_STORE || effect.kind == EFFECT_SPILL;
    epilogue.has_frame = previous->is.stack_use == STACK_RESTORED ||
                         (epilogue.has_frame && !(effect.written >> REGISTER_BP & 1));
    bool may_fault = effect.may_fault && !(effect.is_in_frame && epilogue.has_frame);
    if (effect.kind == EFFECT_OBSERVABLE || may_fault || (stores && search->placing->needs.memory))
        return false;
    /* So no result is looked for on the stack. */
    effect.written |= (uint32_t)stores << REGISTER_SP;
    prepend(&epilogue, &effect);
    return cover(search, previous, epilogue);
}

static bool place_earlier(struct search *search, const struct site *ret)
{
    size_t count = search->sites->count;
    unsigned branches = search->branches;
    search->offset = ret->value;
    uint64_t address = search->placing->function.start + (uint64_t)ret->value;
    struct epilogue epilogue = {.result = location_register(REGISTER_AX, WORD_SIZE, false)};
    if (cover(search, flow_node_at(search->graph, address), epilogue))
        return true;
    search->sites->count = count;
    search->branches = branches;
    return false;
}

static void place_exactly(const struct placing *placing, struct site site,
                          const struct location *arguments, site_list *sites)
{
    site.arguments = needed_arguments(placing, arguments, &site.argument_count);
    VECTOR_PUSH_IN(placing->arena, sites, site);
}

void return_place(const struct placing *placing, const struct return_plan *plan, site_list *sites)
{
    struct flow_graph graph = {0};
    struct search search = {.placing = placing, .graph = &graph, .sites = sites};
    bool may_move =
        !placing->needs.exact_place && placing->family_size == 1 && !plan->intruders.count;
    if (may_move && plan->returns.count)
        flow_build(&graph, placing->map, placing->function);
    VECTOR_EACH (site, &plan->returns)
        if (!may_move || !place_earlier(&search, site))
            place_exactly(placing, *site, placing->arguments, sites);
    VECTOR_EACH (site, &plan->tail_calls)
        place_exactly(placing, *site, placing->tail_call_arguments, sites);
    VECTOR_EACH (site, &plan->intruders)
        VECTOR_PUSH_IN(placing->arena, sites, *site);
    flow_free(&graph);
}
