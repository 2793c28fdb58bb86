"""What the running kernel can do, for tests whose right result depends on it."""

import functools

from .builds import compile_c
from .paths import TOP
from .processes import run


@functools.cache
def kernel_offers(feature: str) -> bool:
    """The names are in tests/kernels/fixtures/features.c."""
    sources = [TOP / name for name in (
        "runtime/bpf/kernel.c", "runtime/bpf/shelter.c", "lang/support/error.c")]
    program = compile_c(TOP / "tests/kernels/fixtures/features.c", *sources, "-lbpf")
    return [feature] in run(program).rows
