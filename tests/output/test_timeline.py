"""--timeline."""
import json
import signal
from collections import defaultdict
from pathlib import Path

import pytest

from harness import TOP, compile_c, compile_java, dtracy, start, start_dtracy, wait_until

KITCHEN = Path(__file__).parent / "fixtures/kitchen.c"


def threads_in(path):
    """Each thread's events, nested as a viewer does it: (name, args[, what is inside])."""
    stacks = defaultdict(lambda: [("", {}, [])])
    times = defaultdict(float)
    for event in json.loads(path.read_bytes().decode())["traceEvents"]:
        if event["ph"] == "M" or event.get("s") == "g":
            continue
        stack = stacks[event["tid"]]
        assert event["ts"] >= times[event["tid"]]
        times[event["tid"]] = event["ts"]
        arguments = event.get("args", {})
        if event["ph"] == "E":
            stack.pop()[1].update(arguments)
        elif event["ph"] == "B":
            stack[-1][2].append((event["name"], arguments, []))
            stack.append(stack[-1][2][-1])
        else:
            stack[-1][2].append((event["name"], arguments))
    assert all(len(stack) == 1 for stack in stacks.values())
    return [stack[0][2] for stack in stacks.values()]


def outline(events):
    return " ".join(event[0] + (f"({outline(event[2])})" if len(event) > 2 else "")
                    for event in events)


@pytest.fixture
def trace(tmp_path):
    def traced(script, *options, command=None):
        result = dtracy("-q", "--timeline", tmp_path / "t.json", "-n", script, *options,
                        "-c", command or compile_c(KITCHEN, "-O0"))
        assert result.stderr == ""
        return result, threads_in(tmp_path / "t.json")
    return traced


def test_empty_clauses_give_nested_slices_with_typed_arguments(trace):
    calls = ", ".join(f"pid$target:a.out:{name}:{end}" for name in ("chop", "boil", "fry", "burn")
                      for end in ("entry", "return"))
    result, (main, helper) = trace(f"kitchen$target:::, {calls} {{}}")
    assert result.stdout.strip() == ""
    meal = "meal(chop(taste chop(taste chop(taste))) boil(taste))"
    assert outline(helper) == meal
    assert outline(main) == f"meal-done {meal} fry(burn())"
    _, arguments, (taste, _) = helper[0][2][0]
    assert (arguments["pieces"], arguments["return"]["retval"], taste[1]) == (3, 3, {"arg0": 3})
    assert "unfinished" not in main[2][1]
    assert main[2][2] == [("burn", {"is_hot": 1, "unfinished": True}, [])]


def test_a_firing_is_one_event_whatever_its_clauses_do(trace):
    result, (main, _) = trace(r"""
        kitchen$target:::taste /arg0 == 3/ { @ = count(); }
        kitchen$target:::taste /arg0 >= 2/ { printf("size %d\n", arg0); trace("!"); }
        kitchen$target:::taste /arg0 == 2/ { this->id = speculation(); }
        kitchen$target:::taste /arg0 == 2/ { speculate(this->id); trace("never"); }
        kitchen$target:::taste /arg0 == 2/ { discard(this->id); }""", "-x", "nspec=2")
    assert main == [("taste", {"arg0": n, "printf()": f"size {n}\n", "trace()": ["!"]})
                    for n in (3, 2)]
    assert result.stdout.count("size") == 4 and result.rows[-1] == ["2"]


def test_an_unreadable_argument_costs_only_the_arguments(trace):
    result, (main, _) = trace("""provider kitchen { probe meal__start, meal__done(string dish); };
                                 kitchen$target:::meal-* {} ERROR { trace("fault"); }""")
    assert main == [("meal-done", {"dish": "leftovers"}), ("meal", {"dish": "soup"}, [])]
    assert "fault" not in result.stdout


def test_an_unreadable_argument_leaves_later_firings_alone(trace):
    result, (main, _) = trace("""provider kitchen { probe taste(string pieces); };
        kitchen$target:::taste { @[*(char *)alloca(1)] = count(); }""")
    assert (len(main), result.rows, result.stderr) == (4, [["0", "8"]], "")


def test_entries_without_returns_are_instants(trace):
    _, (main, _) = trace("""pid$target:a.out:chop:entry, pid$target:a.out:boil:entry,
                            pid$target:a.out:boil:return {}""")
    assert outline(main) == "chop:entry chop:entry chop:entry boil()"


def test_system_calls(trace):
    _, [main] = trace("syscall::write:, syscall::exit_group: /pid == $target/ {}",
                      command="/bin/echo -n abc")
    assert outline(main) == "write() exit_group()"
    assert (main[0][1]["arg2"], main[0][1]["return"]) == (3, {"arg0": 3})


def test_methods_are_named_by_type(trace):
    classes = compile_java(TOP / "scripts/demo/Primes.java")
    _, [main] = trace("""method$target:::entry /args.method == "isPrime" && ++self->calls <= 3/
                         { self->is_in = 1; }
                         method$target::: /self->is_in/ {}
                         method$target:::return /args.method == "isPrime"/ /* ends it */
                         { self->is_in = 0; if (self->calls == 3) { self->is_over = 1; } }
                         method$target:::entry /self->is_over/ { exit(0); }""",
                      "--methods", "T:Primes", command=f"java -cp {classes} Primes")
    assert outline(main) == "Primes:isPrime() Primes:isPrime() Primes:isPrime(Primes:divides())"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_it_streams_and_is_whole_however_it_ends(tmp_path, ending):
    path = tmp_path / "t.json"
    target = start(compile_c("load.c"), 2, 5000, 1, "wait", ready="ready")
    tracer = start_dtracy("--timeline", path, "-n", "load$target:::event", "-p", target.pid)
    target.send()
    wait_until(lambda: path.read_bytes().count(b'"name":"event"') == 10000, "the events")
    tracer.signal(ending)
    tracer.wait(None)
    for events in threads_in(path):
        assert [arguments["arg1"] for _, arguments in events] == list(range(5000))
    assert '"name":"process_name","args":{"name":"load"}' in path.read_text()


def test_files_that_cannot_be_written(tmp_path):
    script = ("-qn", "BEGIN { exit(0); }")
    for flag in ("--timeline", "--flame"):
        assert "No such file" in dtracy(flag, tmp_path / "no/file", *script, status=1).stderr
        assert "No space left" in dtracy(flag, "/dev/full", *script, status=1).stderr


def test_a_wide_description_does_without_arguments(tmp_path):
    source = tmp_path / "many.c"
    source.write_text("".join(f"int f{n}(int a{n}) {{ return a{n}; }}\n" for n in range(101))
                      + "int main(void) { return f0(0) + f1(0); }")
    result = dtracy("--timeline", tmp_path / "t.json", "-c", compile_c(source, "-O0"),
                    "-qn", "pid$target:a.out:f[0-9]*:entry, pid$target:a.out:f1:entry {}")
    assert "match over 100 probes" in result.stderr
    assert threads_in(tmp_path / "t.json") == [[("f0:entry", {}), ("f1:entry", {"a1": 0})]]


def test_a_full_disk_stops_tracing():
    result = dtracy("--timeline", "/dev/full", "-qn", "tick-10ms {}", status=1)
    assert "No space left" in result.stderr
