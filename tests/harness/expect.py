"""Compares output with what a file or a page says that it is."""

import difflib
import re


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.strip("\n").rstrip().split("\n")]


def _fail(expected: list[str], actual: list[str]) -> None:
    raise AssertionError("\n".join(
        difflib.unified_diff(expected, actual, "expected", "actual", lineterm="")))


def expect_exactly(expected: str, actual: str) -> None:
    """Only blanks at the ends of lines, and blank lines at either end, may differ."""
    if _lines(expected) != _lines(actual):
        _fail(_lines(expected), _lines(actual))


def expect_like(expected: str, actual: str) -> None:
    """Spacing is free; `...` stands for any text in a line, or alone for any lines."""
    wanted, seen = ([" ".join(line.split()) for line in _lines(text) if line]
                    for text in (expected, actual))
    pattern = "".join(r"(?:.*\n)*?" if line == "..."
                      else re.escape(line).replace(re.escape("..."), ".*") + r"\n"
                      for line in wanted)
    if not re.fullmatch(pattern, "".join(line + "\n" for line in seen)):
        _fail(wanted, seen)
