"""Which model does what."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from morpheus_ray.evaluate.configuring import Configuration
from morpheus_ray.evaluate.judges import JudgeFactory
from morpheus_ray.evaluate.options import Options
from morpheus_ray.evaluate.prices import Prices
from morpheus_ray.evaluate.sections import SONNET, model_settings
from morpheus_ray.providers import ModelSettings


@dataclass(frozen=True)
class Models:
    simulator: ModelSettings
    judges: JudgeFactory
    analysis: ModelSettings
    """Also scores the sub-dimensions."""
    prices: Prices


def choose_models(configuration: Configuration, options: Options, typed_prices: Iterable[str]) -> Models:
    config = configuration.values
    prices = Prices(config.limits.prices, options.prices)
    main, scoring = config.model, config.scoring
    provider = model_settings(main.id).provider
    named: list[ModelSettings] = []

    def settings(name: str, base_url: str | None) -> ModelSettings:
        # An endpoint speaks one provider's protocol.
        named.append(model := prices.put_on(model_settings(name)))
        return replace(
            model,
            base_url=base_url or (main.base_url if model.provider == provider else None),
            request_timeout_s=main.read_timeout,
            connect_timeout_s=main.connect_timeout,
            max_retries=main.retries,
        )

    if flagged := options.judge_model or options.model:
        judge, analysis, by_category = flagged, flagged, dict.fromkeys(config.judges.models, flagged)
    else:
        judge = scoring.eval_model or (main.id if main.id.lower().startswith(f"{provider}:") else SONNET)
        analysis, by_category = scoring.analysis_model or judge, config.judges.models
    judges_url = options.judge_base_url if flagged else scoring.base_url

    def judging(name: str) -> ModelSettings:
        return settings(name, judges_url if model_settings(name).provider == model_settings(judge).provider else None)

    for category, name in by_category.items():
        with configuration.about("judges", "models", category):
            JudgeFactory(judging(judge), models={category: judging(name)})
    with configuration.about("judges", "load"):
        own_models = {category: judging(name) for category, name in by_category.items()}
        judges = JudgeFactory(judging(judge), list(config.judges.load), own_models)
    simulator = replace(
        settings(main.id, None),
        temperature=main.temperature,
        max_tokens=main.max_tokens,
        reasoning_effort=main.reasoning_effort,
    )
    models = Models(simulator, judges, judging(analysis), prices)
    if config.target.chosen_mode == "builtin" and config.target.builtin.model:
        named.append(model_settings(config.target.builtin.model))
    prices.check_names(typed_prices, named)
    return models
