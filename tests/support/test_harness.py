"""The harness must fail what is wrong, or no other test means anything."""

import pytest

from harness import run
from harness.examples import examples_in
from harness.expect import expect_exactly, expect_like


@pytest.mark.parametrize("expect, expected, right, wrong", [
    (expect_exactly, "a  b\n", "\na  b \n\n", "a b\n"),
    (expect_exactly, "", "\n", "a"),
    (expect_like, "a b", "  a   b\n\n", "a b\nc"),
    (expect_like, "pid ... ended", "pid 12 ended", "pid 12\nended"),
    (expect_like, "a\n...\nz", "a\nb\nc\nz", "a\nb\nc"),
    (expect_like, "", "\n", "a"),
])
def test_output_is_compared(expect, expected, right, wrong):
    expect(expected, right)
    with pytest.raises(AssertionError):
        expect(expected, wrong)


@pytest.mark.parametrize("command", [
    "exit 3", "echo '==1==ERROR: LeakSanitizer: detected memory leaks' >&2", "sleep 60"])
def test_a_bad_end_fails(command):
    with pytest.raises(AssertionError):
        run("sh", "-c", command, timeout=0.3)


def test_examples_get_the_files_of_their_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```text note\nhello\n```\n```sh\nfalse\n```\n"
                    "```console\n$ cat \\\n> note\nhello\n```\n"
                    "```console\n$ cat note\nbye\n```\n")
    right, wrong = examples_in(page)
    right.check()
    with pytest.raises(AssertionError):
        wrong.check()
