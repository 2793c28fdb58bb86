"""Where output goes, and how much of it is held back."""
import os
import pty
import re

from harness import DTRACY, dtracy, run

NUMBERED = "".join(f'BEGIN {{ printf("%d\\n", n + {i}); }}\n' for i in range(300))
NUMBERED = "int n;\n" + NUMBERED


def test_default_lines():
    result = dtracy("-n", 'BEGIN { trace(-5); trace("text"); trace(6UL); exit(0); }')
    heading, line = result.stdout.split("\n")[:2]
    assert heading == "CPU     ID                    FUNCTION:NAME"
    assert line[3:] == f" {1:6} {':BEGIN':>32}  {-5:10}  {'text':33} {6:20}"


def test_times_are_local():
    script = 'BEGIN { t = 86400 * 1000000000L; printf("%Y|%T", t, t); exit(0); }'
    result = dtracy("-qn", script, env={**os.environ, "TZ": "EET-2"})
    assert result.stdout == "1970 Jan  2 02:00:00|Fri, 02 Jan 1970 02:00:00 EET\n"


def test_freopen_and_ftruncate(tmp_path):
    script = r"""BEGIN {
        printf("first\n");
        freopen("log.%d", 7); printf("cut\n"); ftruncate(); printf("kept\n"); system("echo child");
        freopen(""); printf("back\n");
        freopen("absent/log"); printf("still\n");
        exit(0);
    }"""
    result = dtracy("-wqn", script, cwd=tmp_path)
    assert result.stdout.split() == ["first", "back", "still"]
    assert (tmp_path / "log.7").read_text() == "kept\nchild\n"
    assert 'cannot freopen() "absent/log": No such file or directory' in result.stderr


def test_commands_start_with_plain_signals_and_priority():
    script = 'BEGIN { system("exec grep -E Sig[BI] /proc/self/status"); system("nice"); exit(0); }'
    blocked, ignored, priority = (int(row[-1], 16) for row in dtracy("-wqn", script).rows if row)
    standard_signals = (1 << 31) - 1
    assert (blocked, ignored & standard_signals, priority) == (0, 0, 0)


def test_ring_keeps_the_newest():
    result = dtracy("-q", "-xbufpolicy=ring", "-b4k", "-n", NUMBERED + "BEGIN { exit(0); }")
    numbers = [int(word) for word in result.stdout.split()]
    assert 50 < len(numbers) < 300
    assert numbers == list(range(300 - len(numbers), 300))


def test_fill_keeps_the_oldest_and_stops():
    result = dtracy("-q", "-xbufpolicy=fill", "-b4k", "-n", NUMBERED + 'END { printf("end"); }')
    *numbers, last = result.stdout.split()
    dropped = sum(int(count) for count in re.findall(r"(\d+) drop", result.stderr))
    assert numbers == [str(i) for i in range(300 - dropped)]
    assert 50 < len(numbers) < 300 and last == "end"


def test_a_terminal_gets_no_traced_control_sequence():
    script = r'BEGIN { printf("\033[1m%s%s", "\033[0m", strjoin(probename, "\033[2J")); exit(0); }'
    controller, terminal = pty.openpty()
    dtracy("-qn", script, "-o", os.ttyname(terminal))
    assert os.read(controller, 100).split() == [b"\033[1m\033[0mBEGIN\\033[2J"]
    os.close(controller)
    os.close(terminal)
    assert dtracy("-qn", script).stdout.split() == ["\033[1m\033[0mBEGIN\033[2J"]


def test_a_full_disk_ends_tracing():
    result = dtracy("-qn", 'tick-1ms { printf("line\\n"); }', "-o", "/dev/full", status=1)
    assert result.stderr.count("No space left on device") == 1


def test_a_closed_pipe_ends_tracing_quietly():
    result = run("sh", "-c", '"$0" -qn "$1" | head -n 1', DTRACY, 'tick-1ms { printf("line\\n"); }')
    assert (result.stdout, result.stderr) == ("line\n", "")
