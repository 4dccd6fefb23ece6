"""Explicit diffusion on the lattice, in place and in blocks whose fixed length suits vector instructions."""

from typing import NamedTuple

from morpheus_ray.engine.native.signature import F64, I64, U8, entry

BLOCK = 256


class Edges(NamedTuple):
    """Pairs of a site and a neighbour beyond the edge whose own value must not count."""

    site: I64
    beyond: I64
    stand_in: I64  # the site that counts instead: the mirrored one, or the site itself where nothing passes
    influx: F64  # what enters per unit of the value beyond, relative to what diffusion carries
    change: F64
    total: int


class Diffusion(NamedTuple):
    """A block's new values wait in `pending` for `lag` blocks, until no site needs the old ones.

    The blocks form bands, one for each thread. The first and last `lag` blocks of a band wait for all bands.
    """

    field: F64
    inside: U8
    starts: I64  # of the blocks that have sites inside
    blocks: int
    bands: int
    lag: int
    pending: F64  # for each band, room for its first `lag` blocks and a ring of `lag + 1`
    axes: int  # the neighbours lie at plus and minus 1, `second` and `third`
    second: int
    third: int


def diffuse_block(d: Diffusion, start: int, out: int, share: float) -> None:
    u, new, second, third = d.field, d.pending, d.second, d.third
    kept = 1.0 - 2 * d.axes * share
    if d.axes == 1:
        for i in range(BLOCK):
            s = start + i
            new[out + i] = kept * u[s] + share * (u[s - 1] + u[s + 1])
    elif d.axes == 2:
        for i in range(BLOCK):
            s = start + i
            new[out + i] = kept * u[s] + share * ((u[s - 1] + u[s + 1]) + (u[s - second] + u[s + second]))
    else:
        for i in range(BLOCK):
            s = start + i
            around = (u[s - 1] + u[s + 1]) + (u[s - second] + u[s + second]) + (u[s - third] + u[s + third])
            new[out + i] = kept * u[s] + share * around


def waiting_place(d: Diffusion, band: int, n: int) -> int:
    return (band * (2 * d.lag + 1) + (n if n < d.lag else d.lag + n % (d.lag + 1))) * BLOCK


def write_back(d: Diffusion, start: int, out: int) -> None:
    for i in range(BLOCK):
        if d.inside[start + i]:
            d.field[start + i] = d.pending[out + i]


@entry
def begin_step(field: F64, edges: Edges, share: float, duration: float) -> None:
    for n in range(edges.total):
        beyond = field[edges.beyond[n]]
        edges.change[n] = share * (field[edges.stand_in[n]] - beyond) + duration * edges.influx[n] * beyond


@entry
def diffuse_band(d: Diffusion, band: int, share: float) -> None:
    """Each site gives `share` of its content to each neighbour."""
    first = d.blocks * band // d.bands
    for n in range(d.blocks * (band + 1) // d.bands - first):
        diffuse_block(d, d.starts[first + n], waiting_place(d, band, n), share)
        if n >= 2 * d.lag:
            write_back(d, d.starts[first + n - d.lag], waiting_place(d, band, n - d.lag))


@entry
def end_step(d: Diffusion, edges: Edges) -> None:
    for band in range(d.bands):
        first = d.blocks * band // d.bands
        count = d.blocks * (band + 1) // d.bands - first
        for n in range(count):
            if n < d.lag or n >= count - d.lag:
                write_back(d, d.starts[first + n], waiting_place(d, band, n))
    for n in range(edges.total):
        d.field[edges.site[n]] += edges.change[n]
