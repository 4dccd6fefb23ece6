"""When a run can be looked at without changing its course, and how to stop it at other times."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterable

from morpheus_ray.engine.processes.process import UNSET, Process, Role
from morpheus_ray.engine.simulation import OutputTimes, Simulation
from morpheus_ray.engine.world import World


class RecordingError(ValueError):
    """The states that were asked for cannot be had."""


class _ExtraOutput(OutputTimes):
    def __init__(self, world: World, times: list[float]) -> None:
        super().__init__(world, world.model.root.child("Time"))
        self._times = [*times, math.inf]

    def next_after(self, moment: float) -> float:
        return self._times[bisect_right(self._times, moment)]


class Pauses:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation, scheduler = simulation, simulation.scheduler
        self._flowing = [each for each in scheduler.processes if each.role.is_flowing]
        self._steps = [each.step for each in simulation.outputs if each.step < UNSET]
        self.start, self.stop = simulation.time, simulation.world.stop_time
        self.tolerance = scheduler.tolerance

    @property
    def never_pauses(self) -> bool:
        """Whether it would go from start to stop in one step, with no output whose numbers a pause could change."""
        is_silent = all(each.element.tag == "ModelGraph" for each in self._simulation.outputs)
        return is_silent and max((each.step for each in self._flowing), default=UNSET) >= self.stop - self.start

    @property
    def furthest(self) -> float:
        """A process with a long step may be ahead of the clock, and until it catches up the state mixes two times."""
        return float(self._simulation.scheduler.schedule.due[: len(self._flowing)].max(initial=self.start))

    def arrange(self, times: Iterable[float]) -> list[float]:
        """Makes the run pause at these times, and returns them in order.

        One that falls within a Monte Carlo step, or a step of a System of rules, moves to the end of that step.
        """
        whole_step = max((each.step for each in self._flowing if _is_stepwise(each)), default=0)
        arranged: list[float] = []
        extra: list[float] = []
        earlier = self.start
        for time in sorted(set(times)):
            if not self.start <= time <= self.stop:
                raise RecordingError(f"the time {time:g} lies outside the run, from {self.start:g} to {self.stop:g}")
            if not whole_step and 1e-9 * self.tolerance < time - earlier <= self.tolerance:
                cause = f"the times {earlier:g} and {time:g} are too close for this model to tell apart"
                raise RecordingError(f"{cause}; give its System a time-step below {500 * (time - earlier):g}")
            earlier = time
            before, after = self._outputs_around(time)
            before = max([before, *extra[-1:]])
            if whole_step:
                time = min(before + math.ceil((time - before - self.tolerance) / whole_step) * whole_step, after)
            at_output = min(time - before, after - time) <= self.tolerance
            if not (at_output or self._all_pause_after(time - before)):
                extra.append(time)
            arranged.append(time)
        self._simulation.outputs.append(_ExtraOutput(self._simulation.world, extra))
        return arranged

    def _outputs_around(self, time: float) -> tuple[float, float]:
        before = origin = self._simulation.world.start_time
        after = self.stop
        for step in self._steps:
            last = origin + math.floor((time + self.tolerance - origin) / step) * step
            before, after = max(before, last), min(after, last + step)
        return before, after

    def _all_pause_after(self, duration: float) -> bool:
        steps = [each.step for each in self._flowing]
        return bool(steps) and all(abs(math.remainder(duration, step)) <= self.tolerance for step in steps)


def _is_stepwise(process: Process) -> bool:
    """A shortened step of such a process would count as a whole one."""
    is_rules = process.role is Role.SYSTEM and not process.element.find("DiffEqn")
    return process.step < UNSET and (process.role is Role.POTTS or is_rules)
