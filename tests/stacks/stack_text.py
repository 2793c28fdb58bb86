"""Reads the stacks that dtracy prints."""

import re
from pathlib import Path

HERE = Path(__file__).parent / "fixtures"
AT_LEAF = "syscall::getppid:entry /pid == $target/"


def function_of(frame: str) -> str:
    """Without the module and the offset."""
    return re.sub(r"\+0x[0-9a-f]+$", "", frame.split("`")[-1])


def stacks(text: str) -> list[list[str]]:
    """The functions of each stack that a clause has recorded."""
    blocks = [block.split("\n") for block in re.split(r"\n\s*\n", text) if block.strip()]
    return [[function_of(line.strip()) for line in block if line.strip()] for block in blocks]


def counted(text: str) -> dict[tuple[str, ...], int]:
    """An aggregation by stack, without the samples that found no user stack."""
    counts: dict[tuple[str, ...], int] = {}
    for *frames, count in stacks(text):
        if frames:
            counts[tuple(frames)] = counts.get(tuple(frames), 0) + int(count)
    return counts


def share(counts: dict[tuple[str, ...], int], *roots: str) -> float:
    """Of the samples whose stack has one of these functions."""
    assert sum(counts.values()) > 50
    return sum(n for stack, n in counts.items() if set(roots) & set(stack)) / sum(counts.values())
