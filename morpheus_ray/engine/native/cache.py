"""The compiled kernels: built on first use, kept in the user's cache folder, and bound to their arrays."""

from __future__ import annotations

import ctypes
import importlib
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
import platformdirs

from morpheus_ray.engine.native import checks_bounds
from morpheus_ray.engine.native.jit import Library, processor
from morpheus_ray.engine.native.signature import C_TYPES, signature_of, words

KERNEL_SOURCES = sorted((Path(__file__).parents[1] / "kernels").glob("[a-z]*.py"))
BUILD_SOURCES = [Path(__file__).with_name(f"{name}.py") for name in ("jit", "numba_build", "signature")]


@cache
def cache_file() -> Path:
    """Named after all that the code depends on, since a home folder may serve several machines and versions."""
    folder = os.environ.get("MORPHEUS_RAY_CACHE") or platformdirs.user_cache_dir("morpheus-ray", appauthor=False)
    sources = zlib.crc32(b"".join(path.read_bytes() for path in KERNEL_SOURCES + BUILD_SOURCES))
    machine = zlib.crc32(repr((llvmlite.__version__, processor(), checks_bounds())).encode())
    return Path(folder) / f"kernels-{sources:08x}-{machine:08x}.o"


@cache
def kernel_library() -> Library:
    path = cache_file()
    if not path.exists():
        from filelock import FileLock

        with suppress(OSError):  # without a writable cache, every process compiles for itself
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    path.with_suffix(".part").write_bytes(_build())
                    path.with_suffix(".part").replace(path)
    return Library(path.read_bytes() if path.exists() else _build())


@cache
def _build() -> bytes:
    from morpheus_ray.engine.native.numba_build import build

    for source in KERNEL_SOURCES:
        importlib.import_module(f"morpheus_ray.engine.kernels.{source.stem}")
    return build()


class Bound:
    """A kernel with its arrays. Python and emitted code can both call it; it runs without the GIL."""

    def __init__(self, kernel: Callable[..., Any], *arguments: Any) -> None:
        self.signature = declared = signature_of(kernel)
        self._keep_alive = arguments
        pairs = zip(declared.bound, arguments, strict=True)
        self._block = np.array([word for pair in pairs for word in words(*pair)], dtype=np.int64)
        self.block_address = self._block.ctypes.data
        self.address = kernel_library().address(declared.name)
        passed = (C_TYPES[kind] for kind in declared.passed)
        self._function = ctypes.CFUNCTYPE(C_TYPES[declared.result], ctypes.c_void_p, *passed)(self.address)

    def __call__(self, *numbers: Any) -> Any:
        return self._function(self.block_address, *numbers)
