#include "runtime/session/session.h"

#include "lang/support/table.h"
#include "runtime/bpf/hold.h"
#include "runtime/session/matcher.h"
#include "runtime/session/pump.h"
#include "runtime/session/signals.h"
#include "runtime/session/stack_watch.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    HIGHEST_PRIORITY = -20,
    /* One Ctrl-C can arrive twice, so a second signal counts only after this long. */
    SIGNAL_GRACE_MS = 1000,
};

struct session {
    struct script *script;
    struct matcher *matcher;
    binding_list bindings; /* that are not attached yet */
    code_list codes;
    size_t refusals_reported;
    size_t targets_started;

    struct engine *engine;
    struct hold *hold;
    struct symbols *symbols;
    struct stack_watch stack_watch;
    struct pump *pump;
    int on_end;
    bool has_failed; /* in a callback */
    struct error failure;
};

static bool is_quiet(const struct session *session)
{
    return session->script->program->options.quiet;
}

/* Under -c, the probes of a runtime may come with a library that it loads, or a program it runs. */
static bool may_match_later(const struct session *session,
                            const struct probe_description *description)
{
    struct script *script = session->script;
    VECTOR_EACH (target, &script->targets)
        if (target_is_waiting(*target) &&
            script_reaches(script, description, target_pid(*target)) &&
            (target_is_wrapper(*target) || catalog_expects_later(script->catalog, description)))
            return true;
    return false;
}

static bool check_matches(const struct session *session, struct error *error)
{
    if (session->script->program->clauses.count == 0)
        return fail(error, "no probes matched: the script has no clauses");
    if (session->script->program->options.zdefs)
        return true;
    VECTOR_EACH (clause, &session->script->program->clauses)
        VECTOR_EACH (description, &(*clause)->descriptions)
            if (!matcher_count(session->matcher, description) &&
                !may_match_later(session, description))
                return script_fail_unmatched(session->script, description, error);
    return true;
}

static void report_refusals(struct session *session)
{
    const refusal_list *refusals = catalog_refusals(session->script->catalog);
    size_t count = refusals->count - session->refusals_reported;
    if (count == 1)
        fprintf(stderr, "dtracy: %s\n", refusals->items[session->refusals_reported]);
    else if (count)
        fprintf(stderr, "dtracy: left out %zu probes; the first: %s\n", count,
                refusals->items[session->refusals_reported]);
    session->refusals_reported = refusals->count;
}

static bool match_modules(struct session *session, const module_list *modules, struct error *error)
{
    VECTOR_EACH (module, modules)
        if (!matcher_match_module(session->matcher, module, &session->bindings, error))
            return false;
    report_refusals(session);
    return true;
}

/* Also those of clauses that match nothing yet, as far as they can be known. */
static bool list_codes(struct session *session, struct error *error)
{
    struct script *script = session->script;
    struct table listed = {0};
    VECTOR_EACH (binding, &session->bindings) {
        VECTOR_EACH (step, &binding->steps) {
            if (!clause_uses_signature(step->code->clause) ||
                table_get(&listed, &step->code, sizeof(void *)))
                continue;
            table_put(&listed, &step->code, sizeof(void *), step);
            VECTOR_PUSH(&session->codes, step->code);
        }
    }
    table_free(&listed);
    VECTOR_EACH (clause, &script->program->clauses) {
        if (clause_uses_signature(*clause))
            continue;
        const struct code *code = compiler_code(script->compiler, *clause, NULL, error);
        if (!code)
            return false;
        VECTOR_PUSH(&session->codes, code);
    }
    return true;
}

struct session *session_new(struct script *script, struct error *error)
{
    struct session *session = allocated(calloc(1, sizeof *session));
    session->script = script;
    session->matcher = matcher_new(script);
    session->on_end = eventfd(0, EFD_CLOEXEC);
    if (matcher_match_system(session->matcher, &session->bindings, error) &&
        match_modules(session, &script->modules, error) && check_matches(session, error) &&
        list_codes(session, error))
        return session;
    session_free(session);
    return NULL;
}

void session_free(struct session *session)
{
    if (!session)
        return;
    hold_free(session->hold);
    pump_free(session->pump);
    stack_watch_free(&session->stack_watch);
    symbols_free(session->symbols);
    engine_free(session->engine);
    matcher_free(session->matcher);
    VECTOR_FREE(&session->bindings);
    VECTOR_FREE(&session->codes);
    close(session->on_end);
    free(session);
}

size_t session_match_count(const struct session *session, const struct clause *clause)
{
    size_t count = 0;
    VECTOR_EACH (description, &clause->descriptions)
        count += matcher_count(session->matcher, description);
    return count;
}

void session_print_code(const struct session *session, FILE *out)
{
    VECTOR_EACH (code, &session->codes)
        code_print(*code, out);
}

static bool attach_modules(struct session *session, const module_list *modules, struct error *error)
{
    VECTOR_EACH (module, modules)
        if (!hold_watch(session->hold, module->object,
                        session->script->reaches_all ? 0 : module->pid, error))
            return false;
    bool is_attached = match_modules(session, modules, error) &&
                       engine_bind(session->engine, &session->bindings, error);
    session->bindings.count = 0;
    return is_attached;
}

/* The process may have ended by now. A failure to attach stops tracing. */
static void on_load(struct session *session, pid_t pid)
{
    module_list modules = {0};
    if (!session->has_failed &&
        script_read_modules(session->script, pid, &modules, &session->failure)) {
        script_note_modules(session->script, &modules);
        session->has_failed = !attach_modules(session, &modules, &session->failure);
    }
    VECTOR_FREE(&modules);
}

static void on_request(void *context, const struct hold_request *request)
{
    struct session *session = context;
    const struct script *script = session->script;
    pid_t pid = (pid_t)request->pid;
    if (!session->has_failed)
        session->has_failed = !stack_watch_serve(&session->stack_watch, request, &session->failure);
    if (request->kind == REQUEST_LOAD && (script->reaches_all || pid_list_has(&script->pids, pid)))
        on_load(session, pid);
}

static bool watch_processes(struct session *session, struct error *error)
{
    struct script *script = session->script;
    session->hold = hold_new(session->engine, on_request, session, error);
    if (!session->hold ||
        !stack_watch_start(&session->stack_watch, session->symbols, session->hold, error) ||
        !attach_modules(session, &script->modules, error))
        return false;
    /* A library may have come between the survey and the watch. */
    VECTOR_EACH (pid, &script->pids)
        if (!script_is_waiting(script, *pid))
            on_load(session, *pid);
    return true;
}

bool session_attach(struct session *session, struct error *error)
{
    struct script *script = session->script;
    stack_watch_plan(&session->stack_watch, script, &session->bindings, &session->codes);
    bool watches = script->pids.count || script->reaches_all || session->stack_watch.is_needed;
    struct engine_request request = {.program = script->program,
                                     .kernel_types = script->kernel_types,
                                     .codes = session->codes,
                                     .is_concurrent = watches,
                                     .wants_origins = script->program->options.flowindent};
    VECTOR_EACH (binding, &session->bindings) {
        enum site_kind kind = binding->site->kind;
        request.is_concurrent |= kind != SITE_BEGIN && kind != SITE_END && kind != SITE_ERROR;
    }
    VECTOR_EACH (clause, &script->program->clauses)
        request.expects_more |= watches && clause_uses_signature(*clause);

    /* Threads wait for this one in the loader, and its workers must keep up with busy targets. */
    setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY);
    session->engine = engine_new(&request, error);
    if (!session->engine)
        return false;
    session->symbols = symbols_new(engine_maps(session->engine), script->objects);
    if (watches)
        return watch_processes(session, error);
    return engine_bind(session->engine, &session->bindings, error);
}

/*
 * Brings each command to the brink in turn, and only then lets the probes fire, so that none counts
 * a system call of ours. What BEGIN prints comes after that, and before the commands' own output.
 */
static void start_tracing(void *context)
{
    struct session *session = context;
    const target_list *targets = &session->script->targets;
    while (session->targets_started < targets->count && !engine_has_ended(session->engine)) {
        struct target *target = targets->items[session->targets_started++];
        if (target_is_waiting(target)) {
            engine_maps(session->engine)->control->starting_pid = (uint32_t)target_pid(target);
            session->has_failed |= !target_start(target, start_tracing, session, &session->failure);
            return;
        }
    }
    session->has_failed |= !engine_activate(session->engine, &session->failure);
    pump_start(session->pump);
}

static void report_end(const struct session *session, struct target *target)
{
    char how[128];
    target_reap(target, how, sizeof how);
    if (!is_quiet(session))
        fprintf(stderr, "dtracy: pid %d %s\n", target_pid(target), how);
}

/* Gives true if it was the targets that ended. */
static bool wait_for_end(struct session *session, const struct signals *signals)
{
    enum {
        POLL_SIGNAL,
        POLL_END,
        POLL_HOLD,
        POLL_TARGETS
    };
    const target_list *targets = &session->script->targets;
    size_t count = POLL_TARGETS + targets->count;
    struct pollfd *fds = allocated(calloc(count, sizeof *fds));
    fds[POLL_SIGNAL] = (struct pollfd){signals->fd, POLLIN, 0};
    fds[POLL_END] = (struct pollfd){session->on_end, POLLIN, 0};
    fds[POLL_HOLD] = (struct pollfd){session->hold ? hold_fd(session->hold) : -1, POLLIN, 0};
    for (size_t i = 0; i < targets->count; i++)
        fds[POLL_TARGETS + i] = (struct pollfd){target_fd(targets->items[i]), POLLIN, 0};

    size_t ended = 0;
    while (!session->has_failed && !engine_has_ended(session->engine) &&
           !fds[POLL_SIGNAL].revents && !fds[POLL_END].revents &&
           (!ended || ended < targets->count)) {
        if (poll(fds, count, -1) < 0)
            continue;
        if (fds[POLL_HOLD].revents)
            hold_serve(session->hold);
        for (size_t i = 0; i < targets->count; i++) {
            if (fds[POLL_TARGETS + i].revents) {
                report_end(session, targets->items[i]);
                fds[POLL_TARGETS + i].fd = -1;
                ended++;
            }
        }
    }
    free(fds);
    return ended && ended == targets->count;
}

static bool finish_tracing(struct session *session, struct signals *signals, struct error *error)
{
    unsigned missed = session->hold ? hold_missed(session->hold) : 0;
    engine_deactivate(session->engine);
    hold_free(session->hold);
    session->hold = NULL;
    pump_collect(session->pump);
    bool has_ended = engine_end(session->engine, error);
    pump_finish(session->pump);
    if (!pump_wait(session->pump, SIGNAL_GRACE_MS)) {
        signals_release(signals);
        pump_wait(session->pump, -1);
    }
    if (missed)
        fprintf(stderr, "dtracy: %u times, a library started before its probes were attached\n",
                missed);
    struct error warning;
    if (!symbols_check(session->symbols, &warning))
        fprintf(stderr, "dtracy: %s\n", warning.message);
    return has_ended && pump_result(session->pump, error);
}

static bool trace(struct session *session, int output_fd, struct signals *signals,
                  struct error *error)
{
    struct script *script = session->script;
    struct pump_request request = {script->program, engine_maps(session->engine), output_fd,
                                   session->on_end, session->symbols};
    if (!engine_begin(session->engine, error))
        return false;
    session->pump = pump_new(&request, error);
    if (!session->pump)
        return false;
    start_tracing(session);
    engine_maps(session->engine)->control->starting_pid = 0;
    bool targets_ended = wait_for_end(session, signals);
    if (!finish_tracing(session, signals, error))
        return false;
    if (session->has_failed)
        return fail(error, "%s", session->failure.message);
    /* What was given the benefit of the doubt has had its chance. */
    return !targets_ended || check_matches(session, error);
}

bool session_run(struct session *session, int output_fd, int *status, struct error *error)
{
    struct signals signals;
    if (!signals_catch(&signals, error))
        return false;
    bool is_traced = trace(session, output_fd, &signals, error);
    *status = engine_status(session->engine);
    signals_close(&signals);
    return is_traced;
}
