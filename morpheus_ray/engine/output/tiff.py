"""TiffPlotter: the lattice as TIFF pages in the order channel, z, time."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray

from morpheus_ray.engine.output.channels import Channel
from morpheus_ray.engine.output.files import Series, TextFiles
from morpheus_ray.engine.output.folder import Folder
from morpheus_ray.engine.output.numbers import format_rows
from morpheus_ray.engine.output.reading import CellIds, ids_of, is_identity, slot_mask
from morpheus_ray.engine.output.view import Indices, View
from morpheus_ray.morpheusml.model import Element, Granularity

_TYPES = {"8bit": "uint8", "16bit": "uint16", "32bit": "float32"}
_LARGEST_CLASSIC = 2**32 - 2**28  # bytes; a file that may grow larger is a BigTIFF


class TiffPlotter:
    def __init__(self, element: Element, view: View, folder: Folder) -> None:
        self._element, self._view = element, view
        self._channels = [Channel(channel, view) for channel in element.find_all("Channel")]
        self._names = [channel.expression.text for channel in self._channels]
        are_labels = all(is_identity(channel.expression) for channel in self._channels)
        self._dtype = _TYPES.get(element.string("format"), "uint16" if are_labels else "float32")
        unscaled = [
            each.expression("symbol-ref").text for each in element.find_all("Channel") if not each.flag("scale")
        ]
        self._guesses_ids = are_labels and "cell.id" in unscaled and element.string("format") not in _TYPES
        if self._has_outgrown_its_guess():
            self._dtype, self._guesses_ids = "uint32", False
        self._series = Series(element, view, folder, "_".join(self._names), "tif")
        crop = element.find("CropToCell")
        self._ids = CellIds(crop) if crop else None
        self._padding = min(crop.integer("padding"), max(view.lattice.size)) if crop else 0
        self._boxes = TextFiles(Series(element, view, folder, "tiffplotter_boundingbox", "txt")) if crop else None
        self._shapes: dict[Path, list[tuple[int, ...]]] = defaultdict(list)  # of the stacks in each unfinished file
        self._whole: tifffile.TiffWriter | None = None

    def _has_outgrown_its_guess(self) -> bool:
        return self._guesses_ids and bool(ids_of(self._view, self._view.slots()).max(initial=0) >= 2**16)

    def write(self) -> None:
        if self._has_outgrown_its_guess():
            raise self._element.error(
                f"at time {self._view.time:g} the cells' ids outgrow 16 bits", 'set format="32bit"'
            )
        stack = np.stack([channel.read(self._dtype) for channel in self._channels], axis=1)  # [z, channel, y, x]
        is_timelapse = self._element.flag("timelapse")
        suffix = "" if is_timelapse else f"_{self._series.stamp()}"
        if self._ids:
            self._write_cells(stack, self._ids, suffix)
        else:
            path, interval = self._series.path(suffix), self._view.interval(self._element)
            times = (self._view.stop_time - self._view.time) / interval + 2 if is_timelapse and interval > 0 else 1
            self._whole = self._whole or tifffile.TiffWriter(path, bigtiff=times * stack.nbytes > _LARGEST_CLASSIC)
            self._series.folder.store(partial(self._append, self._whole, stack, self._note(path, stack)), stack.nbytes)
        if not is_timelapse:
            self.close()

    def close(self) -> None:
        if self._boxes:
            self._boxes.flush()
        job = partial(self._finish, self._whole, self._shapes)
        self._shapes, self._whole = defaultdict(list), None
        self._series.folder.store(job, 0)

    def _finish(self, whole: tifffile.TiffWriter | None, finished: dict[Path, list[tuple[int, ...]]]) -> None:
        if whole:
            whole.close()
        for path, shapes in finished.items():
            if self._element.flag("OME-header") and len(set(shapes)) == 1:  # OME cannot describe crops of changing size
                tifffile.tiffcomment(path, self._ome_header(len(shapes), *shapes[0]))

    def _write_cells(self, stack: NDArray[np.number], wanted: CellIds, suffix: str) -> None:
        assert self._boxes is not None
        slots, occupants = self._view.slots(), self._view.occupants()
        ids = ids_of(self._view, slots)
        of_cells = np.array([channel.expression.granularity is not Granularity.SITE for channel in self._channels])
        slots, ids = slots[wanted.contain(ids)], ids[wanted.contain(ids)]
        firsts, lasts = _bounds(occupants, slot_mask(self._view, slots))
        for slot, cell in zip(slots, ids, strict=True):
            if lasts[slot, 0] < 0:
                continue
            low = (firsts[slot] - 1 - self._padding).clip(0)
            high = np.minimum(lasts[slot] + 2 + self._padding, occupants.shape)
            z, y, x = map(slice, low, high)
            hidden = (occupants[z, None, y, x] != slot) & of_cells[:, None, None]
            path = self._series.path(f"_cell_{cell:04.0f}{suffix}")
            crop = np.where(hidden, 0, stack[z, :, y, x])
            with tifffile.TiffWriter(path, append=path in self._shapes) as file:
                self._append(file, crop, self._note(path, crop))
            corners = [format_rows([corner[::-1]], b",").strip() for corner in (low, high, high - low)]
            self._boxes.append(b"\t".join([b"%d" % cell, *corners]) + b"\n")

    def _note(self, path: Path, stack: NDArray[np.number]) -> bool:
        """Whether the stack is the first of its file."""
        self._shapes[path].append(stack.shape)
        return len(self._shapes[path]) == 1

    def _append(self, file: tifffile.TiffWriter, stack: NDArray[np.number], is_first: bool) -> None:
        file.write(
            stack.reshape(-1, *stack.shape[2:]),
            photometric="minisblack",
            compression="zlib" if self._element.flag("compression") else None,
            compressionargs={"level": 1},
            description=", ".join(self._names).encode("ascii", "replace") if is_first else None,
            metadata=None,
            software="morpheus-ray",
            maxworkers=1,
        )

    def _ome_header(self, times: int, depth: int, channels: int, height: int, width: int) -> bytes:
        header = tifffile.OmeXml(Creator="morpheus-ray", UUID="0")
        header.addimage(
            self._dtype,
            (times, depth, channels, height, width),
            (times * depth * channels, 1, 1, height, width, 1),
            axes="TZCYX",
            Channel={"Name": self._names},
            TimeIncrement=max(self._view.interval(self._element), 0),
            **dict.fromkeys(("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"), self._view.lattice.node_length),
        )
        # Only a set of files needs a UUID, and with one no two runs would write the same bytes.
        return header.tostring(declaration=True).replace('UUID="urn:uuid:0"', "").encode()


def _bounds(occupants: NDArray[np.int32], is_wanted: NDArray[np.bool_]) -> tuple[Indices, Indices]:
    """By slot, the least and the greatest z, y and x of a wanted cell. The greatest are -1 if it has no site."""
    sites = np.nonzero(is_wanted.take(occupants))
    owners = occupants[sites]
    firsts, lasts = np.full((3, len(is_wanted)), max(occupants.shape)), np.full((3, len(is_wanted)), -1)
    for first, last, along in zip(firsts, lasts, sites, strict=True):
        np.minimum.at(first, owners, along)
        np.maximum.at(last, owners, along)
    return firsts.T, lasts.T
