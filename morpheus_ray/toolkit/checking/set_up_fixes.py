"""A fix for each problem that the engine reports without one."""

from __future__ import annotations

import re
from dataclasses import replace

from morpheus_ray.morpheusml import Problem

_ADVICE = re.compile(r"(?:; |: |\. |, )(?=(?:add|use|give|write|set|log|remove|to use|a Mapper can) )", re.IGNORECASE)
_IGNORED = re.compile(r": ([\w-]+) (?:is ignored|has no effect)")
_INSIDE = "keep its Dimensions inside the lattice and the domain, with room for number-of-cells"
_LOWER_STEP = "give it a time-step above 0 that suits the StopTime"
_BY_TAG = {
    "Size": "give each dimension of the lattice at least 1 site, and fewer sites in all if they exceed the limit",
    "Domain": "make the shape overlap the lattice, and describe it by constants and the position",
    "Neighborhood": "choose a lower Order or Distance",
    "StopTime": "write a number that is not below StartTime",
    "InitRectangle": _INSIDE,
    "InitCircle": _INSIDE,
    "Population": "move or shrink its shapes, so that each has free sites on the lattice",
    "Diffusion": "write a rate of 0 or more that reads only Constants and Variables",
    "TIFFReader": "use a greyscale TIFF that fits on the lattice at its offset",
    "Output": 'give it mapping="average" or another mapping, and a target that is declared beside its parent',
    **dict.fromkeys(("System", "Logger", "Gnuplotter"), _LOWER_STEP),
}


def with_fix(problem: Problem) -> Problem:
    """The engine's own advice where its message ends in some, else what usually helps with that element."""
    if problem.fix:
        return problem
    cause, *advice = _ADVICE.split(problem.cause, maxsplit=1)
    if advice:
        return replace(problem, cause=cause, fix=advice[0][0].lower() + advice[0][1:])
    if ignored := _IGNORED.search(cause):
        return replace(problem, fix=f"remove {ignored[1]}")
    tag = cause.partition(":")[0]
    return replace(problem, fix=_BY_TAG.get(tag, "change it to meet this condition, or remove it"))
