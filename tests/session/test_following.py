"""A target's children, and the programs that it runs."""

from pathlib import Path

import pytest

from harness import compile_c, dtracy, start, start_dtracy

FAMILY = Path(__file__).parent / "fixtures/family.c"
COUNT = """family$target:::work { @probes = count(); }
           syscall::getppid:entry /pid == $target/ { @calls = count(); }"""


@pytest.mark.parametrize("flags, count", [([], "100"), (["--follow"], "800")])
def test_children_present_and_future(tmp_path, flags, count):
    program = compile_c(FAMILY, copy_to=tmp_path)
    target, stranger = start(program, ready="ready"), start(program, ready="ready")
    tracer = start_dtracy(*flags, "-n", COUNT, "-p", target.pid)
    for process in (stranger, target):
        process.send("\n\n\n")
        process.wait()
    assert tracer.wait().rows == [[count], [count]]


@pytest.mark.parametrize("linking", ["-pie", "-static"])
@pytest.mark.parametrize("command, flags", [("exec {}", []), ("{}; true", ["--follow"])])
def test_a_program_that_a_shell_runs(tmp_path, linking, command, flags):
    load = compile_c("load.c", linking, copy_to=tmp_path)
    script = "load$target:::event { @ = count(); }"
    line = command.format(f"{load} 1 1000 1")
    assert dtracy("-qZ", *flags, "-n", script, "-c", f"sh -c '{line}'").rows == [["1000"]]


def test_follow_needs_one_target():
    assert "one target" in dtracy("--follow", "-n", "BEGIN", status=1).stderr
