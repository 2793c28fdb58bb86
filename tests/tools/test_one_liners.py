"""Each clause of doc/one-liners.md gathers something. One run serves a whole section."""

import json
import re
import shlex
import tempfile

import pytest

from harness import TOP, compile_c, dtracy
from harness.postgres import single_user
from tools.workloads import HERE, work

SECTIONS = dict(re.findall(r"^## (.*)\n(?s:.*?)```sh\n((?s:.*?))```",
                           (TOP / "doc/one-liners.md").read_text(), re.M))


def check(section, command, **more):
    examples = [shlex.split(text, comments=True) for text in SECTIONS[section].split("\n\n")]
    arguments = []
    for number, (_sudo, _dtracy, *flags, clauses) in enumerate(examples):
        clauses = clauses.replace("@", f"@a{number}").replace("self->", f"self->a{number}_")
        arguments += [*(flags[2:] if flags[0] == "-c" else flags),
                      clauses.replace("app.py", "work.py")]
    with tempfile.NamedTemporaryFile("r") as output:
        dtracy("-q", "--json", "-o", output.name, "-c", command, *arguments, **more)
        seen = {line.get("name", line["type"]) for line in map(json.loads, output)}
    assert seen == {f"a{number}" for number in range(len(examples))}


@pytest.mark.parametrize("section", [name for name in SECTIONS if name != "PostgreSQL"])
def test_a_section(section):
    is_native = section in ("Any program", "C, C++, Rust and Go")
    check(section, compile_c(HERE / "native.c", "-O0") if is_native else work(section.lower()))


def test_postgresql(cluster):
    check("PostgreSQL", single_user(cluster),
          stdin="select relname from pg_class order by relpages;\n", cwd=cluster)
