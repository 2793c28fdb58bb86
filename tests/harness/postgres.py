"""A new PostgreSQL cluster for a test."""

import shutil
import tempfile
from pathlib import Path
from typing import Iterator

import pytest

from .processes import run

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/postgresql is missing"))
AS_POSTGRES = "setpriv --reuid=postgres --regid=postgres --clear-groups --pdeathsig=QUIT"


@pytest.fixture
def cluster() -> Iterator[Path]:
    """Its data folder. That of `tmp_path` is closed to other users."""
    with tempfile.TemporaryDirectory() as name:
        shutil.chown(name, "postgres")
        run(*AS_POSTGRES.split(), POSTGRES / "initdb", "--no-sync", "--no-locale", name,
            cwd=Path(name))
        yield Path(name)


def single_user(data: Path, options: str = "") -> str:
    """A command that runs the queries on its input."""
    return f"{AS_POSTGRES} {POSTGRES}/postgres --single -F {options} -D {data} postgres"
