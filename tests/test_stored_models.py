"""Files of each released format version must open for ever. Add files here; never change one."""

from pathlib import Path

import boostcascade as bc
import pytest
from depth_figures import FOCAL, scene
from scenes import score

STORED = Path(__file__).parent / "data"


@pytest.mark.parametrize("kind", ["granular", "haar", "lbp", "mct", "refined", "xml"])
def test_version_1_opens_whole_and_finds_its_signs(kind, tmp_path):
    path = STORED / f"version-1-{kind}.bcm"
    detector = bc.Detector.load(path)
    detector.save(tmp_path / "again.bcm")
    assert (tmp_path / "again.bcm").read_bytes() == path.read_bytes()
    assert score(lambda pixels: detector.detect(pixels, threshold=0).xywh[:2])[0] >= 0.9


# The first has a second look. The other has a size polynomial, and so needs no focal length.
@pytest.mark.parametrize(("kind", "focal_px"), [("depth", FOCAL), ("depth-mct", None)])
def test_version_1_opens_whole_and_finds_its_head(kind, focal_px, tmp_path):
    path = STORED / f"version-1-{kind}.bcm"
    detector = bc.DepthDetector.load(path)
    detector.save(tmp_path / "again.bcm")
    assert (tmp_path / "again.bcm").read_bytes() == path.read_bytes()
    found = detector.detect(scene([(100, 80, 2000)]), focal_px=focal_px, threshold=0)
    assert found.xywh[0] == pytest.approx([85.5, 65.5, 29, 29], abs=4)
