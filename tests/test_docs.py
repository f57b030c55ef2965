"""The examples in README.md and docs/ run.

Each page runs from top to bottom in a folder of stand-in files. Every `python` block runs, in one namespace
for the page. Of a shell block (`sh`, `bash`, `console` or unlabelled), each `boostcascade` command runs;
others, such as installs and benchmarks, do not, but a script that they name must exist.
"""

import itertools
import re
import shlex
import shutil
from pathlib import Path

import pytest
import stand_ins
from boostcascade.depth.options import DepthOptions
from boostcascade.training.options import Options
from boostcascade.video import Camera
from portraits import run

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```(\w*).*\n((?s:.*?))^```", re.MULTILINE)
SHELLS = ("sh", "bash", "console", "")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text(encoding="utf-8"))
]
BRIEF = {"rounds": 16, "positives": 400, "negatives": 400, "search_samples": 256, "candidates": 60}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The stand-ins' folder. While it is in use, training is brief and a camera gives three frames."""
    folder = tmp_path_factory.mktemp("stand-ins")
    with pytest.MonkeyPatch.context() as patch:
        for methods in (Options.METHODS, DepthOptions.METHODS):
            for name, preset in methods.items():
                patch.setitem(methods, name, preset | BRIEF)
        patch.setattr(Camera, "address", lambda _: ("color=size=64x48:duration=0.1", "lavfi", {}))
        patch.chdir(folder)
        stand_ins.write_files()
        yield folder


def commands(language, block):
    """The words of each command, with pipes and lists taken apart."""
    for line in block.replace("\\\n", " ").splitlines():
        if language != "console" or line.startswith("$ "):
            words = shlex.split(line.removeprefix("$ "), comments=True)
            parts = itertools.groupby(words, {"|", "&&", ">", ">>"}.__contains__)
            yield from (list(part) for is_operator, part in parts if not is_operator)


def run_command(words):
    if words[:3] == ["python", "-m", "boostcascade"]:
        words = words[2:]
    if words[0] == "boostcascade":
        outcome = run(*words[1:])
        assert outcome.exit_code == 0, f"{shlex.join(words)}\n{outcome.stderr}"
    for word in words:
        if re.fullmatch(r"(benchmarks|recipes|scripts)/\w+\.py", word):
            assert (ROOT / word).is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, files, tmp_path, monkeypatch, request):
    text = page.read_text(encoding="utf-8")
    # What a page writes itself must not be there already.
    shutil.copytree(files, tmp_path / "page", ignore=lambda *_: re.findall(r" -o (\S+)", text))
    monkeypatch.chdir(tmp_path / "page")
    if page.name == "depth.md":
        shutil.rmtree("test")
        shutil.copytree("labelled", "test")
    namespace = stand_ins.values()
    if "scheduler_address" in text:
        namespace["scheduler_address"] = request.getfixturevalue("client").scheduler.address
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            # With the page's own line numbers in a traceback.
            exec(compile("\n" * text.count("\n", 0, block.start(2)) + code, page, "exec"), namespace)
        elif language in SHELLS:
            for words in commands(language, code):
                run_command(words)
