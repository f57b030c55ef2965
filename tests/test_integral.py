import numpy as np
import pytest
from boostcascade import integral

IMAGE = np.random.default_rng(0).integers(0, 256, (37, 53), np.uint8)


@pytest.mark.parametrize("image", [IMAGE, IMAGE[::2, ::-3], IMAGE.T, IMAGE[:0], IMAGE[:1, :1]])
def test_upright_and_squared_are_cumulative_sums(image: np.ndarray) -> None:
    for table, power in ((integral.upright, 1), (integral.squared, 2)):
        expected = np.pad((image.astype(np.uint32) ** power).cumsum(0).cumsum(1), ((1, 0), (1, 0)))
        np.testing.assert_array_equal(table(image), expected.astype(np.uint32), strict=True)


def test_tilted_sums_a_triangle() -> None:
    rows, columns = np.indices(IMAGE.shape)
    for (y, x), entry in np.ndenumerate(integral.tilted(IMAGE)):
        assert entry == IMAGE[abs(columns - (x - 1)) < y - rows].sum()


def test_tables_equal_opencvs() -> None:
    cv2 = pytest.importorskip("cv2", reason="OpenCV is not installed")
    ours = integral.upright(IMAGE), integral.squared(IMAGE), integral.tilted(IMAGE)
    np.testing.assert_array_equal(ours, cv2.integral3(IMAGE))


def test_entries_wrap() -> None:
    assert integral.squared(np.full((300, 300), 255, np.uint8))[-1, -1] == 300**2 * 255**2 % 2**32


def test_other_images_are_refused() -> None:
    with pytest.raises(TypeError, match="uint8, not float64"):
        integral.upright(IMAGE / 255)
    with pytest.raises(ValueError, match="grey"):
        integral.upright(np.dstack([IMAGE] * 3))
    with pytest.raises(ValueError, match="shape"):
        integral.upright(IMAGE[0])
