"""Like workload.c, on Python: reads a number of steps, does them, and prints the nanoseconds."""

import os
import sys
import time


def step(number: int) -> int:
    return number + 1


# Other tracers need a profile function. This is about the cheapest: C code of three arguments.
if os.environ.get("TRACER") != "dtracy":
    sys.setprofile(slice)
for line in sys.stdin:
    start = time.monotonic_ns()
    for number in range(int(line)):
        step(number)
    print(time.monotonic_ns() - start, flush=True)
