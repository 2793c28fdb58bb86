"""Where the sources and the build under test are."""

import os
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", TOP / "build")).resolve()
DTRACY = BUILD / "dtracy"
FIXTURES = TOP / "tests" / "fixtures"
