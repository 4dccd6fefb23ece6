"""What a turn may spend, and what a session has spent. Only what providers report is counted."""

from __future__ import annotations

from dataclasses import dataclass

from morpheus_ray.events import EventLog, ModelReplied, Noted, Record, SessionStarted, Tokens
from morpheus_ray.events.types import Frozen
from morpheus_ray.harness.protocol import Counts, StopReason, Usage

STEPS, MORE_STEPS, MOST_STEPS = 25, 5, 50
CACHED_WEIGHT = 0.1
RESERVE, RESERVE_SHARE = 32_000, 0.15
SPENT = "spent"


@dataclass(frozen=True)
class TurnRules:
    max_steps: int | None = None
    """None: the session's limit if it has one, else 25, which grows while files are being changed."""
    token_budget: float = 300_000
    full_access: bool = False
    instructions: str = ""
    unattended: bool = False
    """Nobody is there to answer a question."""


@dataclass(frozen=True)
class TurnResult:
    thread_id: str
    stop_reason: StopReason
    response: str = ""
    error: str | None = None
    steps: int = 0
    weighted_tokens: float = 0.0
    is_over_cost: bool = False
    """The error is that `--max-cost` is reached."""


def weighted(tokens: Tokens) -> float:
    return tokens.input - (1 - CACHED_WEIGHT) * tokens.cached_input + tokens.output


@dataclass
class Budget:
    tokens: float
    max_steps: int | None = None
    spent: float = 0.0
    _grown_steps: int = STEPS

    @property
    def left(self) -> float:
        """Without the reserve for the summary."""
        return self.tokens - min(RESERVE, int(RESERVE_SHARE * self.tokens)) - self.spent

    def limit_reached(self, steps: int, changed_files: bool) -> StopReason | None:
        if changed_files and steps + 1 >= self._grown_steps:
            self._grown_steps = min(MOST_STEPS, self._grown_steps + MORE_STEPS)
        if self.left <= 0:
            return "token_budget"
        return "step_limit" if steps >= (self.max_steps or self._grown_steps) else None


class Spent(Frozen):
    """Use that is not a step of the main agent: a worker's, a title's, or what an imported session had used."""

    model: str
    tokens: Tokens = Tokens()
    weighted: float
    cost_usd: float | None = None

    @classmethod
    def of(cls, model: str, reply: ModelReplied) -> Spent:
        cost_usd = reply.cost.total if reply.cost else None
        return cls(model=model, tokens=reply.tokens, weighted=weighted(reply.tokens), cost_usd=cost_usd)

    def note(self) -> Noted:
        return Noted(topic=SPENT, data=self.model_dump())


class Ledger:
    """A session's totals, folded from its log."""

    def __init__(self, log: EventLog) -> None:
        self.weighted = 0.0
        self.by_model: dict[str, Tokens] = {}
        self.known_cost_usd = 0.0
        self._is_all_priced = True
        self._model = ""
        self._peak = 0
        for record in log.records:
            self._fold(record)
        log.subscribe(self._fold)

    @property
    def cost_usd(self) -> float | None:
        return self.known_cost_usd if self._is_all_priced else None

    def usage(self, context_limit: int | None) -> Usage:
        total = sum(self.by_model.values(), Tokens())
        return Usage(
            **dict(_counts(total)),
            peak_context_tokens=self._peak,
            context_limit=context_limit,
            cost_usd=self.cost_usd,
            reported=total.total > 0,
            by_model={model: _counts(tokens) for model, tokens in self.by_model.items()},
        )

    def _fold(self, record: Record) -> None:
        match record.event:
            case SessionStarted(model=model):
                self._model = model
            case ModelReplied(tokens=tokens) as reply if tokens.total:
                self._peak = max(self._peak, tokens.input)
                self._add(Spent.of(self._model, reply))
            case ModelReplied(duration_s=duration_s) if duration_s:  # A real request, whose use was not reported.
                self._is_all_priced = False
            case Noted(topic=topic, data=data) if topic == SPENT:
                self._add(Spent.model_validate(data))

    def _add(self, spent: Spent) -> None:
        self.weighted += spent.weighted
        self.known_cost_usd += spent.cost_usd or 0.0
        self._is_all_priced &= spent.cost_usd is not None
        self.by_model[spent.model] = self.by_model.get(spent.model, Tokens()) + spent.tokens


COUNTS = {
    "prompt_tokens": "input",
    "completion_tokens": "output",
    "cached_input_tokens": "cached_input",
    "cache_creation_input_tokens": "cache_write_input",
    "reasoning_tokens": "reasoning_output",
}


def _counts(tokens: Tokens) -> Counts:
    return Counts(**{theirs: getattr(tokens, ours) for theirs, ours in COUNTS.items()}, total_tokens=tokens.total)


def tokens_of(counts: Counts) -> Tokens:
    return Tokens(**{ours: getattr(counts, theirs) or 0 for theirs, ours in COUNTS.items()})
