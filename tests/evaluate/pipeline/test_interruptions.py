"""What the driver's death and Ctrl+C leave of an evaluation."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from morpheus_ray.actors.workplace import SessionLost
from morpheus_ray.evaluate.journal import Journal
from morpheus_ray.evaluate.running import _hurried_by_ctrl_c
from morpheus_ray.events import EventLog


@pytest.mark.parametrize("in_driver", [False, True])
def test_the_drivers_death_counts_only_against_an_agent_that_ran_in_it(tmp_path, in_driver):
    async def lost_tries():
        journal = Journal(log := await EventLog.open(tmp_path), 0)
        async with journal.trying("came back", in_driver=in_driver):
            pass
        with contextlib.suppress(SessionLost):
            async with journal.trying("lost its host", in_driver=in_driver):
                raise SessionLost("Gone.")
        async with journal.trying("open", in_driver=in_driver):
            return Journal(log, 0).lost_tries

    assert dict(asyncio.run(lost_tries())) == {"came back": 0, "lost its host": 1, "open": int(in_driver)}


def test_ctrl_c_ends_the_wait_for_the_store_before_the_work_unwinds():
    happened = []

    async def work():
        try:
            await asyncio.Event().wait()
        finally:
            happened.append("last write")
            raise OSError("The store is down.")

    async def interrupt():
        claim = SimpleNamespace(stop_waiting=lambda: happened.append("no more waiting"))
        running = asyncio.create_task(_hurried_by_ctrl_c(claim, work()))
        await asyncio.sleep(0.01)
        running.cancel()
        await running

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(interrupt())
    assert happened == ["no more waiting", "last write"]
