"""The three things that `evaluate` does. Each returns the exit code."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from morpheus_ray.evaluate.configuring import Configuration, shown
from morpheus_ray.evaluate.display import Display, table_of
from morpheus_ray.evaluate.errors import EvaluationError
from morpheus_ray.evaluate.judges import SUBDIMENSIONS, personas
from morpheus_ray.evaluate.options import Options
from morpheus_ray.evaluate.preparing import registry_of
from morpheus_ray.evaluate.running import evaluate
from morpheus_ray.evaluate.runs import ExitCode
from morpheus_ray.evaluate.summary import show_result
from morpheus_ray.yaml_files import YamlError


def carry_out(flags: dict[str, Any]) -> int:
    def work(display: Display) -> ExitCode:
        show_result(result := evaluate(watcher=display, **flags), display, flags.get("address"))
        return result.exit_code

    return _shown(work)


def initialise(folder: Path, model: str | None, base_url: str | None) -> int:
    def work(display: Display) -> ExitCode:
        from morpheus_ray.evaluate.starter import write_starter

        for file in write_starter(folder, model, base_url):
            display.say(f"Wrote {shown(file)}")
        going_there = f"cd {shlex.quote(str(folder))} && " * (folder != Path())
        display.say(f"Next: {going_there}morpheus-ray evaluate")
        return ExitCode.PASSED

    return _shown(work)


def list_dimensions(config: Path | None, only: str | None) -> int:
    def work(display: Display) -> ExitCode:
        configuration = Configuration(Options(config=config, dimensions=only), only_dimensions=True)
        registry = registry_of(configuration)
        with configuration.about("dimensions", "filter"):
            dimensions = registry.filter(only or "all")
        rows = [
            (
                each.id,
                each.name + " (custom)" * each.is_custom,
                each.category,
                each.persona or "",
                " ".join(name for name, members in registry.presets.items() if each.id in members),
            )
            for each in dimensions
        ]
        display.show(table_of(("Id", "Dimension", "Category", "Persona", "Presets"), rows))
        if not only:
            display.show(table_of(("Id", "Sub-dimension"), SUBDIMENSIONS.items()))
            people = ((each.name, each.kind, each.description) for each in personas().values())
            display.show(table_of(("Persona", "Kind", "Who"), people))
        return ExitCode.PASSED

    return _shown(work)


def _shown(work: Callable[[Display], ExitCode]) -> int:
    with Display() as display:
        try:
            return int(work(display))
        except (EvaluationError, YamlError) as error:
            display.fail(str(error))
            return int(ExitCode.BAD_INPUT)
        except KeyboardInterrupt:
            display.fail("Interrupted.")
            return int(ExitCode.INTERRUPTED)
