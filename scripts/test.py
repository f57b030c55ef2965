"""Set up `.venv`, build the package into it and run every test. Arguments go to pytest.

Needs only Rust and Python 3.11 or later.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*command: str | Path) -> None:
    """Run one step, and end with its status if it fails."""
    print("+", *command, flush=True)
    if status := subprocess.run(command, cwd=ROOT, check=False).returncode:
        sys.exit(status)


def main() -> None:
    if not shutil.which("cargo"):
        sys.exit("cargo is not on the PATH: install Rust first")
    if not PYTHON.exists():
        run(sys.executable, "-m", "venv", VENV)
    run(PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test]")
    # The crate must also build without the bundled models.
    run("cargo", "check", "--all-targets")
    run("cargo", "test", "--features", "bundled")
    run(PYTHON, "-m", "pytest", *sys.argv[1:])


if __name__ == "__main__":
    main()
