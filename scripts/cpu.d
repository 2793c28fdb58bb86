/*
 * Where the CPU's time goes: the stacks that are sampled most
 *
 * Usage: dtracy --tool cpu (-p PID | -c COMMAND) [STACKS]
 * Works on: any process; Java's and Mono's methods have names
 * Uses: lib/report.d
 *
 * A sample stands for about a millisecond on a CPU.
 */

long samples;

profile-997
/pid == $target/
{
    @samples[jstack()] = count();
    samples++;
}

END
/samples/
{
    setopt("aggrows", lltostr(STACKS));
    printf("\n%d samples in all, at 997 a second.\n", samples);
    printa("\n%@d samples%-4k", @samples);
}

END
/!samples/
{
    printf("The process was never seen on a CPU. The tool offcpu shows what it waits for.\n");
}
