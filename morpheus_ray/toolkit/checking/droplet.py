"""A cell as a round droplet, whose surface tension works against its volume constraint.

Its energy is E(V) = strength * (V - target)^2 + tension * surface(V). It collapses if E falls all the way down to one
site. A cell that starts as one site must also get over the hump that E has at small volumes.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

MARGIN = 1.5  # the strength must fall short by this factor, since the picture of a droplet is rough
FROZEN = 3  # at this many times the temperature, contact energy and a SurfaceConstraint can lock a cell's outline
_SAMPLES = 400


@dataclass(frozen=True)
class Droplet:
    dimensions: int
    target: float
    strength: float
    contact: float  # with the medium, per length
    contact_in_cluster: float  # its own half of the cheapest contact with a cell
    cells: float
    is_confluent: bool
    starts_as_one_site: bool
    keeps_round: bool
    weight: float  # what ShapeSurface counts per site length of a straight border
    temperature: float
    monte_carlo_steps: float

    @property
    def shrinks(self) -> bool:
        is_frozen = not self.starts_as_one_site and self.contact * self.weight > FROZEN * self.temperature
        return not (is_frozen and self.keeps_round) and replace(self, strength=MARGIN * self.strength)._fails()

    def sufficient_strength(self) -> float:
        """The first of 1, 2, 5, 10, ... that holds the cell with room to spare."""
        candidates = (digit * 10.0**power for power in range(12) for digit in (1, 2, 5))
        return next((each for each in candidates if not replace(self, strength=each / 4, cells=1)._fails()), 1e12)

    def _fails(self) -> bool:
        outside = 0 if self.is_confluent else self.cells ** (-1 / self.dimensions)
        shared = self.contact_in_cluster + outside * (self.contact - self.contact_in_cluster)
        if (np.diff(self._energies(shared)) > 0).all():
            return True
        energies = self._energies(self.contact)
        hump = energies[: int(np.argmax(np.diff(energies, append=-math.inf) <= 0)) + 1].max() - energies[0]
        return self.starts_as_one_site and bool(hump > self.temperature * math.log(10 * (self.monte_carlo_steps + 1)))

    def _energies(self, contact: float) -> NDArray[np.float64]:
        """From one site to the target."""
        tension = contact * self.weight
        volumes = np.geomspace(1, self.target, _SAMPLES)
        surfaces = np.sqrt(4 * math.pi * volumes) if self.dimensions == 2 else np.cbrt(36 * math.pi * volumes**2)
        energies: NDArray[np.float64] = self.strength * (volumes - self.target) ** 2 + tension * surfaces
        return energies
