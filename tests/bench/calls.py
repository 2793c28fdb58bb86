"""Like workload.c, on Python: reads a number of steps, does them, and prints the nanoseconds."""

import os
import sys
import time


def step(number: int) -> int:
    return number + 1


# A cheap profile function, for function-entry to fire: C code that takes three arguments.
if os.environ["PROFILE"]:
    sys.setprofile(slice)
for line in sys.stdin:
    start = time.monotonic_ns()
    for number in range(int(line)):
        step(number)
    print(time.monotonic_ns() - start, flush=True)
