/*
 * Stands in for the semaphore of python:::line, under which the interpreter looks up the line of
 * every instruction. A profile function makes function-entry fire too, at a fraction of the cost,
 * so this gives an idle one to each thread. It has no object, and sys.getprofile() stays None.
 */
#include <python3.11/Python.h>

#include "libexec/python/standin.h"

#include <stdbool.h>
#include <threads.h>

#define EXPORTED __attribute__((visibility("default")))

/* They come from the program, which may turn out to be another version, or no Python at all. */
#pragma weak Py_Version
#pragma weak PyGILState_GetThisThreadState
#pragma weak PySys_AddAuditHook
#pragma weak PyThreadState_EnterTracing
#pragma weak PyThreadState_LeaveTracing

EXPORTED __attribute__((noinline)) void dtracy_step_down(uint64_t token)
{
    __asm__ volatile("nop" : : "r"(token));
}

/* The layout of a thread's state is that of one version. */
static bool is_our_python(void)
{
    return &Py_Version && Py_Version >> 16 == PY_VERSION_HEX >> 16;
}

static int ignore_event(PyObject *object, PyFrameObject *frame, int what, PyObject *argument)
{
    (void)object, (void)frame, (void)what, (void)argument;
    return 0;
}

/* The program's own hooks displace ours or run unprofiled, and other interpreters have none. */
static int watch_for_hooks(const char *event, PyObject *arguments, void *context)
{
    static const char *const events[] = {"sys.setprofile", "sys.settrace", "sys.addaudithook",
                                         "cpython.PyInterpreterState_New"};
    static bool has_stepped_down;
    (void)arguments, (void)context;
    for (size_t at = 0; !has_stepped_down && at < sizeof events / sizeof *events; at++) {
        if (strcmp(event, events[at]) == 0) {
            has_stepped_down = true;
            dtracy_step_down(STEP_DOWN_TOKEN);
        }
    }
    return 0;
}

static void profile_thread(PyThreadState *thread)
{
    /* The first thread is alone here, and Python has chosen the allocator that will free the hook.
     */
    static bool is_watching;
    if (!is_watching) {
        is_watching = true;
        if (PySys_AddAuditHook(watch_for_hooks, NULL) != 0)
            dtracy_step_down(STEP_DOWN_TOKEN);
    }
    if (thread->c_profilefunc)
        return;
    PyThreadState_EnterTracing(thread);
    thread->c_profilefunc = ignore_event;
    PyThreadState_LeaveTracing(thread);
}

/* Python announces no new thread, but each one notes its state here before it runs any code. */
EXPORTED int pthread_setspecific(pthread_key_t key, const void *pointer)
{
    int result = tss_set(key, (void *)pointer);
    if (result != thrd_success)
        return result == thrd_nomem ? ENOMEM : EINVAL;
    if (pointer && is_our_python() && pointer == PyGILState_GetThisThreadState())
        profile_thread((PyThreadState *)pointer);
    return 0;
}

/* dtracy has put this library last. The program and its children get the user's own list. */
__attribute__((constructor)) static void start(void)
{
    char *list = getenv(STANDIN_VARIABLE);
    char *ours = list ? strrchr(list, ':') : NULL;
    if (ours)
        *ours = '\0';
    else
        unsetenv(STANDIN_VARIABLE);
    if (!is_our_python())
        dtracy_step_down(STEP_DOWN_TOKEN);
}
