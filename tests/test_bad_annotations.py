"""Annotation files that once raised something other than DatasetError, or took minutes."""

import pytest
from boostcascade.datasets import DatasetError, read_dataset
from PIL import Image


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("data.yaml", f"train: {'a' * 300}.txt", "found no images"),
        ("data.yaml", r'train: "\UFFFFFFFF"', "not valid YAML"),
        ("data.yaml", r'train: "\U00FFFFFF"', "not valid YAML"),
        ("coco.json", f'{{"images": [{"1" * 5000}], "annotations": []}}', "too many digits"),
        ("boxes.csv", "(" * 99_000, "expected a header"),
        ("boxes.csv", f"image,{'x,' * 45_000}y,w,h", "more than one column means 'x'"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_it_is_refused_by_name(tmp_path, name, text, reason):
    Image.new("L", (40, 30)).save(tmp_path / "a.png")
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(DatasetError, match=f"{name}.*{reason}"):
        read_dataset(tmp_path / name)
