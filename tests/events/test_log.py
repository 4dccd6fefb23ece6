import asyncio
import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from morpheus_ray.events import (
    EventLog,
    LogError,
    ModelReplied,
    Noted,
    Tokens,
    ToolReturned,
    TurnEnded,
    TurnStarted,
    event_rows,
    read_records,
    total_tokens,
    write_transcript,
)

REPLY = ModelReplied(text="Hi.", tokens=Tokens(input=5, cached_input=2, output=3), duration_s=1.5, message={"a": 1})
TWO_TURNS = [
    Noted(topic="staged", data={"pages": 3}),
    TurnStarted(text="One."),
    REPLY,
    ToolReturned(call_id="c", tool="read", ok=False, text="{}"),
    TurnEnded(outcome="step_limit"),
    TurnStarted(text="Two\nlines \u2028."),
    REPLY,
]


class ObjectStore:
    """Can neither append nor overwrite."""

    def __init__(self):
        self.objects = {}

    def write(self, folder, name, data):
        assert (folder, name) not in self.objects
        self.objects[folder, name] = data

    def read(self, folder, name):
        return self.objects[folder, name]

    def names(self, folder):
        return [name for place, name in self.objects if place == folder]


def write(place, events):
    async def append_all():
        log = await EventLog.open(place)
        await asyncio.gather(*map(log.append, events))
        return log

    return asyncio.run(append_all())


def test_records_come_back_in_order_with_their_turns(tmp_path):
    write(tmp_path, TWO_TURNS[:3])
    log = write(tmp_path, TWO_TURNS[3:])
    records = read_records(tmp_path)
    assert records == log.records
    assert [record.event for record in records] == TWO_TURNS
    assert [record.turn for record in records] == [0, 1, 1, 1, 1, 2, 2]
    assert [record.epoch for record in records] == [1, 1, 1, 2, 2, 2, 2]


@example([None, None, None, 0, None, 1, 4])
@given(st.lists(st.none() | st.integers(0, 5), max_size=25))
def test_the_newest_writer_wins_whatever_the_others_write(moves):
    """None opens a new writer; a number makes one of the writers so far append."""

    async def play():
        store = ObjectStore()
        writers = [await EventLog.open(store)]
        for number, move in enumerate(moves):
            if move is None:
                writers.append(await EventLog.open(store))
            else:
                await writers[move % len(writers)].append(Noted(topic=str(number)))
            assert read_records(store) == writers[-1].records

    asyncio.run(play())


def test_a_cancelled_append_still_takes_its_number(tmp_path):
    async def cancel_one():
        log = await EventLog.open(tmp_path)
        first = asyncio.create_task(log.append(Noted(topic="first")))
        await asyncio.sleep(0)
        first.cancel()
        await log.append(Noted(topic="second"))

    asyncio.run(cancel_one())
    assert [record.event.topic for record in read_records(tmp_path)] == ["first", "second"]


def test_equal_images_are_stored_once(tmp_path):
    async def twice():
        log = await EventLog.open(tmp_path)
        blobs = [await log.put_blob(b"same", media_type="image/png", name=name) for name in "ab"]
        return await log.get_blob(blobs[1])

    assert asyncio.run(twice()) == b"same"
    assert len(list((tmp_path / "blobs").iterdir())) == 1


def test_a_missing_log_is_empty_and_reading_creates_nothing(tmp_path):
    assert read_records(tmp_path / "none") == []
    assert list(tmp_path.iterdir()) == []


def test_the_log_goes_on_from_a_segment_lost_in_a_power_cut(tmp_path):
    write(tmp_path, TWO_TURNS)
    (tmp_path / "segments/0001-00000002.json").write_bytes(b"")
    write(tmp_path, [Noted(topic="recovered")])
    assert [record.event.kind for record in read_records(tmp_path)] == ["noted", "turn_started", "noted"]


@pytest.mark.parametrize(("content", "cause"), [('{"format": 2}', "has format 2"), ('{"form', "damaged record")])
def test_an_unreadable_segment_is_named(tmp_path, content, cause):
    write(tmp_path, TWO_TURNS)
    (tmp_path / "segments/0001-00000001.json").write_text(content)
    with pytest.raises(LogError, match=rf"0001-00000001\.json: .*{cause}"):
        read_records(tmp_path)


def test_views(tmp_path):
    records = write(tmp_path, TWO_TURNS).records
    tokens = total_tokens(records)
    assert (tokens.input, tokens.cached_input, tokens.total) == (10, 4, 16)

    write_transcript(records, tmp_path / "transcripts/second.jsonl", turn=2)
    lines = [json.loads(line)["event"] for line in (tmp_path / "transcripts/second.jsonl").read_bytes().splitlines()]
    assert [line["text"] for line in lines] == ["Two\nlines \u2028.", "Hi."]
    assert "message" not in lines[1]

    noted, _, reply, result, ended, *_ = event_rows(records)
    assert (noted.text, json.loads(noted.payload)["data"]) == ("staged", {"pages": 3})
    assert (reply.input_tokens, reply.duration_s, reply.ok) == (5, 1.5, None)
    assert (result.tool, result.ok, result.input_tokens) == ("read", False, None)
    assert (ended.ok, json.loads(ended.payload)["outcome"]) == (False, "step_limit")
