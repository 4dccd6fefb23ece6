"""ContactLogger and ClusteringTracker: which cells touch."""

from __future__ import annotations

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike, NDArray

from morpheus_ray.engine.output.chronicle import Chronicle
from morpheus_ray.engine.output.files import Series, TextFiles
from morpheus_ray.engine.output.folder import Folder
from morpheus_ray.engine.output.numbers import Lines
from morpheus_ray.engine.output.reading import is_medium, slots_of
from morpheus_ray.engine.output.view import Floats, Indices, View
from morpheus_ray.engine.pages import CONTACTS, Entries, Page
from morpheus_ray.morpheusml.model import Element, Granularity


class ContactLogger(Chronicle):
    """A row per cell and neighbour. To follow durations it is called after every step, and picks its own times."""

    def __init__(self, element: Element, view: View, folder: Folder) -> None:
        super().__init__(view, [CONTACTS])
        self._element = element
        picks_times = element.flag("log-duration") and element.has("time-step")
        self._step = view.constant(element.expression("time-step")) if picks_times else None
        self._from, self._to = (
            element.cell_type(name) if element.has(name) else None for name in ("celltype-from", "celltype-to")
        )
        if self._to and not self._from:
            raise element.error("celltype-to needs celltype-from")
        self._is_from, self._is_to = _by_type(view, self._from), _by_type(view, self._to)
        self._is_to |= not (self._to or element.flag("ignore-medium"))
        stem = "_".join(["contact_logger", *(kind.string("name") for kind in (self._from, self._to) if kind)])
        header = b"time\tcell.id\tcell.type\tneighbor.id\tneighbor.type\tlength"
        header += b"\tduration\n" if element.flag("log-duration") else b"\n"
        self._file = TextFiles(Series(element, view, folder, stem, "txt"), header)
        self._memory = view.memory(element, pairs=np.empty(0, np.int64), began=np.empty(0), logged=0)

    def record(self, times: Floats, entries: list[Entries]) -> None:
        [(moments, kinds, ids, (other_kinds, other_ids, lengths))] = entries
        ends = np.array([ids, kinds, other_ids, other_kinds], np.int64)
        ends = np.concatenate((ends, ends[[2, 3, 0, 1]]), axis=1)  # each contact from both sides
        wanted = np.flatnonzero(self._is_from[ends[1]] & self._is_to[ends[3]])
        ids, kinds, other_ids, other_kinds = ends.take(wanted, axis=1)
        moments, lengths = moments.take(wanted, mode="wrap"), lengths.take(wanted, mode="wrap")
        columns: list[ArrayLike] = [times[moments], ids, kinds, other_ids, other_kinds, lengths]
        order = _order_by(moments, kinds, ids, other_ids)
        if self._element.flag("log-duration"):
            columns.append(self._durations(times, moments, ids, other_ids))
            order = order[self._are_due(times)[moments[order]]]
        self._file.append_rows(np.array(columns).T[order])

    def close(self) -> None:
        self._file.flush()

    def _durations(self, times: Floats, moments: Indices, ids: Indices, other_ids: Indices) -> Floats:
        order = _order_by(ids, other_ids, moments)
        moments, pairs, memory = moments[order], _paired(ids, other_ids)[order], self._memory
        began, early = times[moments], np.flatnonzero(moments == 0)
        began[early] = np.append(memory["began"], times[0])[_indices(memory["pairs"], pairs[early])]
        is_first = np.ones(len(pairs), bool)
        is_first[1:] = (pairs[1:] != pairs[:-1]) | (moments[1:] != moments[:-1] + 1)
        began = began[is_first][is_first.cumsum() - 1]
        lasts = moments == len(times) - 1
        memory.update(pairs=pairs[lasts], began=began[lasts])
        durations = np.empty(len(order))
        durations[order] = times[moments] - began
        return durations

    def _are_due(self, times: Floats) -> NDArray[np.bool_]:
        if self._step is None:
            return np.ones(len(times), bool)
        if self._step <= 0:
            return times >= self.view.stop_time
        due = ((times - self.view.start_time) / self._step + 1e-9).astype(np.int64) + 1
        before, self._memory["logged"] = np.append(self._memory["logged"], due[:-1]), np.array(due[-1])
        return due > before


def _paired(first: Indices, second: Indices) -> Indices:
    """One number for two ids or indices, which sorts as they do."""
    return first << 32 | second


def _order_by(*keys: Indices) -> Indices:
    """The first key counts most. NumPy sorts narrow integers in linear time."""
    return np.lexsort([key.astype(np.min_scalar_type(key.max(initial=0))) for key in reversed(keys)])


def _by_type(view: View, chosen: Element | None) -> NDArray[np.bool_]:
    """Whether it is the chosen one, or else biological; and last, False for the outside."""
    return np.array([*(kind is chosen if chosen else not is_medium(kind) for kind in view.model.cell_types), False])


class ClusteringTracker(Chronicle):
    """A row per time: the sizes of the clusters of touching cells, largest first."""

    def __init__(self, element: Element, view: View, folder: Folder) -> None:
        cell_types = list(dict.fromkeys(element.cell_types("celltype")))
        super().__init__(view, [Page([element.expression("exclude")], Granularity.CELL, cell_types), CONTACTS])
        self._target = element.find("ClusterID")
        self.needs_the_present = self._target is not None
        stem = "_".join([*(kind.string("name") for kind in cell_types), "clustering"])
        self._file = TextFiles(Series(element, view, folder, stem, "dat"))
        self._last = view.memory(element, ids=np.empty(0), numbers=np.empty(0, np.int64), given=0)

    def record(self, times: Floats, entries: list[Entries]) -> None:
        cells, contacts = entries
        included = ~(abs(cells.columns[0]) > 0)  # NaN excludes no cell
        moments, ids = cells.moments[included], cells.ids[included]
        ends = _paired(contacts.moments, np.array([contacts.ids, contacts.columns[1]], np.int64))
        pairs = _indices(_paired(moments, ids), ends)
        roots = components(len(ids), pairs.T[(pairs >= 0).all(axis=0)])
        sizes = np.bincount(roots)
        firsts = sizes.nonzero()[0]
        self._write_sizes(times, moments[firsts], sizes[firsts])
        if self._target:
            numbers = self._number(ids, firsts.searchsorted(roots), len(firsts))
            slots = slots_of(self.view, self.pages[0].cell_types)[included]
            self.view.assign(self._target.expression("symbol-ref"), slots, numbers.astype(np.float64))

    def _write_sizes(self, times: Floats, moments: Indices, sizes: Indices) -> None:
        lines, values = np.concatenate((np.arange(len(times)), moments)), np.append(times, sizes.astype(np.float64))
        order = np.lexsort((np.concatenate((np.full(len(times), -np.inf), -sizes)), lines))
        breaks = np.zeros(len(values), np.uint8)
        breaks[np.bincount(lines).cumsum() - 1] = 1
        self._file.append_lines(Lines(values[order], breaks))

    def close(self) -> None:
        self._file.flush()

    def _number(self, ids: Indices, cluster: Indices, count: int) -> Indices:
        """By cell, the number of its cluster. An earlier number passes to the cluster that has most of its cells."""
        last = self._last
        before = _indices(last["ids"].astype(np.int64), ids)
        shared = Counter(zip(last["numbers"][before[before >= 0]].tolist(), cluster[before >= 0].tolist(), strict=True))
        numbers, passed = np.zeros(count, np.int64), set[int]()
        for (number, heir), _ in sorted(shared.items(), key=lambda each: (-each[1], each[0])):
            if number not in passed and not numbers[heir]:
                numbers[heir] = number
            passed.add(number)
        new = np.flatnonzero(numbers == 0)
        numbers[new] = last["given"] + 1 + np.arange(len(new))
        last.update(ids=ids.astype(np.float64), numbers=numbers[cluster], given=np.array(last["given"] + len(new)))
        return last["numbers"]


def _indices(keys: Indices, wanted: Indices) -> Indices:
    """Where each wanted value stands among the keys, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    order = keys.argsort(kind="stable")
    found = order.take(keys[order].searchsorted(wanted), mode="clip")
    return np.where(keys[found] == wanted, found, -1)


def components(count: int, pairs: Indices) -> Indices:
    """For each of `count` things, the lowest index that a chain of pairs joins it to."""
    root = np.arange(count)
    while len(ends := (joined := root[pairs])[joined[:, 0] != joined[:, 1]]):
        np.minimum.at(root, ends.max(axis=1), ends.min(axis=1))
        while (root[root] != root).any():
            root = root[root]
    return root
