"""`morpheus_ray.sweep` and `morpheus_ray.fit`: blocking calls that bring their own workers."""

from __future__ import annotations

import asyncio
import threading
import warnings
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, TypeVar

from morpheus_ray.actors.leases import keeping_awake
from morpheus_ray.actors.local_ray import ClusterError, connect, joins, own_cluster
from morpheus_ray.actors.signals import termination_as_interrupt, uninterrupted
from morpheus_ray.api.model import Model, Value, as_model
from morpheus_ray.power import Lease
from morpheus_ray.studies.errors import Cancelled, StudyError
from morpheus_ray.studies.folders import destination
from morpheus_ray.studies.study import OnProgress
from morpheus_ray.studies.sweep_result import SweepResult
from morpheus_ray.studies.sweeping import Sweep, open_sweep
from morpheus_ray.studies.workers import Job, on_the_cluster, on_this_machine
from morpheus_ray.toolkit.results import ToolError

if TYPE_CHECKING:
    import pandas as pd

    from morpheus_ray.studies.fit_result import FitResult
    from morpheus_ray.studies.goals import Target

POLL_S = 0.1
REASON = "sweep or fit"

Result = TypeVar("Result")


def sweep(
    model: Model | str | PathLike[str],
    set: Mapping[str, Value | Iterable[Value]] | None = None,
    *,
    seeds: int | Sequence[int] = Sweep.seeds,
    measure: str | Iterable[str] = (),
    outdir: str | PathLike[str] | None = None,
    workers: int | None = None,
    address: str | None = None,
    time_limit_s: float = Sweep.time_limit_s,
    restart: bool = False,
    on_progress: OnProgress | None = None,
    on_warning: Callable[[str], None] = warnings.warn,
    cancel: threading.Event | None = None,
) -> SweepResult:
    """Measures a model at every combination of values, on each seed. The same call again resumes.

    Args:
        model: A loaded model, or the path of one.
        set: The values of each symbol or path: one, a list, or a text such as `"2,4,8"`.
        seeds: How many, from 1 up, or which.
        measure: Measurements; by default, those that suit the model.
        outdir: A folder or URI for the table, the plot and the journal; by default under `sweeps/`.
        workers: By default, one per CPU.
        address: Of a Ray cluster to run on, as `HOST:PORT` or `auto`.
        time_limit_s: Of each run.
        restart: Discard the runs that the folder holds.
        on_progress: Called, from another thread, whenever runs have finished.
        on_warning: Is told when a store fails for a while, or another machine is taken over from.
        cancel: Setting it ends the call with `Cancelled`.
    """
    loaded, texts = as_model(model), [measure] if isinstance(measure, str) else list(measure)
    folder, store = destination(outdir, "sweep", loaded, set or {}, on_warning)
    with open_sweep(Sweep(loaded, folder, set or {}, seeds, texts, time_limit_s, restart, store=store)) as opened:
        if not (runs := opened.runs_left):
            return opened.result()
        return _on_workers(partial(opened.run, on_progress=on_progress), workers, runs, address, cancel)


def fit(
    model: Model | str | PathLike[str],
    bounds: Mapping[str, tuple[float, float]],
    *,
    targets: Mapping[str, Target] | None = None,
    data: str | PathLike[str] | pd.DataFrame | None = None,
    columns: Mapping[str, str] | None = None,
    set: Mapping[str, Value] | None = None,
    seeds: int = 4,
    max_runs: int = 2000,
    outdir: str | PathLike[str] | None = None,
    workers: int | None = None,
    address: str | None = None,
    time_limit_s: float = Sweep.time_limit_s,
    restart: bool = False,
    on_progress: OnProgress | None = None,
    on_warning: Callable[[str], None] = warnings.warn,
    cancel: threading.Event | None = None,
) -> FitResult:
    """Finds the values with which a model best matches targets, a time course or both. The same call again resumes.

    Args:
        bounds: The lowest and highest value of each symbol or path to fit.
        targets: By measurement, a value, or a value and its tolerance.
        data: A CSV file or a frame, with a `time` column and one for each measurement.
        columns: By heading, the measurement that a column holds. Other columns are then left out.
        set: Values that are changed but not fitted.
        seeds: Runs at each candidate, if the seed makes a difference.
        max_runs: Of the whole fit.

    The other arguments are those of `sweep`; the folder is by default under `fits/`.
    """
    from morpheus_ray.studies.fitting import Fit, open_fit

    loaded = as_model(model).changed(set)
    folder, store = destination(outdir, "fit", loaded, bounds, on_warning)
    with open_fit(
        Fit(loaded, folder, bounds, targets or {}, data, columns or {}, seeds, max_runs, time_limit_s, restart, store)
    ) as opened:
        useful = max(10, 6 * len(bounds)) * seeds
        return _on_workers(partial(opened.run, on_progress=on_progress), workers, useful, address, cancel)


def _on_workers(
    job: Job[Result], wanted: int | None, useful: int, address: str | None, cancel: threading.Event | None
) -> Result:
    if wanted is not None and wanted < 1:
        raise StudyError(f"at least 1 worker is needed, not {wanted}")
    own, most = own_cluster(), min(wanted or useful, useful)
    if own and address:
        raise StudyError("this process is connected to Ray already, so it cannot take an address")
    try:
        if not (own or joins(address)):
            with Lease(REASON), termination_as_interrupt():
                return _block_on(lambda: on_this_machine(job, most), cancel)
        with (
            nullcontext(own) if own else connect(address, with_dashboard=False) as cluster,
            keeping_awake(cluster, REASON),
        ):
            return _block_on(lambda: on_the_cluster(job, most), cancel)
    except (ClusterError, ToolError) as error:
        raise StudyError(str(error)) from error


def _block_on(work: Callable[[], Awaitable[Result]], cancel: threading.Event | None) -> Result:
    """In a thread of its own, since a notebook's has an event loop already. Ctrl+C lets the work tidy up first."""
    interrupted = threading.Event()

    async def watch() -> Result:
        task = asyncio.ensure_future(work())
        while not (await asyncio.wait([task], timeout=POLL_S))[0]:
            if (cancel and cancel.is_set()) or interrupted.is_set():
                task.cancel()
                await asyncio.gather(task, return_exceptions=True)
                raise Cancelled
        return task.result()

    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(asyncio.run, watch())
        try:
            while not wait([future], POLL_S).done:  # Windows cannot interrupt a wait without a timeout
                pass
        except KeyboardInterrupt:
            with uninterrupted():
                interrupted.set()
                wait([future])
            raise
        return future.result()
