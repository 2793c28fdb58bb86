"""Tracing of all processes, without holding those of other tests."""

from .paths import DTRACY
from .processes import Argument, Result, run

CONTAINER = ["unshare", "--pid", "--mount", "--fork", "--mount-proc", "--kill-child"]

SESSION = r"""
dtracy=$1 script=$2
shift 2
exec 3<&0
"$dtracy" -qZn 'BEGIN { printf("%d\n", $pid); }' -n "$script" |
    { read -r pid && "$@" <&3 >/dev/null && kill "$pid" && cat; }
"""


def trace_apart(script: str, *command: Argument, stdin: str = "") -> Result:
    """Starts dtracy with no target, and then the command, in a pid namespace of their own."""
    return run(*CONTAINER, "sh", "-c", SESSION, "sh", DTRACY, script, *command, stdin=stdin)
