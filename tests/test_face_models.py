from importlib.resources import files

import boostcascade as bc
import numpy as np
import pytest
from boostcascade import cv
from boostcascade.evaluation.matching import overlaps
from PIL import Image

FACE = [178, 72, 95, 95]
# Read off the photo: the pupils, the tip of the nose and the corners of the mouth.
LANDMARKS = np.array([[204, 101], [247, 104], [225, 127], [202, 140], [245, 142]])


@pytest.fixture(scope="module")
def photo():
    return Image.fromarray(bc.load_image(str(files("boostcascade") / "demo" / "astronaut.jpg")))


@pytest.mark.parametrize("name", ["face", "face-fast", "face-haar", "face-lbp"])
def test_each_model_finds_the_one_face(photo, name):
    detector = bc.Detector.load(name)
    found = detector.detect(photo)
    assert len(found) == 1 and overlaps(found.xywh, FACE) > 0.6
    assert detector.card["held_out"]["objects"] > 1000


@pytest.mark.parametrize("name", ["face-haar", "face-lbp"])
def test_classic_models_load_by_name_and_agree_with_opencv(photo, name, tmp_path):
    grey = np.asarray(photo.convert("L"))
    boxes, votes = cv.CascadeClassifier(name).detectMultiScale2(grey)
    assert overlaps(boxes[votes.argmax()], FACE) > 0.6
    bc.Detector.load(name).export(tmp_path / "face.xml")
    theirs = pytest.importorskip("cv2").CascadeClassifier(str(tmp_path / "face.xml")).detectMultiScale(grey)
    assert sorted(theirs.tolist()) == sorted(boxes.tolist())


def test_a_granular_model_is_no_cascade_classifier():
    with pytest.raises(bc.ModelError, match="only Haar and LBP"):
        cv.CascadeClassifier("face")


@pytest.mark.parametrize("mirror", [False, True])
def test_landmarks_lie_on_the_face_from_the_left(photo, mirror):
    image = photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirror else photo
    expected = ([photo.width, 0] + LANDMARKS * [-1, 1])[[1, 0, 2, 4, 3]] if mirror else LANDMARKS
    assert np.abs(bc.Detector.load("face").detect(image).landmarks[0] - expected).max() < 9


@pytest.mark.parametrize("roll", [35, 100, 190, 275])
def test_a_rolled_face_has_its_angle_and_gives_an_upright_crop(photo, roll):
    detector, head = bc.Detector.load("face"), photo.crop((105, 0, 345, 240))
    upright, turned = detector.detect(head)[0], head.rotate(roll, Image.Resampling.BICUBIC)
    found = detector.detect(turned, angles=range(0, 360, 30))
    assert len(found) == 1
    assert abs((found.angles[0] - upright.angles[0] - roll + 180) % 360 - 180) < 10
    crops = np.concatenate([upright.crops(head, 32), found.crops(turned, 32)])
    assert crops.shape == (2, 32, 32, 3) and np.corrcoef(crops.reshape(2, -1))[0, 1] > 0.8


def test_crops_put_the_eyes_in_their_places():
    image = np.zeros((200, 200), np.uint8)
    landmarks = np.array([[[80, 120], [80, 80], [100, 100], [118.5, 115], [118.5, 85]]], np.float32)
    image[118:122, 78:82] = 255
    found = bc.Detections(np.zeros((1, 4), np.float32), np.ones(1), np.zeros(1), landmarks)
    rows, columns = np.nonzero(found.crops(image, 100)[0] > 128)
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((30, 34.7), abs=0.8)


def test_crops_without_landmarks_are_the_boxes():
    image = np.arange(48, dtype=np.uint8).reshape(6, 8)
    found = bc.Detections(np.array([[2, 1, 4, 3]], np.float32), np.ones(1), np.zeros(1))
    assert found.crops(image, (4, 3)).tolist() == [image[1:4, 2:6].tolist()]
    assert found[:0].crops(image, 5).shape == (0, 5, 5)


@pytest.mark.parametrize(
    ("name", "least"), [("face", 0.9), ("face-fast", 0.9), ("face-haar", 0.8), ("face-lbp", 0.7)]
)
def test_recall_on_real_photos(shared, name, least):
    result = bc.evaluate(bc.Detector.load(name), shared / "data" / "cmu_mit", min_iou=0.3, min_size=18)
    assert result.recall_at(20) >= least
