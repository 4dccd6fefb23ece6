"""A finished run as NumPy arrays and pandas frames."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from morpheus_ray.api.model import Model
from morpheus_ray.engine.recording.state import CELL_ID, CELL_TYPE, NO_CELL, Floats, Sites, State
from morpheus_ray.measurements import Formula
from morpheus_ray.measurements.defaults import default_measurements
from morpheus_ray.morpheusml.diagnostics import suggestion

if TYPE_CHECKING:
    import pandas as pd

MOST_CURVES = 10


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Arrays of the lattice are indexed `[y, x]`; in one dimension `[x]`, and in three `[z, y, x]`."""

    model: Model
    """With the values that were set."""
    seed: int
    states: Sequence[State]
    warnings: Sequence[str]
    _frame: bytes | None

    @property
    def time(self) -> float:
        """When the run ended: at its stop time, or by its StopCondition."""
        return self.states[-1].time

    @property
    def frame_times(self) -> Floats:
        """The times for which `field` and `cell_ids` were kept."""
        return np.array([state.time for state in self.states if state.sites])

    @property
    def constants(self) -> dict[str, float]:
        return dict(self.states[0].stage.constants)

    @cached_property
    def globals(self) -> pd.DataFrame:
        """A column for each global symbol that can change, indexed by time."""
        import pandas as pd

        index = pd.Index([state.time for state in self.states], name="time")
        return pd.DataFrame([state.values for state in self.states], index)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each cell and time, with a column for each symbol of cells. `cell.type` holds the type's name."""
        import pandas as pd

        kept = [(state.time, state.cells) for state in self.states if state.cells is not None]
        columns: dict[str, Any] = {"time": np.concatenate([np.full(len(cells[CELL_ID]), time) for time, cells in kept])}
        for name in dict.fromkeys([CELL_ID, CELL_TYPE, *kept[0][1]]):
            columns[name] = np.concatenate([cells[name] for _, cells in kept])
        types = self.states[0].stage.cell_types
        codes = np.searchsorted(list(types.values()), columns[CELL_TYPE])
        return pd.DataFrame(columns | {CELL_TYPE: pd.Categorical.from_codes(codes, pd.Index(list(types)))})

    @property
    def fields(self) -> dict[str, Floats]:
        """Every field at the end. Sites outside the domain are NaN."""
        return {name: self._squeezed(values) for name, values in self._sites(None).fields.items()}

    def field(self, name: str, time: float | None = None) -> Floats:
        """At one of `frame_times`; by default, at the end."""
        fields = self._sites(time).fields
        if name not in fields:
            hint = suggestion(name, fields) or f"; it has {', '.join(fields) or 'none'}"
            raise ValueError(f"the model has no field {name!r}{hint}")
        return self._squeezed(fields[name])

    def cell_ids(self, time: float | None = None) -> NDArray[np.int32]:
        """The `cell.id` at each site, or -1 where there is no cell. At one of `frame_times`; by default, at the end."""
        ids = self._sites(time).cell_ids
        return self._squeezed(np.full(self.states[0].stage.lattice.shape, NO_CELL, np.int32) if ids is None else ids)

    @overload
    def measure(self, measurements: str) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def measure(self, measurements: Iterable[str] | None = None) -> dict[str, float]: ...
    def measure(self, measurements: str | Iterable[str] | None = None) -> float | dict[str, float]:
        """One measurement such as `"count(cancer)"`, or a dict of several; by default, of those that suit the model."""
        if isinstance(measurements, str):
            return Formula(measurements).value(self.states)
        texts = default_measurements(self.model.parsed()) if measurements is None else measurements
        return {text: self.measure(text) for text in texts}

    def course(self, *measurements: str) -> pd.DataFrame:
        """A column for each measurement, indexed by time."""
        import pandas as pd

        courses = {text: Formula(text).course(self.states) for text in measurements}
        columns = {text: pd.Series(course.values, course.times) for text, course in courses.items()}
        return pd.DataFrame(columns).rename_axis("time")

    def png(self) -> bytes | None:
        """The last frame; for a model without space, its variables over time. None if there is nothing to show."""
        return self._frame or self._chart()

    def _repr_png_(self) -> bytes | None:
        return self.png()

    def __repr__(self) -> str:
        last = self.states[-1]
        parts = [f"time {self.states[0].time:g} to {self.time:g}", f"seed {self.seed}", f"{len(self.states)} states"]
        parts += [f"{len(last.cells[CELL_ID])} cells"] if last.cells and last.stage.cell_types else []
        parts += [f"fields {', '.join(self.fields)}"] if self.fields else []
        parts += [f"{len(self.warnings)} in .warnings"] if self.warnings else []
        return f"<Result of {self.model.name}: {', '.join(parts)}>"

    def _sites(self, time: float | None) -> Sites:
        wanted = self.time if time is None else time
        nearest = min((state for state in self.states if state.sites), key=lambda state: abs(state.time - wanted))
        if not abs(nearest.time - wanted) <= 1e-9 * (self.time - self.states[0].time):
            cause = f"the lattice was not kept at time {wanted:g}; the nearest of frame_times is {nearest.time:.14g}"
            raise ValueError(f"{cause}. To keep others, use simulate(times=...)")
        assert nearest.sites
        return nearest.sites

    def _squeezed(self, array: NDArray[Any]) -> NDArray[Any]:
        return array.reshape(array.shape[-self.states[0].stage.lattice.dimensions :])

    def _chart(self) -> bytes | None:
        from matplotlib.figure import Figure

        courses = self.course(*default_measurements(self.model.parsed())[:MOST_CURVES])
        if courses.empty:
            return None
        figure, png = Figure((7, 3.5), layout="constrained"), io.BytesIO()
        axes = figure.subplots()
        lines = axes.plot(courses.index, courses.to_numpy())
        axes.set_xlabel("time")
        figure.legend(lines, list(courses.columns), loc="outside right upper", frameon=False)
        figure.savefig(png, format="png")
        return png.getvalue()
