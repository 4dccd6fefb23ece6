"""Opens everything that a simulation writes into its folder."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path

from morpheus_ray.engine.output import open_output
from morpheus_ray.engine.output.journals import JournalFiles
from morpheus_ray.engine.output.view import Output
from morpheus_ray.engine.simulation import Simulation
from morpheus_ray.morpheusml.model import Element


def open_writers(
    simulation: Simulation, folder: Path, closing: ExitStack
) -> tuple[dict[Element, Output], JournalFiles]:
    folder.mkdir(parents=True, exist_ok=True)
    outputs = {}
    for each in simulation.outputs:
        outputs[each.element] = open_output(each.element, simulation.view, folder)
        closing.callback(outputs[each.element].close)
    journals = JournalFiles(simulation, folder)
    closing.callback(journals.close)
    return outputs, journals
