"""VtkPlotter: the lattice as legacy VTK structured points."""

from __future__ import annotations

import math
from pathlib import Path

from morpheus_ray.engine.output.channels import Channel
from morpheus_ray.engine.output.files import Series, instance
from morpheus_ray.engine.output.numbers import format_rows
from morpheus_ray.engine.output.view import View
from morpheus_ray.morpheusml.model import Element


class VtkPlotter:
    def __init__(self, element: Element, view: View, folder: Path) -> None:
        self._size, self._mode = view.lattice.size, element.string("mode")
        self._channels = [Channel(channel, view) for channel in element.find_all("Channel")]
        self._series = Series(element, view, folder, f"plot{instance(element)[0]}", "vtk")
        self._written = view.memory(element, written=0)["written"]

    def write(self) -> None:
        header = (
            f"# vtk DataFile Version 3.1\nmorpheus-ray\n{self._mode.upper()}\nDATASET STRUCTURED_POINTS\n"
            f"DIMENSIONS {' '.join(map(str, self._size))}\nORIGIN 0 0 0\nSPACING 1 1 1\n"
            f"POINT_DATA {math.prod(self._size)}\n"
        )
        with self._series.path(f"_{int(self._written):06d}").open("wb") as file:
            file.write(header.encode())
            for channel in self._channels:
                file.write(f"SCALARS {channel.expression.text} float 1\nLOOKUP_TABLE default\n".encode())
                if self._mode == "binary":
                    file.writelines([channel.read(">f4").tobytes(), b"\n"])
                else:
                    file.write(format_rows(channel.read("f8").reshape(-1, self._size[0]), b" "))
        self._written += 1

    def close(self) -> None:
        """Each file is complete once it is written."""
