"""Where the sources and the build under test are."""

import os
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", TOP / "build")).resolve()
DTRACY = BUILD / "dtracy"
FIXTURES = TOP / "tests" / "fixtures"

PROBES_JAR = BUILD / "libexec/probes/dtracy-probes.jar"
# The flags that link a program with the library of run-time probes.
PROBES_LIBRARY = (f"-L{PROBES_JAR.parent}", f"-Wl,-rpath,{PROBES_JAR.parent}", "-ldtracy-probes")
