"""One configuration from the file, the environment and the flags. An error names where the value came from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from morpheus_ray.evaluate.config import WITHOUT_EFFECT, Config
from morpheus_ray.evaluate.errors import EvaluationError
from morpheus_ray.evaluate.options import Options
from morpheus_ray.evaluate.sections import SONNET, model_settings
from morpheus_ray.evaluate.targets import TARGET_PLACEHOLDERS
from morpheus_ray.home_paths import expanded
from morpheus_ray.results.locations import Location
from morpheus_ray.yaml_files import MOST_PROBLEMS, Misplaced, Steps, YamlDocument, causes, read_text

FILE_NAMES = ("configMorpheus.yml", "configMorpheus.yaml")
VARIABLE = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*\}\}")
SHORTEST_SECRET = 8

UNLESS_IN_FILE = {
    "EVAL_DIMENSIONS": ("dimensions", "filter"),
    "EVAL_MODEL": ("scoring", "eval_model"),
    "ANALYSIS_MODEL_ID": ("scoring", "analysis_model"),
    "REGRESSION_THRESHOLD": ("thresholds", "regression"),
    "GUARDRAIL_ID": ("guardrail", "id"),
    "SNS_TOPIC_ARN": ("persistence", "sns_topic_arn"),
}
BEFORE_FILE = {"MAX_TURNS": ("simulation", "max_turns"), "TOTAL_SIMULATIONS": ("simulation", "total_simulations")}
KEY_OF_OPTION = {
    "model": ("model", "id"),
    "base_url": ("model", "base_url"),
    "judge_model": ("scoring", "eval_model"),
    "judge_base_url": ("scoring", "base_url"),
    "dimensions": ("dimensions", "filter"),
    "max_cost": ("limits", "max_cost"),
    "max_concurrent_requests": ("limits", "max_concurrent_requests"),
}


def find_config() -> Path | None:
    places = (Path(folder, name) for folder in (".", "src") for name in FILE_NAMES)
    return next((path for path in places if path.exists()), None)


class Configuration:
    """The values, and the place of each."""

    def __init__(self, options: Options, *, only_dimensions: bool = False) -> None:
        """With `only_dimensions`, no key has to be in the environment just to list them."""
        self.file = options.config or find_config()
        self.folder = (self.file.parent if self.file else Path()).absolute()
        self._document = YamlDocument(read_text(self.file), shown(self.file)) if self.file else None
        self._outside: dict[Steps, str] = {}
        """The variable or flag behind each value that is not the file's."""
        self._substituted: dict[str, str] = {}
        data = self._document.data if self._document else {}
        if isinstance(data, dict) and only_dimensions:
            data = {"dimensions": data.get("dimensions")}
        if isinstance(data := self._substitute(data, ()), dict):
            self._overlay(data, options)
        try:
            self.values = Config.model_validate(data)
        except ValidationError as error:
            problems = dict.fromkeys(self.problem(steps, cause) for steps, cause in causes(Config, error))
            raise EvaluationError("\n".join(list(problems)[:MOST_PROBLEMS])) from None
        self.notices = [
            f"{'.'.join(key)} has no effect: {why}." for key, why in WITHOUT_EFFECT.items() if _holds(data, key)
        ]
        if _holds(data, ("model", "temperature")) and model_settings(self.values.model.id).provider == "anthropic":
            self.notices.append("model.temperature has no effect: Anthropic's own API takes none.")

    def path(self, written: str) -> Path:
        return self.folder / expanded(written)

    def problem(self, steps: Sequence[str | int], cause: str) -> str:
        for value, name in self._substituted.items():  # Errors end up in CI logs.
            cause = re.sub(re.escape(value[:SHORTEST_SECRET]) + r"[^\s']*", f"{{{{{name}}}}}", cause)
        steps = tuple(steps)
        if origin := next((name for key, name in self._outside.items() if steps[: len(key)] == key), None):
            return f"error: {origin}: {cause.removeprefix(f'{steps[-1]}: ')}"
        if self._document:
            return self._document.problem(steps, cause)
        return f"There is no {FILE_NAMES[0]} here or in src/ (`morpheus-ray evaluate --init` writes one): {cause}"

    @contextmanager
    def about(self, *steps: str | int) -> Iterator[None]:
        """Gives a `ValueError` in the block the place of this key."""
        try:
            yield
        except ValueError as error:
            below = error.steps if isinstance(error, Misplaced) else ()
            raise EvaluationError(self.problem((*steps, *below), str(error))) from None

    def _substitute(self, value: Any, steps: Steps) -> Any:
        if isinstance(value, dict):
            return {key: self._substitute(each, (*steps, key)) for key, each in value.items()}
        if isinstance(value, list):
            return [self._substitute(each, (*steps, index)) for index, each in enumerate(value)]
        return VARIABLE.sub(lambda match: self._value_of(match, steps), value) if isinstance(value, str) else value

    def _value_of(self, match: re.Match[str], steps: Steps) -> str:
        name = match[1]
        if steps[:1] == ("target",) and name in TARGET_PLACEHOLDERS:
            return match[0]
        # CI systems pass a secret that does not exist as an empty variable.
        if not (value := os.environ.get(name, "")):
            state = "empty" if name in os.environ else "not set"
            raise EvaluationError(self.problem(steps, f"the environment variable {name} is {state}"))
        if len(value) >= SHORTEST_SECRET:
            self._substituted[value] = name
        return value

    def _overlay(self, data: dict[str, Any], options: Options) -> None:
        for name, key in (UNLESS_IN_FILE | BEFORE_FILE).items():
            section = data.get(key[0])
            in_file = isinstance(section, dict) and section.get(key[1]) not in (None, "")
            if (text := os.environ.get(name, "").strip()) and (name in BEFORE_FILE or not in_file):
                self._put(data, key, text, name)
        if options.model and isinstance(model := data.get("model"), dict):
            # The file's endpoint is for the file's provider, and must not be sent another's key.
            with suppress(ValueError):
                if model_settings(options.model).provider != model_settings(str(model.get("id") or SONNET)).provider:
                    model.pop("base_url", None)
        for name, key in KEY_OF_OPTION.items():
            if (value := getattr(options, name)) is not None:
                self._put(data, key, value, f"--{name.replace('_', '-')}")

    def _put(self, data: dict[str, Any], key: tuple[str, str], value: object, origin: str) -> None:
        if isinstance(section := data.get(key[0]) or {}, dict):
            data[key[0]] = section | {key[1]: value}
            self._outside[key] = origin


def _holds(data: Any, steps: Sequence[str]) -> bool:
    return not steps or (isinstance(data, dict) and steps[0] in data and _holds(data[steps[0]], steps[1:]))


def shown(path: Location) -> str:
    """As short as it can be from here."""
    here = Path.cwd()
    return str(path.relative_to(here) if isinstance(path, Path) and path.is_relative_to(here) else path)
