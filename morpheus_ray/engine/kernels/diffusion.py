"""Explicit diffusion on the lattice, in place."""

import math
from typing import NamedTuple

from morpheus_ray.engine.native.signature import F64, I64, entry

LARGEST_OUTFLOW = 0.75  # the share of its content that a site may give away in one step


class Runs(NamedTuple):
    """The sites that take part, as stretches along x."""

    start: I64
    length: I64
    total: int
    longest: int


class Edges(NamedTuple):
    """Pairs of a site and a neighbour beyond the edge whose own value must not count."""

    site: I64
    beyond: I64
    stand_in: I64  # the site that counts instead: the mirrored one, or the site itself where nothing passes
    influx: F64  # what enters per unit of the value beyond, relative to what diffusion carries
    change: F64
    total: int


class Diffusion(NamedTuple):
    field: F64
    runs: Runs
    edges: Edges
    axes: int  # the neighbours lie at plus and minus 1, `second` and `third`
    second: int
    third: int
    pending: F64  # new values wait here for `lag` runs, until no site needs the old ones
    lag: int


def diffuse_run(d: Diffusion, start: int, length: int, out: int, share: float) -> None:
    u, new, second, third = d.field, d.pending, d.second, d.third
    kept = 1.0 - 2 * d.axes * share
    if d.axes == 1:
        for i in range(length):
            s = start + i
            new[out + i] = kept * u[s] + share * (u[s - 1] + u[s + 1])
    elif d.axes == 2:
        for i in range(length):
            s = start + i
            new[out + i] = kept * u[s] + share * ((u[s - 1] + u[s + 1]) + (u[s - second] + u[s + second]))
    else:
        for i in range(length):
            s = start + i
            around = (u[s - 1] + u[s + 1]) + (u[s - second] + u[s + second]) + (u[s - third] + u[s + third])
            new[out + i] = kept * u[s] + share * around


def diffuse_once(d: Diffusion, share: float, inflow: float) -> None:
    u, runs, edges = d.field, d.runs, d.edges
    for n in range(edges.total):
        beyond = u[edges.beyond[n]]
        edges.change[n] = share * (u[edges.stand_in[n]] - beyond) + inflow * edges.influx[n] * beyond
    out = 0
    for run in range(runs.total + d.lag):
        if run < runs.total:
            diffuse_run(d, runs.start[run], runs.length[run], out, share)
        out = 0 if out == d.lag * runs.longest else out + runs.longest
        if run >= d.lag:
            start = runs.start[run - d.lag]
            for i in range(runs.length[run - d.lag]):
                u[start + i] = d.pending[out + i]
    for n in range(edges.total):
        u[edges.site[n]] += edges.change[n]


@entry
def diffuse(d: Diffusion, share: float, duration: float) -> None:
    """Each site gives `share` of its content to each neighbour, in as many steps as stability needs."""
    steps = max(1, math.ceil(2 * d.axes * share / LARGEST_OUTFLOW - 0.01))
    for _ in range(steps):
        diffuse_once(d, share / steps, duration / steps)
