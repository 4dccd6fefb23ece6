"""DisplacementTracker and CellTracker: where cells go."""

from __future__ import annotations

import numpy as np

from morpheus_ray.engine.output.chronicle import Chronicle
from morpheus_ray.engine.output.files import Series, TextFiles
from morpheus_ray.engine.output.folder import Folder
from morpheus_ray.engine.output.numbers import format_rows
from morpheus_ray.engine.output.reading import biological_types, ids_of
from morpheus_ray.engine.output.view import Floats, View
from morpheus_ray.engine.pages import Entries, Page, steady_runs
from morpheus_ray.morpheusml.model import Element, Granularity


class DisplacementTracker(Chronicle):
    """A row per time: the mean distance from where each cell was first seen, its mean square, and each distance."""

    def __init__(self, element: Element, view: View, folder: Folder) -> None:
        cell_type = element.cell_type("celltype")
        super().__init__(view, [Page(["cell.center"], Granularity.CELL, [cell_type])])
        series = Series(element, view, folder, f"{cell_type.string('name')}_displacement", "dat")
        self._file = TextFiles(series, b"#Time\tPOP_SUM\tMSD\tCELL-TRAJECTORIES...\n")
        self._seen = view.memory(element, ids=np.empty(0), origins=np.empty((0, 3)))

    def record(self, times: Floats, entries: list[Entries]) -> None:
        [(moments, _, all_ids, columns)], seen = entries, self._seen
        all_centers, known_before = np.column_stack(columns), len(seen["ids"])
        for when, rows, count in steady_runs(len(times), moments, all_ids):
            ids, centers = all_ids[rows][:count], all_centers[rows].reshape(len(times[when]), count, 3)
            if not np.array_equal(ids, seen["ids"]) and (new := ~np.isin(ids, seen["ids"])).any():
                known = np.append(seen["ids"], ids[new])
                order = np.argsort(known)
                seen.update(ids=known[order], origins=np.concatenate((seen["origins"], centers[0, new]))[order])
            origins = seen["origins"][seen["ids"].searchsorted(ids)]
            squares = ((centers - origins) ** 2).sum(axis=2)
            distances = np.sqrt(squares)
            means = distances.sum(axis=1) / count, squares.sum(axis=1) / count
            self._file.append_rows(np.column_stack((times[when], *means, distances)))
        if len(seen["ids"]) > known_before:
            lives = np.isin(seen["ids"], ids_of(self.view, self.view.slots()))  # one of another type may come back
            seen.update(ids=seen["ids"][lives], origins=seen["origins"][lives])

    def close(self) -> None:
        self._file.flush()


class CellTracker(Chronicle):
    """Every cell's track, in the XML of the ISBI 2012 particle tracking challenge."""

    def __init__(self, element: Element, view: View, folder: Folder) -> None:
        if element.string("format") != "ISBI 2012 (XML)":
            raise element.error(f"format '{element.string('format')}' is not supported; use 'ISBI 2012 (XML)'")
        super().__init__(view, [Page(["cell.center"], Granularity.CELL, biological_types(view))])
        self._series = Series(element, view, folder, "celltracks", "xml")
        self._frames: list[Floats] = []  # rows of id, frame, x, y, z
        self._written = view.memory(element, written=0)["written"]

    def record(self, times: Floats, entries: list[Entries]) -> None:
        [(moments, _, ids, centers)] = entries
        self._frames.append(np.column_stack((ids, self._written + moments, *centers)))
        self._written += len(times)

    def close(self) -> None:
        spots = np.concatenate([np.empty((0, 5)), *self._frames])
        spots = spots[np.argsort(spots[:, 0], kind="stable")]
        with self._series.path().open("wb") as file:
            file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<root>\n')
            file.write(b'<TrackContestISBI2012 snr="1" density="medium" scenario="vesicle">\n')
            for track in np.split(spots[:, 1:], np.flatnonzero(np.diff(spots[:, 0], prepend=-1)))[1:]:
                template = b'<detection t="%b" x="%b" y="%b" z="%b"/>\n' * len(track)
                file.writelines([b"<particle>\n", template % tuple(format_rows(track).split()), b"</particle>\n"])
            file.write(b"</TrackContestISBI2012>\n</root>\n")
