"""How often each process runs, and in which order. Morpheus's rules decide, since results depend on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from morpheus_ray.engine.processes.process import LAYOUT, TIME, UNSET, Role, Timed, Topic

T = TypeVar("T", bound=Timed)


def is_derived(process: Timed) -> bool:
    """It only keeps its outputs in step with its inputs."""
    return process.role in (Role.REPORTER, Role.EQUATION) and process.is_adjustable


def settle_steps(processes: Sequence[Timed]) -> None:
    """Shrinks each adjustable step until it suits the processes upstream and downstream.

    Whatever reads the time follows the finest step. A derived process passes both paces on, and itself takes the
    slower: there is no need to run before its input changes, or before its output is read.
    """
    written: dict[Topic, float] = {TIME: min((process.step for process in processes), default=UNSET)}
    read: dict[Topic, float] = {}
    before = None
    while before != (written, read):
        before = dict(written), dict(read)
        for process in processes:
            supply = min((written.get(topic, UNSET) for topic in process.reads), default=UNSET)
            demand = min((read.get(topic, UNSET) for topic in process.writes), default=UNSET)
            if is_derived(process):
                process.step, process.lags = max(supply, demand), supply > demand and process.role is Role.REPORTER
            else:
                if process.is_adjustable:
                    process.step = min(process.step, supply, demand if process.role.is_flowing else UNSET)
                supply = demand = process.step
            for paces, topics, step in ((written, process.writes, supply), (read, process.reads, demand)):
                paces.update({topic: step for topic in topics if step < paces.get(topic, UNSET)})


def pause_order(processes: Sequence[T]) -> list[T]:
    """Writers before readers, and otherwise as in the model. A derived process in a cycle also runs before it."""
    outputs = {process: process.writes - {LAYOUT} for process in processes}
    awaited = Counter(topic for topics in outputs.values() for topic in topics)
    pending, order, early = list(processes), [], set()
    while pending:
        ready = next(
            (each for each in pending if not any(awaited[topic] for topic in each.reads - outputs[each])), None
        )
        if ready is None:
            needed = {topic for each in pending for topic in each.reads if awaited[topic]}
            breaker = next(
                (each for each in pending if is_derived(each) and each not in early and outputs[each] & needed), None
            )
            if breaker:
                early.add(breaker)
                order.append(breaker)
                awaited.subtract(outputs[breaker])
                continue
        order.append(chosen := ready or pending[0])
        pending.remove(chosen)
        awaited.subtract(() if chosen in early else outputs[chosen])
    return order


def serving_only_outputs(processes: Sequence[Timed], candidates: set[T]) -> set[T]:
    """Those of the candidates on which the course of the simulation does not depend."""
    idle = set(candidates)
    while True:
        needed = {
            topic for each in processes if each not in idle and each.role is not Role.OUTPUT for topic in each.reads
        }
        if not (busy := {each for each in idle if each.writes & needed}):
            return idle
        idle -= busy


def downstream(process: Timed, among: Sequence[Timed]) -> set[Timed]:
    """Those that read what it writes, directly or through each other."""
    found, pending = set(), [process]
    while pending:
        written = pending.pop().writes
        readers = {each for each in among if each not in found and each.reads & written}
        found |= readers
        pending += readers
    return found
