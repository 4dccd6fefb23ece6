"""Animations from the numbered frames in an output folder."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from PIL import Image

FRAMES_PER_SECOND = 10
_MOST_PIXELS = 400_000_000  # Pillow holds a whole GIF in memory; a longer series is thinned evenly to fit
_FRAME = re.compile(r"(?P<series>.+_|plot(?:-\d+?)?)(?P<number>-?\d{4,}(?:\.\d+)?|-?\d+\.\d+)\.(?:png|jpg|gif)")


def write_movies(folder: Path) -> list[Path]:
    """Write `<series>_movie.gif` for each series of two or more frames, and return their paths."""
    series: dict[str, list[tuple[float, Path]]] = defaultdict(list)
    for path in folder.iterdir():
        if frame := _FRAME.fullmatch(path.name):
            series[frame["series"].removesuffix("_")].append((float(frame["number"]), path))
    return [
        _animate([path for _, path in sorted(frames)], folder / f"{name}_movie.gif")
        for name, frames in sorted(series.items())
        if len(frames) > 1
    ]


def _animate(frames: list[Path], movie: Path) -> Path:
    first = _indexed(frames[0])
    count = min(len(frames), max(_MOST_PIXELS // (first.width * first.height), 2))
    rest = (_indexed(frames[round(k * (len(frames) - 1) / (count - 1))]) for k in range(1, count))
    first.save(movie, save_all=True, append_images=rest, duration=1000 // FRAMES_PER_SECOND, loop=0, optimize=False)
    return movie


def _indexed(frame: Path) -> Image.Image:
    with Image.open(frame) as image:
        return image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
