"""Check a wheel's contents, install it into a new environment and run the demo there."""

import argparse
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path, PurePosixPath

MAX_BYTES = 10_000_000
# The files that no import would miss.
DATA = {"py.typed", "_native.pyi", "astronaut.jpg", "CREDIT.txt", "face-parts.npz", "LICENSE-MODELS"}
EYE = (205, 100)
"""A point on the face in the demo's photo."""


def check_contents(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = {PurePosixPath(name).name for name in archive.namelist()}
    if missing := DATA - names:
        sys.exit(f"{wheel} lacks {', '.join(sorted(missing))}")
    if wheel.stat().st_size > MAX_BYTES:
        sys.exit(f"{wheel} has more than {MAX_BYTES:,} bytes")


def check_demo(wheel: Path, beside: list[str]) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as folder:

        def run(*command: str | Path) -> str:
            return subprocess.check_output(command, cwd=folder, env=environment, text=True)

        programs = Path(folder, "venv", "Scripts" if os.name == "nt" else "bin")
        run(sys.executable, "-m", "venv", "venv")
        run(programs / "python", "-m", "pip", "install", "--no-compile", wheel.resolve(), *beside)
        table = run(programs / "boostcascade", "demo")
        print(table, end="")
        x, y, width, height = map(int, table.splitlines()[1].split()[1:5])
        if not (x < EYE[0] < x + width and y < EYE[1] < y + height):
            sys.exit("the demo's box is not on the face")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("beside", nargs="*", help="more to install, such as numpy==1.26.4")
    arguments = parser.parse_args()
    check_contents(arguments.wheel)
    check_demo(arguments.wheel, arguments.beside)


if __name__ == "__main__":
    main()
