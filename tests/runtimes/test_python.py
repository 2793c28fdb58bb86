"""Python's entries are exact, whether its stand-in or its semaphore makes them fire."""

import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from harness import dtracy, run, start, start_dtracy, wait_until
from runtimes.shops import shop

PYTHON = "/usr/bin/python3"
CALLERS = Path(__file__).parent / "fixtures/callers.py"
STEPS = """method$target:::entry, method$target:::return /args.method == "step"/
           { @[probename] = count(); }"""


def semaphore_address():
    notes = run("readelf", "-n", PYTHON).stdout
    return int(re.search(r"Name: line\n.*Semaphore: (\w+)", notes)[1], 16)


def trace(midway, *launcher, flags=()):
    command = shlex.join([*(launcher or [PYTHON]), str(CALLERS), str(semaphore_address()), midway])
    result = dtracy(*flags, "-qn", STEPS, "-c", command)
    assert result.stderr == ""
    return result.rows


def counts(calls):
    return [["entry", str(calls)], ["return", str(calls)]]


@pytest.mark.parametrize("options", [[], ["-I", "-S"], ["-X", "dev"]], ids=str)
def test_every_thread_of_a_command_is_counted_without_the_semaphore(options):
    assert trace("", PYTHON, *options) == [
        ["before", "0", "None", "None"], ["after", "0"], *counts(800)]


def test_the_users_own_preloads_stay():
    script = 'python$target:::function-entry {}'
    show = "import os; print(os.environ['LD_PRELOAD'], 'libz.so' in open('/proc/self/maps').read())"
    result = dtracy("-qn", script, "-c", f'{PYTHON} -c "{show}"',
                    env={"LD_PRELOAD": "libz.so.1", "ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert result.rows == [["libz.so.1", "True"]]


@pytest.mark.parametrize("midway, calls", [
    ("sys.setprofile(None)", 0),
    ("import cProfile; cProfile.Profile().runcall(steps)", 100),
    ("sys.settrace(lambda *_: steps()); (lambda: 0)(); sys.settrace(None)", 100),
    ("sys.addaudithook(lambda name, _: name == 'mine' and steps()); sys.audit('mine')", 100),
    ("import _xxsubinterpreters as i; i.run_string(i.create(), 'def step(): pass\\nstep()')", 1),
], ids=["no profile", "profile", "trace", "audit", "interpreter"])
def test_the_semaphore_takes_over_from_the_stand_in(midway, calls):
    assert trace(midway) == [["before", "0", "None", "None"], ["after", "1"], *counts(800 + calls)]


def test_the_semaphore_takes_over_after_an_exec():
    rows = trace("os.execv(sys.executable, [sys.executable, *sys.argv[:2], ''])")
    assert [row[:2] for row in rows] == [
        ["before", "0"], ["before", "1"], ["after", "1"], *counts(1200)]


@pytest.mark.parametrize("launcher, flags", [(["env", PYTHON], []), ([PYTHON], ["--follow"])])
def test_wrappers_and_families_get_the_semaphore(launcher, flags):
    assert trace("", *launcher, flags=flags) == [
        ["before", "1", "None", "None"], ["after", "1"], *counts(800)]


def test_another_program_of_that_name_is_left_alone(tmp_path):
    impostor = shutil.copy("/usr/bin/env", tmp_path / "python3")
    assert trace("", str(impostor), PYTHON, flags=["-Z"]) == [
        ["before", "1", "None", "None"], ["after", "1"], *counts(800)]


def test_the_semaphore_falls_once_the_tracer_is_killed():
    address = semaphore_address()
    target = start(*shop("python").split(), "wait", ready="ready")

    def semaphore():
        with open(f"/proc/{target.pid}/mem", "rb") as memory:
            return os.pread(memory.fileno(), 1, address)[0]

    tracer = start_dtracy("-n", STEPS, "-p", target.pid)
    assert semaphore() == 1
    tracer.signal(signal.SIGKILL)
    wait_until(lambda: semaphore() == 0, "the semaphore to fall")
    target.send()
    target.wait()
