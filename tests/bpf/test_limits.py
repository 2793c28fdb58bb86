"""Large scripts work with no tuning, and those that cannot get a message about the script."""

import pytest

from harness import compile_c, dtracy


def trace_load(script, threads, events, keys, *options):
    return dtracy(
        "-q",
        *options,
        "-s",
        "-",
        "-c",
        f"{compile_c('load.c')} {threads} {events} {keys}",
        stdin=script,
    )


def test_200_clauses_on_one_probe():
    script = "".join(
        f"""load$target:::event /arg1 % 200 == {i}/ {{
                            self->seen[{i}]++; this->text = strjoin(copyinstr(arg3), "/{i}");
                            @[this->text] = sum(self->seen[{i}]); }}"""
        for i in range(200)
    )
    rows = trace_load(script, 2, 600, 1).rows
    assert dict(rows) == {f"key-0/{i}": "12" for i in range(200)}


@pytest.mark.parametrize("strsize", ["256", "8k", "32k"])
def test_20_string_operations_in_one_clause(strsize):
    operations = [
        'strjoin(this->s, "/x.y")',
        "toupper(this->s)",
        "substr(this->s, 1)",
        "basename(this->s)",
        'strstr(this->s, ".")',
        "strchr(this->s, 'Y')",
        "tolower(this->s)",
        'strjoin("a//b/../", this->s)',
        "cleanpath(this->s)",
        "dirname(this->s)",
    ] * 2
    body = "".join(
        f"this->s = {operation}; this->all = strjoin(this->all, this->s);"
        for operation in operations
    )
    script = f"""this string all; load$target:::event
                 {{ this->s = copyinstr(arg3); {body} @[this->all] = count(); }}"""
    tail = "X.Y.YYya//b/../ya/ya"
    assert trace_load(script, 2, 50, 1, "-x", f"strsize={strsize}").rows == [
        [f"key-0/x.yKEY-0/X.YEY-0/X.Y{tail}a/x.yA/X.Y/X.Y{tail}", "100"]
    ]


def test_long_strings_in_every_kind_of_variable():
    script = """BEGIN { s = "0123456789"; s = strjoin(s, s); s = strjoin(s, s); s = strjoin(s, s);
                        s = strjoin(s, s); s = strjoin(s, s); s = strjoin(s, s); s = strjoin(s, s);
                        s = strjoin(s, s); s = strjoin(s, s); }
                load$target:::event { self->a = strjoin(s, copyinstr(arg3)); self->b = self->a;
                    by_text[self->b] = self->a; seen[self->a]++; @[self->b, s] = count(); }
                END { this->key = strjoin(s, "key-1"); trunc(@, 1);
                      printf("%d %d %d\\n", strlen(by_text[this->key]), seen[this->key],
                             seen[s]); }"""
    rows = trace_load(script, 4, 101, 3, "-x", "strsize=8k").rows
    assert rows == [["5125", "135", "0"], ["0123456789" * 512 + "key-1", "0123456789" * 512, "135"]]


@pytest.mark.parametrize("strsize", ["256", "8k"])
def test_many_new_strings_in_one_interrupt(strsize):
    stores = "".join(f'texts[{i}] = "{i}"; self->text{i} = "a";' for i in range(40))
    script = f"""profile-997 /pid == $target && !done++/ {{ {stores} texts[38] = NULL;
        printf("%s %d %s %s\\n", texts[0], texts[38] == NULL, texts[39], self->text39); exit(0); }}
        int done;"""
    result = trace_load(script, 1, 10**9, 1, "-x", f"strsize={strsize}")
    assert (result.rows, result.stderr) == ([["0", "1", "39", "a"]], "")


def test_100000_keys():
    script = """load$target:::event { @numbers[arg2] = count(); @texts[copyinstr(arg3)] = sum(arg2);
                                      seen[arg2]++; @repeats[seen[arg2]] = count(); }"""
    result = trace_load(script, 1, 200_000, 100_000)
    assert result.stderr == ""
    assert dict(result.rows[:200_000]) == {
        **{str(key): "2" for key in range(100_000)},
        **{f"key-{key}": str(2 * key) for key in range(100_000)},
    }
    assert result.rows[200_000:] == [["1", "100000"], ["2", "100000"]]


def test_thousands_of_clauses():
    script = "".join(f"BEGIN {{ total += {i}; }}\n" for i in range(5000))
    result = dtracy("-qs", "-", stdin=script + "BEGIN { trace(total); exit(0); }")
    assert result.stdout.strip() == str(sum(range(5000)))


def test_a_clause_that_is_too_long_is_named(tmp_path):
    script = tmp_path / "long.d"
    script.write_text(
        "\n\nBEGIN /pid/ {" + 'printf("%s", strjoin(execname, probename));' * 4000 + "}"
    )
    assert f"{script}, line 3: this clause is too long" in dtracy("-s", script, status=1).stderr


def test_a_script_that_needs_too_much_memory_is_refused():
    result = dtracy(
        "-x",
        "scratchsize=16m",
        "-n",
        "syscall::getppid:entry /pid == 0/ { alloca(arg0); }"
        + "".join(f"this char big{i}[1000000];" for i in range(20)),
        status=1,
    )
    assert "lower strsize or scratchsize" in result.stderr


def test_a_clause_of_its_own_for_each_of_100_functions(tmp_path):
    """Their programs are merged, and each site must still run just its own clauses, in order."""
    source = tmp_path / "many.c"
    functions = "".join(
        f"__attribute__((noipa)) int f{i}(int a) {{ return a; }}\n" for i in range(100)
    )
    source.write_text(
        functions + f"int main() {{ {''.join(f'f{i}({2 * i});' for i in range(100))} }}"
    )
    script = "pid$target:a.out:f?:entry, pid$target:a.out:f??:entry { this->n = arg0; }" + "".join(
        f'pid$target:a.out:f{i}:entry {{ printf("{i} %s %d\\n", probefunc, this->n); }}'
        for i in range(100)
    )
    rows = dtracy("-qn", script, "-c", compile_c(source)).rows
    assert rows == [[str(i), f"f{i}", str(2 * i)] for i in range(100)]
