import numpy as np
from numpy.typing import NDArray

__version__: str

class ModelError(ValueError): ...

def instruction_set() -> str: ...

MAX_XML_BYTES: int

class XmlClassifier:
    def __new__(cls, xml: bytes) -> XmlClassifier: ...
    def __getnewargs__(self) -> tuple[bytes]: ...
    @property
    def window(self) -> tuple[int, int]: ...
    @property
    def stage_count(self) -> int: ...
    def detect(
        self,
        image: NDArray[np.uint8],
        scale_factor: float,
        min_neighbors: int,
        min_size: tuple[int, int],
        max_size: tuple[int, int],
        threads: int,
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]: ...

def group_rectangles(
    boxes: NDArray[np.int32], threshold: int, eps: float
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]: ...
def integral_image(image: NDArray[np.uint8], kind: str) -> NDArray[np.uint32]: ...
