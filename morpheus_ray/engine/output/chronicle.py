"""The base of the outputs that can write many times at once."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from morpheus_ray.engine.output.view import Floats, View
from morpheus_ray.engine.pages import Entries, Page


class Chronicle(ABC):
    """It writes from the entries of its pages: those of the present, or those that a diary has gathered."""

    needs_the_present = False  # at each write, so that it cannot wait for a diary
    next_look = np.inf  # the time from which the last of the times must be the present

    def __init__(self, view: View, pages: list[Page]) -> None:
        self.view, self.pages = view, pages

    @property
    def can_read_a_diary(self) -> bool:
        sources = (source for page in self.pages for source in page.sources)
        return not (self.needs_the_present or any(not isinstance(each, str) and each.is_random for each in sources))

    def write(self) -> None:
        self.record(np.array([self.view.time]), [self.view.entries(page) for page in self.pages])

    def read_diary(self, times: Floats, entries: list[Entries]) -> float:
        self.record(times, entries)
        return self.next_look

    @abstractmethod
    def record(self, times: Floats, entries: list[Entries]) -> None: ...
