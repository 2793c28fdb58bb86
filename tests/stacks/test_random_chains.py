"""A random chain of calls, through frames of many kinds, gives exactly that stack."""

import os
import random

import pytest
from harness import compile_c, dtracy
from stacks.stack_text import AT_LEAF, stacks

FUNCTIONS = 40
CHAINS = 100
# Each leaves the stack in another way while it makes its CALL.
BODIES = [
    "CALL;",
    "volatile char bytes[{size}]; bytes[0] = 1; CALL; sink += bytes[0];",
    "volatile char *bytes = alloca(sink % 2 + {size}); *bytes = 1; CALL; sink += *bytes;",
    "_Alignas(128) volatile char bytes[{size}]; bytes[0] = 1; CALL; sink += bytes[0];",
    "_Alignas(64) volatile char a[64]; volatile char *b = alloca(sink % 2 + {size});"
    "a[0] = b[0] = 1; CALL; sink += a[0] + b[0];",
    "long a = sink, b = sink, c = sink, d = sink, e = sink, f = sink; CALL;"
    "sink = a; sink = b; sink = c; sink = d; sink = e; sink = f;",
    "if (sink == -{size}) return; long a = sink; if (a == -1) {{ sink++; return; }} CALL;"
    "sink = a;",
    "((void (*)(const int *, long, long, long, long, long, long, long, long))steps[*path])"
    "(path + 1, 1, 2, 3, 4, 5, 6, 7, sink); sink++;",
]


def make_source(generator, chains):
    lines = ['#include "tests/stacks/fixtures/chain.h"', "#include <alloca.h>",
             "#include <unistd.h>", "volatile long sink;", "extern void (*steps[])(const int *);",
             "#define CALL steps[*path](path + 1)",
             "FRAME void last(const int *path) { sink += getppid(); }"]
    for index in range(FUNCTIONS):
        size = generator.choice([8, 100, 1000, 5000, 70_000])
        body = BODIES[index % len(BODIES)].format(size=size)
        lines.append(f"FRAME void f{index}(const int *path) {{ {body} }}")
    names = ", ".join(f"f{index}" for index in range(FUNCTIONS))
    lines.append(f"void (*steps[])(const int *) = {{{names}, last}};")
    lines.append("FRAME int main(void) { const int *path;")
    for chain in chains:
        lines.append(f"path = (const int[]){{{', '.join(map(str, [*chain, FUNCTIONS]))}}}; CALL;")
    return "\n".join([*lines, "return 0; }"])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_random_chains(tmp_path, compiler, level):
    generator = random.Random(f"{os.environ.get('SEED', 1)} {compiler} {level}")
    chains = [generator.choices(range(FUNCTIONS), k=generator.randrange(60))
              for _ in range(CHAINS)]
    source = tmp_path / "chains.c"
    source.write_text(make_source(generator, chains))
    program = compile_c(source, level, "-w", "-fomit-frame-pointer", compiler=compiler)
    found = stacks(dtracy("-qn", f"{AT_LEAF} {{ ustack(); }}", "-c", program).stdout)
    assert [stack[:-3] for stack in found] == [
        ["getppid", "last", *(f"f{index}" for index in chain[::-1]), "main"] for chain in chains]
