"""
One program in each runtime. descend(3) runs twice, on two threads where there are any, and naps
20 ms at each level. Then, three times, refuse() naps and throws, and look() makes a system call.
"""

import re
from pathlib import Path

from harness import compile_csharp, compile_java, dtracy

HERE = Path(__file__).parent / "fixtures"
RUNTIMES = ["java", "ruby", "python", "php", "mono"]
NAP = 20000


def work(runtime: str) -> str:
    if runtime == "java":
        return f"java -XX:+UseG1GC -cp {compile_java(HERE / 'Work.java')} Work"
    if runtime == "mono":
        return f"mono {compile_csharp(HERE / 'Work.cs')}"
    return {"ruby": f"ruby --disable-gems {HERE}/work.rb", "python": f"python3 -S {HERE}/work.py",
            "php": f"php -n {HERE}/work.php"}[runtime]


def method(runtime: str, name: str) -> str:
    return f"{'work.py' if runtime == 'python' else 'Work'}:{name}"


def tool(name: str, command: object, *more: object) -> str:
    result = dtracy("--tool", name, "-c", command, *more)
    assert not result.stderr
    return result.stdout


def table(text: str) -> dict[str, list[int]]:
    """The numbers that begin each row, by the words that follow them."""
    rows = re.findall(r"^((?: +\d+)+)  (\S.*?) *$", text, re.M)
    return {" ".join(name.split()): list(map(int, numbers.split())) for numbers, name in rows}


def stacks(text: str, frame: str) -> list[list[int]]:
    """The numbers above each stack that has the frame."""
    blocks = [block.strip().split("\n") for block in text.split("\n\n")]
    return [[int(word) for word in block[0].split() if word.isdigit()]
            for block in blocks if frame in map(str.strip, block[1:])]
