/* The arguments of the kernel's own events. A task is a word that the translators take. */
provider proc {
    probe create(uintptr_t task) : (psinfo_t *child = xlate<psinfo_t *>(arg0));
    probe exec(uintptr_t path) : (string path = copyinstr(arg0));
    probe exec__failure(int error);
    /* CLD_EXITED, CLD_KILLED or CLD_DUMPED, and then the exit status or the signal. */
    probe exit(int reason, int status);
    probe lwp__create(uintptr_t task)
        : (lwpsinfo_t *thread = xlate<lwpsinfo_t *>(arg0),
           psinfo_t *process = xlate<psinfo_t *>(arg0));
    probe signal__send(uintptr_t task, int signal)
        : (lwpsinfo_t *thread = xlate<lwpsinfo_t *>(arg0),
           psinfo_t *process = xlate<psinfo_t *>(arg0), int signal = (int)arg1);
    probe signal__handle(int signal);
};

provider sched {
    /* The thread that runs next, and the thread that is woken. */
    probe off__cpu, wakeup(uintptr_t task)
        : (lwpsinfo_t *thread = xlate<lwpsinfo_t *>(arg0),
           psinfo_t *process = xlate<psinfo_t *>(arg0));
};
