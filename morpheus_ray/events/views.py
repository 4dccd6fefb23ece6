"""What is derived from a log for people and tables: token totals, transcripts and flat rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from morpheus_ray.events.types import Event, ModelReplied, Noted, Record, RequestFailed, Tokens, ToolReturned, TurnEnded


@dataclass(frozen=True)
class EventRow:
    sequence: int
    epoch: int
    time: datetime
    turn: int
    kind: str
    tool: str | None
    ok: bool | None
    duration_s: float | None
    input_tokens: int | None
    cached_input_tokens: int | None
    cache_write_input_tokens: int | None
    output_tokens: int | None
    reasoning_output_tokens: int | None
    text: str | None
    payload: str
    """The rest of the event, as JSON."""


def total_tokens(records: Iterable[Record]) -> Tokens:
    return sum((record.event.tokens for record in records if isinstance(record.event, ModelReplied)), Tokens())


def write_transcript(records: Iterable[Record], path: Path, turn: int | None = None) -> None:
    """Write one JSON line per record of the turn, or of the whole log."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for record in records:
            if turn in (None, record.turn):
                print(record.model_dump_json(exclude={"event": {"message"}}), file=file)


def event_rows(records: Iterable[Record]) -> list[EventRow]:
    return [_row(record) for record in records]


def _row(record: Record) -> EventRow:
    event = record.event
    tokens = event.tokens if isinstance(event, ModelReplied) else None
    return EventRow(
        sequence=record.sequence,
        epoch=record.epoch,
        time=record.time,
        turn=record.turn,
        kind=event.kind,
        tool=getattr(event, "tool", None),
        ok=_succeeded(event),
        duration_s=getattr(event, "duration_s", None),
        input_tokens=tokens.input if tokens else None,
        cached_input_tokens=tokens.cached_input if tokens else None,
        cache_write_input_tokens=tokens.cache_write_input if tokens else None,
        output_tokens=tokens.output if tokens else None,
        reasoning_output_tokens=tokens.reasoning_output if tokens else None,
        text=event.topic if isinstance(event, Noted) else getattr(event, "text", None),
        payload=event.model_dump_json(exclude={"kind", "tool", "ok", "duration_s", "tokens", "text", "message"}),
    )


def _succeeded(event: Event) -> bool | None:
    match event:
        case ToolReturned():
            return event.ok
        case TurnEnded():
            return event.outcome == "answered"
        case RequestFailed():
            return False
    return None
