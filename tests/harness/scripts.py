"""Tests that are D scripts."""

import re
import shlex
from pathlib import Path

from .builds import compile_c
from .expect import expect_exactly
from .processes import Argument, dtracy

DIRECTIVE = re.compile(r"@(options|status|stderr|target):[ \t]*(.*?)[ \t]*(?:\*/)?[ \t]*$", re.M)


def check_script(script: Path) -> None:
    directives = DIRECTIVE.findall(script.read_text(errors="surrogateescape"))

    def given(name: str) -> list[str]:
        return [value for key, value in directives if key == name]

    arguments: list[Argument] = ["-q", "-s", script.name]
    messages = given("stderr")
    is_error = script.name.startswith("err.")
    if is_error and (tag := script.name.split(".")[1]).startswith("D_"):
        arguments += ["-x", "errtags"]
        messages.append(f"[{tag}]")
    for target in given("target"):
        source, _, rest = target.partition(" ")
        arguments += ["-c", f"{compile_c(source)} {rest}".strip()]
    arguments += shlex.split(" ".join(given("options")))
    statuses = given("status")
    output = script.with_suffix(".out")
    assert output.exists() or messages or statuses, f"nothing to check: {output.name} is missing"

    result = dtracy(*arguments, status=int(statuses[0] if statuses else is_error),
                    cwd=script.parent)
    for message in messages:
        assert message in result.stderr, f"{message!r} is not in stderr:\n{result.stderr}"
    assert messages or is_error or not result.stderr, f"unexpected stderr:\n{result.stderr}"
    if output.exists():
        expect_exactly(output.read_text(errors="surrogateescape"), result.stdout)
