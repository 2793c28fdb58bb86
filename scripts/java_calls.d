#!/usr/bin/dtracy -s
/*
 * The Java methods and system calls that a program makes most often.
 *
 *     dtracy -s java_calls.d -c 'java -XX:+DTraceMethodProbes App'
 *     dtracy -s java_calls.d -p PID       (for a JVM that was started with that flag)
 */

#pragma D option quiet
#pragma D option zdefs

hotspot$target:::method-entry
{
    @methods[copyinstr(arg1, arg2), copyinstr(arg3, arg4)] = count();
}

syscall:::entry
/pid == $target/
{
    @syscalls[probefunc] = count();
}

END
{
    trunc(@methods, 10);
    printf("\n%10s  %s\n", "CALLS", "METHOD");
    printa("%@10d  %s.%s\n", @methods);

    trunc(@syscalls, 5);
    printf("\n%10s  %s\n", "CALLS", "SYSTEM CALL");
    printa("%@10d  %s\n", @syscalls);
}
