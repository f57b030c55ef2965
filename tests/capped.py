"""A child Python with little memory, processor time or disk, in which a runaway fails and harms nothing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits and signals")

COMMAND_LINE = "from boostcascade.cli import main; main()"

# Each thread reserves address space, so the cap would otherwise depend on the number of cores. A process that
# was started in the background ignores SIGINT.
_PREAMBLE = """
import os, resource, signal, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
signal.signal(signal.SIGINT, signal.default_int_handler)
"""


def run_capped(program, arguments=""):
    """The program may import from the tests' folder."""
    search_path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    return subprocess.run(
        [sys.executable, "-B", "-c", _PREAMBLE + program, *arguments.split()],
        env=os.environ | {"PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
