"""Tests that are examples in Markdown pages."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from .expect import expect_like
from .paths import PROBES_JAR, TOP
from .processes import dtracy, run

BLOCK = re.compile(r"^```(\w*) *(\S*)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", re.M)


@dataclass
class Example:
    line: int
    language: str
    text: str
    output: str
    files: dict[str, str]

    def check(self) -> None:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "scripts").symlink_to(TOP / "scripts")
            for file, text in self.files.items():
                (folder / file).write_text(text)
                (folder / file).chmod(0o755)
            if self.language == "d":
                (folder / "example.d").write_text(self.text)
                expect_like(self.output, dtracy("-qs", "example.d", cwd=folder).stdout)
                return
            commands = COMMAND.findall(self.text)
            assert commands, "a console block needs a line that starts with `$ `"
            for command, output in commands:
                command = command.replace("\n> ", "\n").removeprefix("sudo ")
                result = run("sh", "-c", f"exec 2>&1\n{command}", status=None, cwd=folder,
                             env={"PKG_CONFIG_PATH": str(PROBES_JAR.parent)})
                assert "Sanitizer" not in result.stdout, result.stdout
                expect_like(output, result.stdout)
                assert result.status == 0 or output.strip(), f"status {result.status}: {command}"


def examples_in(page: Path) -> Iterator[Example]:
    text = page.read_text()
    blocks = list(BLOCK.finditer(text))
    files: dict[str, str] = {}
    for block, following in zip(blocks, [*blocks[1:], None]):
        language, file, body = block.groups()
        line = text.count("\n", 0, block.start()) + 1
        if file:
            files = {**files, file: body}
        if language == "console":
            yield Example(line, language, body, "", files)
        elif language == "d" and following and following[1] == "output":
            yield Example(line, language, body, following[3], files)
