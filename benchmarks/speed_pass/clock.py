"""How a call is timed, in Python and in Rust."""

from __future__ import annotations

import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

Call = Callable[[], object]
RustJob = Sequence[object]
"""The words that `examples/timing.rs` takes. An array stands for a file of its bytes."""

_SECONDS_EACH = 0.08


def seconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def calls_for(one_call: float) -> int:
    return 1 if one_call > _SECONDS_EACH else max(3, round(_SECONDS_EACH / one_call))


def median_seconds(call: Call) -> float:
    call()  # The first call also allocates, which can take many times as long as the work.
    if (one_call := seconds(call)) > _SECONDS_EACH:
        return one_call
    return statistics.median(seconds(call) for _ in range(calls_for(one_call)))


@contextmanager
def rust_clock(work: Path) -> Iterator[Callable[[RustJob, int], float]]:
    """Builds and starts the example, and gives a function from a job and a number of calls to seconds."""
    example = ["--quiet", "--release", "--features", "bundled", "--example", "timing"]
    root, pipe = Path(__file__).resolve().parents[2], subprocess.PIPE
    # Apart from the run, so that the compiler is gone before anything is timed.
    subprocess.run(["cargo", "build", *example], cwd=root, check=True)

    def as_word(value: object) -> object:
        if not isinstance(value, np.ndarray):
            return value
        (work / "array").write_bytes(value.tobytes())
        return work / "array"

    with subprocess.Popen(["cargo", "run", *example], cwd=root, stdin=pipe, stdout=pipe, text=True) as rust:

        def ask(job: RustJob, calls: int) -> float:
            assert rust.stdin and rust.stdout
            print(calls, *map(as_word, job), sep="\t", file=rust.stdin, flush=True)
            return float(rust.stdout.readline())

        ask(["load", "face-fast"], 1)  # Waits for cargo to hand over.
        yield ask
