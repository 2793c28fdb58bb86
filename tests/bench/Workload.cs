// Like workload.c, on Mono: reads a number of steps, does them, and prints the nanoseconds taken.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;

class Workload
{
    static readonly Dictionary<int, string> names = new Dictionary<int, string>();
    static long total;

    static int Inlined(int step) { return step & 255; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Step(int step)
    {
        names[Inlined(step)] = step.ToString();
        total += names[Inlined(step)].IndexOf('7') + Math.Max(step, 9);
    }

    // The one method that is selected.
    static void Burst(int steps)
    {
        for (int step = 0; step < steps; step++)
            Step(step);
    }

    static void Main()
    {
        for (string line; (line = Console.ReadLine()) != null;) {
            var watch = Stopwatch.StartNew();
            Burst(int.Parse(line));
            Console.WriteLine(watch.Elapsed.Ticks * 100);
        }
    }
}
