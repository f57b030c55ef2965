"""Time every feature through Rust, Python and the command line, beside its peer.

    python benchmarks/speed.py DATA YUNET [--only PATTERN]

DATA holds `fddb/`, `people/`, `backgrounds/`, `orl/` and `depth/`; YUNET holds `yunet_s_dynamic.onnx`. Needs
cargo, a POSIX system, onnxruntime, opencv-contrib-python-headless<5 and OpenCV's stock LBP cascades. Prints
Markdown tables; a run of every row and column also writes them into docs/benchmarks.md.
"""

from __future__ import annotations

import argparse
import os
import platform
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path

import boostcascade as bc
from speed_pass import calls, commands
from speed_pass.clock import RustJob, calls_for, median_seconds, rust_clock
from speed_pass.rows import Folders, Row

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"
START, END = "<!-- speed.py: start -->", "<!-- speed.py: end -->"
TABLES = {
    "Face models": calls.faces,
    "Haar and LBP cascades": calls.cascades,
    "Grouping and integral images": calls.parts,
    "Depth and recognition": calls.depth_and_recognition,
    "Loading a model": calls.loading,
    "Commands": commands.commands,
}
RustClock = Callable[[RustJob, int], float]


def machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    cv2, onnxruntime = (import_module(name).__version__ for name in ("cv2", "onnxruntime"))
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, {bc.instruction_set()}; "
        f"Python {platform.python_version()}, OpenCV {cv2}, ONNX Runtime {onnxruntime}."
    )


def shown(seconds: float | None) -> str:
    """Three figures, in a unit that suits them."""
    if seconds is None:
        return ""
    units = (("µs", seconds * 1e6), ("ms", seconds * 1e3))
    return next((f"{value:.3g} {unit}" for unit, value in units if value < 999.5), f"{seconds:.3g} s")


def table(title: str, rows: Iterable[Row], rust: RustClock | None) -> Iterator[str]:
    ours = ["start to exit"] if title == "Commands" else ["Rust", "Python"]
    heading = ["feature", "input", *ours, "peer", "its time", "ratio"]
    yield f"\n### {title}\n\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|"
    for row in rows:
        timed = row.prepare()
        own = median_seconds(timed.ours)
        peer = median_seconds(timed.peer) if timed.peer else None
        times = [rust(timed.rust, calls_for(own)) if rust and timed.rust else None, own][-len(ours) :]
        ratio = "" if peer is None else f"{peer / own:.1f}" if peer >= own else f"**{peer / own:.2f}**"
        yield f"| {' | '.join([row.feature, row.input, *map(shown, times), row.peer, shown(peer), ratio])} |"


def report(folders: Folders, pattern: str, rust: RustClock | None) -> Iterator[str]:
    yield machine()
    for title, rows in TABLES.items():
        picked = [row for row in rows(folders) if re.search(pattern, f"{title}: {row.feature}: {row.input}")]
        if picked:
            yield from table(title, picked, rust)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("yunet", type=Path)
    parser.add_argument("--only", default="", metavar="PATTERN", help='sought in "table: feature: input"')
    parser.add_argument("--no-rust", action="store_true", help="leave out the Rust column, and its build")
    arguments = parser.parse_args()
    before, rest = PAGE.read_text(encoding="utf-8").split(START)
    _, after = rest.split(END)
    lines = []
    with (
        tempfile.TemporaryDirectory() as work,
        nullcontext() if arguments.no_rust else rust_clock(Path(work)) as rust,
    ):
        for line in report(Folders(arguments.data, arguments.yunet, Path(work)), arguments.only, rust):
            print(line, flush=True)
            lines.append(line)
    if len(lines) == 1:
        parser.error(f"no row matches {arguments.only!r}")
    if not (arguments.only or arguments.no_rust):
        PAGE.write_text("\n".join([before + START, *lines, "", END + after]), encoding="utf-8")


if __name__ == "__main__":
    main()
