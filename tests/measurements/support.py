"""States drawn by hand, with no simulator."""

import numpy as np

from morpheus_ray.engine.lattice import Lattice
from morpheus_ray.engine.recording.state import CENTER, Sites, Stage, State
from morpheus_ray.measurements import Formula

TYPES = {"A": 0, "B": 1}


def lattice_of(shape, kind=None, periodic="", domain=None):
    kind = kind or {1: "linear", 2: "square", 3: "cubic"}[len(shape)]
    size = (*shape[::-1], 1, 1)[:3]
    domain = None if domain is None else domain.reshape(size[::-1])
    return Lattice(kind, size, dict.fromkeys(periodic, "periodic"), domain=domain)


def coordinates(shape, kind=None):
    lattice = lattice_of(shape, kind)
    points = lattice.to_cartesian(np.argwhere(np.ones(lattice.shape))[:, ::-1])
    return [axis.reshape(shape) for axis in points.T]


def field_state(values, **lattice):
    lattice = lattice_of(values.shape, **lattice)
    cells = {name: np.zeros(0, int) for name in ("cell.id", "cell.type", *CENTER)}
    stage = Stage(lattice, site_symbols=frozenset("u"))
    return State(stage, 0, {}, cells, Sites(None, {"u": values.reshape(lattice.shape).astype(float)}))


def tissue_state(labels, types=None, properties=None, **lattice):
    """0 is medium. `types` maps a label to its type; the others are of type A."""
    lattice = lattice_of(np.shape(labels), **lattice)
    labels = np.reshape(labels, lattice.shape)
    ids = np.unique(labels[labels > 0])
    centers = np.reshape([np.argwhere(labels == each).mean(axis=0)[::-1] for each in ids], (-1, 3))
    cells = {
        "cell.id": ids,
        "cell.type": np.array([TYPES[(types or {}).get(each, "A")] for each in ids], int),
        "cell.volume": np.array([(labels == each).sum() for each in ids], float),
        **dict(zip(CENTER, lattice.to_cartesian(centers).T, strict=True)),
        **{name: np.array(values, float) for name, values in (properties or {}).items()},
    }
    stage = Stage(lattice, TYPES, cell_symbols=frozenset(cells))
    return State(stage, 0, {}, cells, Sites(np.where(labels > 0, labels, -1).astype(np.int32)))


def drawn(picture, **lattice):
    """Each letter is a cell: a small one of type A, a capital of type B."""
    labels = np.array([[0 if letter == "." else ord(letter) for letter in row] for row in picture.split()])
    return tissue_state(labels, dict.fromkeys(range(ord("A"), ord("Z") + 1), "B"), **lattice)


def course_states(times, values):
    stage = Stage(lattice_of((1,)))
    return [State(stage, float(time), {"v": float(value)}) for time, value in zip(times, values, strict=True)]


def measure(text, states):
    return Formula(text).value(states if isinstance(states, list) else [states])
