"""Files that a model names."""

from __future__ import annotations

import base64
import binascii
import math
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morpheus_ray.engine import limits
from morpheus_ray.morpheusml.model import Element, Model


def find(model: Model, element: Element, name: str) -> Path:
    """Beside the model, by the path as written or by its last part alone; `:/examples/` is Morpheus's own folder."""
    written = element.string(name).replace("\\", "/")
    candidates = [model.folder / written.removeprefix(":/"), model.folder / PurePosixPath(written).name]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    tried = " and ".join(map(str, dict.fromkeys(candidates)))
    raise element.error(f"there is no file '{element.string(name)}'; tried {tried}")


def read_tiff(model: Model, element: Element, name: str) -> NDArray[Any]:
    """Shaped `[page, row, column]`. Colours are summed."""
    from PIL import Image, ImageSequence

    path = find(model, element, name)
    try:
        with Image.open(path) as image:
            if math.prod(image.size) * getattr(image, "n_frames", 1) > limits.MOST_SITES:
                raise ValueError(f"it has more than {limits.MOST_SITES:,} pixels")
            stack = np.stack([np.asarray(page) for page in ImageSequence.Iterator(image)])
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise element.error(f"cannot read the image {path}: {error}") from None
    return stack[..., :3].sum(axis=-1, dtype=np.uint16) if stack.ndim == 4 else stack


def read_saved_values(model: Model, element: Element, expected: int) -> NDArray[np.float64]:
    """The numbers of a checkpoint's Data or MembranePropertyData."""
    encoding = (
        element.string("encoding") if element.has("encoding") else "ascii" if element.has("filename") else "base64"
    )
    word = f"<f{4 if element.has('word-size') and element.integer('word-size') in (4, 12) else 8}"
    try:
        if encoding == "tiff" and element.has("filename"):
            values = read_tiff(model, element, "filename").ravel()
        else:
            text = element.string("") if element.has("") else ""
            data = find(model, element, "filename").read_bytes() if element.has("filename") else text.encode()
            if encoding == "ascii":
                values = np.array(data.replace(b",", b" ").split(), dtype=np.float64)
            else:
                values = np.frombuffer(base64.b64decode(data) if encoding == "base64" else data, word)
    except (OSError, ValueError, binascii.Error) as error:
        raise element.error(f"cannot read the saved values: {error}") from None
    first = element.integer("index") * expected
    if len(values) % expected or len(values) < first + expected:
        raise element.error(f"{len(values):,} values are saved, but the lattice needs {expected:,}")
    return values[first : first + expected].astype(np.float64)
