import asyncio
import itertools
import json
import shlex
from contextlib import asynccontextmanager
from dataclasses import replace

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morpheus_ray import power
from morpheus_ray.harness.autopilot import background, control, pilot
from morpheus_ray.harness.autopilot.commands import Cockpit, autopilot_command, close_and_carry_on, split_flags
from morpheus_ray.harness.autopilot.jobs import Job
from morpheus_ray.harness.conversation import Conversation
from morpheus_ray.harness.errors import HarnessError
from tests.scripted_server import OUTPUT_TOKENS, call, fail, say
from tests.support import until

pytestmark = pytest.mark.anyio
WEIGHT = 60 + 0.1 * 40 + 10


@asynccontextmanager
async def talking(server, project):
    conversation = await Conversation.create(server.options, project)
    try:
        yield conversation
    finally:
        await conversation.close()


async def ended(conversation):
    await until(lambda: Cockpit.of(conversation).pilot is None)
    await conversation.idle()
    assert (conversation.rules, conversation.snapshot.mode) == (None, None)
    return Job.all(conversation.options.home)[0].read()


def busywork():
    numbers = itertools.count()
    return lambda request: (
        call("write_file", filePath=f"{(number := next(numbers))}.txt", content=str(number))
        if request.tools and request.body.get("tool_choice") != "none"
        else say("So far.")
    )


def sleeping():
    return call("bash", command="echo $$ > pid.new; mv pid.new pid; exec sleep 600")


async def test_the_goal_has_full_access_and_the_saved_mode_is_untouched(model, project, home):
    outside = project.parent / "outside.txt"
    write = call("write_file", filePath=str(outside), content="x")
    server = model([write, say("Done."), write, say("I tried.")])
    async with talking(server, project) as conversation:
        conversation.can_ask = False
        await conversation.submit("/autopilot on")
        await conversation.idle()
        assert conversation.snapshot.mode == "autopilot · armed"
        await conversation.submit("Write the file outside")
        record = await ended(conversation)
        assert (record.state, record.used.steps, record.used.cycles) == ("completed", 2, 1)
        assert outside.read_text() == "x"
        outside.unlink()
        await conversation.run("Once more")
        assert not outside.exists()
    assert not (home / "config.json").exists()
    folder = Job.all(home)[0].folder
    assert (folder / "result.md").read_text() == "Done.\n"
    assert "turn.finished" in [json.loads(line)["type"] for line in (folder / "events.jsonl").read_text().splitlines()]


async def test_the_command_decides_and_not_the_model(model, project):
    server = model([say("It is done."), call("write_file", filePath="proof", content=""), say("Now it is.")])
    async with talking(server, project) as conversation:
        await conversation.submit("/autopilot --until 'ls proof' Leave the proof, and don't lie")
        record = await ended(conversation)
    assert (record.state, record.used.cycles, record.goal.text) == ("completed", 2, "Leave the proof, and don't lie")
    assert "No such file" in server.asked[1].texts[-1]


async def test_a_key_that_the_command_prints_reaches_neither_the_model_nor_the_job(model, project, home, monkeypatch):
    server = model([say("It is done.")] * 2)
    monkeypatch.setenv("ANTHROPIC_API_KEY", key := "sk-" + "7" * 30)
    async with talking(server, project) as conversation:
        await conversation.submit("/autopilot --max-cycles 2 --until 'echo is $ANTHROPIC_API_KEY; false' Do the work")
        record = await ended(conversation)
    assert "is [hidden" in server.asked[1].text and key not in record.model_dump_json()


async def test_a_step_limit_starts_another_cycle_and_resume_needs_a_higher_limit(model, project):
    server = model(busywork())
    async with talking(server, project) as conversation:
        await conversation.set_max_steps(2)
        await conversation.submit("/autopilot --max-cycles 2 Keep on writing files")
        record = await ended(conversation)
        assert (record.state, record.reason) == ("limit", "It reached --max-cycles 2.")
        assert len(list(project.glob("*.txt"))) == 4
        with pytest.raises(HarnessError, match="higher limit"):
            await autopilot_command(conversation, "resume")
        aside = await conversation.run("Something else")
        await conversation.submit("/autopilot resume --max-cycles=3")
        resumed = await ended(conversation)
    assert aside.steps and (resumed.used.cycles, resumed.used.steps) == (3, record.used.steps * 3 // 2)
    assert all("Keep on writing files" in request.texts[0] for request in server.asked[-2:])


async def test_the_token_limit_is_of_the_whole_goal(model, project):
    async with talking(model(busywork()), project) as conversation:
        await conversation.submit(f"/autopilot --max-steps 2 --max-tokens {8 * WEIGHT:.0f} Keep on writing files")
        record = await ended(conversation)
    assert record.state == "limit" and "--max-tokens" in record.reason
    assert record.used.cycles > 1 and 7 * WEIGHT <= record.used.tokens <= 10 * WEIGHT


@pytest.mark.parametrize(
    ("reply", "state"),
    [(say("**BLOCKED:** which lattice?"), "blocked"), (fail(401), "failed"), (say("No.", "refused"), "failed")],
)
async def test_what_more_cycles_cannot_mend_ends_the_goal(model, project, reply, state):
    async with talking(model(lambda _: reply), project) as conversation:
        await conversation.submit("/autopilot --until false Build the model")
        record = await ended(conversation)
    assert (record.state, record.used.cycles) == (state, 1)


@pytest.mark.parametrize(("errors", "state"), [(2, "completed"), (3, "failed")])
async def test_an_outage_after_the_first_reply_is_waited_out(model, project, monkeypatch, errors, state):
    monkeypatch.setattr(pilot, "OUTAGE_PAUSES_S", (0.01, 0.01))
    async with talking(model([call("list_dir"), *[fail(401)] * errors, say("Done.")]), project) as conversation:
        await conversation.submit("/autopilot Build the model")
        record = await ended(conversation)
    assert (record.state, record.used.cycles) == (state, 1)


async def test_a_closed_terminal_hands_the_goal_to_the_background_with_its_queue(model, project, monkeypatch):
    launched = []
    monkeypatch.setattr(control, "launch", launched.append)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    server = model([sleeping(), say("Done."), say("Plotted."), say("Written.")])
    async with talking(server, project) as conversation:
        await conversation.submit("/autopilot Wait for ten minutes")
        await until((project / "pid").exists)
        await conversation.submit("Then plot it")
        await until(lambda: Job.all(conversation.options.home)[0].read().queued)  # for a crash
        await conversation.submit("Then write it up")
        await close_and_carry_on(conversation)
    await asyncio.to_thread(background.main, *launched)
    record = launched[0].read()
    assert (record.state, record.session_id, record.used.steps) == ("completed", conversation.id, 4)
    assert [request.texts[-1] for request in server.asked[2:]] == ["Then plot it", "Then write it up"]
    assert record.queued == ()


@pytest.mark.parametrize(("of_chat", "of_goal"), [(2.5, 100), (100, 2.5)])
async def test_a_goal_is_held_to_its_own_limit_on_cost_and_to_the_conversations(model, project, of_chat, of_goal):
    server = model(busywork())
    server.options = replace(server.options, max_cost=of_chat).priced([f"0/{10**6 / OUTPUT_TOKENS}"])
    async with talking(server, project) as conversation:
        await conversation.submit(f"/autopilot --max-cost {of_goal} Write many files")
        record = await ended(conversation)
        assert (record.state, record.used.cost_usd, len(server.requests)) == ("limit", 3, 3)
        assert record.reason.startswith("The limit on cost, $2.5, is reached")
        await conversation.set_max_steps(1)
        assert (await conversation.run("One more")).is_over_cost == (of_chat < of_goal)


async def test_a_goal_takes_to_the_background_only_what_the_conversation_had_left(model, project, monkeypatch):
    launched = []
    monkeypatch.setattr(control, "launch", launched.append)
    server = model([say("Hello."), sleeping()])
    server.options = replace(server.options, max_cost=10).priced([f"0/{10**6 / OUTPUT_TOKENS}"])
    async with talking(server, project) as conversation:
        await conversation.rename("No title is asked for")
        await conversation.run("Hello")
        await conversation.submit("/autopilot Wait for ten minutes")
        await until((project / "pid").exists)
        await close_and_carry_on(conversation)
    record = launched[0].read()
    assert (record.used.cost_usd, record.limits.max_cost, record.options.max_cost) == (1, 9, None)


@pytest.mark.parametrize("way", ["/autopilot off", "/stop", "from outside", "hours"])
async def test_each_way_of_ending_also_ends_the_running_command(model, project, home, way):
    async with talking(model([sleeping()]), project) as conversation:
        await conversation.submit("/autopilot Wait for ten minutes")
        await until((project / "pid").exists)
        command = psutil.Process(int((project / "pid").read_text()))
        with pytest.raises(HarnessError, match="already has a goal"):
            await autopilot_command(conversation, "Do another thing")
        await conversation.submit("Then plot it")
        if way == "hours":
            Cockpit.of(conversation).pilot._began -= 8 * 3600
        elif way == "from outside":
            await asyncio.to_thread(control.stop, control.the_running_job(home))
        else:
            await conversation.submit(way)
        record = await ended(conversation)
        assert (record.state, record.queued) == (("limit", ("Then plot it",)) if way == "hours" else ("stopped", ()))
        assert not command.is_running()


async def test_lid_ready_shows_once_confirmed_and_the_timer_is_left_alone(model, project, logind):
    async with talking(model([sleeping()]), project) as conversation:
        await conversation.submit("/awake 4h")
        await conversation.submit("/autopilot Wait for ten minutes")
        await until(lambda: conversation.snapshot.mode == "autopilot · lid ready")
        assert "closing the lid: prevented" in await autopilot_command(conversation, "status")
        await conversation.submit("/autopilot off")
        await ended(conversation)
    assert power.status().holders == () and power.status().timer_s > 3 * 3600


@pytest.mark.parametrize(
    "argument",
    ["of", "stauts", "stop it", "--hours nan Do the work", "--max-step 3 Do it", "--until 'x Do it", "--until x"],
)
async def test_bad_input_starts_nothing(model, project, home, argument):
    async with talking(model([]), project) as conversation:
        with pytest.raises(HarnessError):
            await autopilot_command(conversation, argument)
    assert Job.all(home) == []


@given(st.text(min_size=1), st.text(min_size=1).map(lambda text: "x" + text))
def test_a_quoted_command_and_any_goal_come_through_unchanged(command, goal):
    assert split_flags(f"--until {shlex.quote(command)} {goal}") == ({"until": command}, goal)
