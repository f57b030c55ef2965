"""YuNet-s in ONNX Runtime, timed as favourably as it can be."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from speed_pass.clock import Call
from speed_pass.inputs import Pixels

SMALLEST_FACE = 24


def yunet_session(folder: Path, threads: int = 1) -> Any:
    onnxruntime = import_module("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Or its idle threads would take a core from whatever is timed next.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(folder / "yunet_s_dynamic.onnx"), options)


def yunet_call(session: Any, image: Pixels, min_size: int) -> Call:
    """The network alone, on a tensor made beforehand and shrunk as far as a cascade's first level is."""
    height, width = (round(side * SMALLEST_FACE / min_size / 32) * 32 for side in image.shape[:2])
    shrunk = np.asarray(Image.fromarray(image).resize((width, height)).convert("RGB"))
    tensor = shrunk.transpose(2, 0, 1)[None].astype(np.float32, order="C")
    return partial(session.run, None, {session.get_inputs()[0].name: tensor})
