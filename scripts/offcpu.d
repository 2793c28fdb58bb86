/*
 * Where threads wait: time off the CPU, by stack
 *
 * Usage: dtracy --tool offcpu (-p PID | -c COMMAND) [STACKS]
 * Works on: any process; Java's and Mono's methods have names
 * Uses: lib/report.d
 *
 * Waiting for a CPU counts too. A wait counts if it both began and ended while it was traced.
 */

self uint64_t left;

sched:::off-cpu
/pid == $target/
{
    self->left = timestamp;
}

sched:::on-cpu
/self->left/
{
    @waited[jstack()] = sum(timestamp - self->left);
    self->left = 0;
    has_events = 1;
}

END
/has_events/
{
    normalize(@waited, 1000);
    setopt("aggrows", lltostr(STACKS));
    printa("\n%@d us%-4k", @waited);
}

END
/!has_events/
{
    printf("No wait both began and ended.\n");
}
