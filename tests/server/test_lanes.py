"""Requests that arrive in one turn of the event loop."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ngramstore import Store
from ngramstore.db.database import Database
from ngramstore.server.lanes import Lane
from ngramstore.server.options import MAX_WAITING
from ngramstore.server.responses import Refusal


@pytest.fixture
def lane(sqlite):
    with Store(sqlite) as store, closing(Lane(store, 2, 60, "", patience=0.01)) as made:
        yield made


def together(lane, *jobs):
    async def run():
        return await asyncio.gather(*map(lane.run, jobs), return_exceptions=True)

    return asyncio.run(run())


def test_a_slow_job_holds_up_none_that_came_with_it(lane):
    second_ran = threading.Event()
    assert together(lane, lambda: second_ran.wait(30), second_ran.set) == [(True, []), (None, [])]


def test_an_error_reaches_only_its_own_request(lane):
    first, second = together(lane, lambda: [][0], lambda: 2)
    assert isinstance(first, IndexError) and second == (2, [])


def test_several_event_loops_can_share_a_lane(lane):
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda number: together(lane, lambda: number), range(400), timeout=60)
        assert list(answers) == [[(number, [])] for number in range(400)]


def test_requests_beyond_the_limit_are_refused(lane):
    *answered, refused = together(lane, *[lambda: 1] * (MAX_WAITING + 1))
    assert answered == [(1, [])] * MAX_WAITING and isinstance(refused, Refusal) and refused.status == 503


def test_a_batch_asks_the_database_once_and_the_next_one_sees_a_write(sqlite, monkeypatch):
    asked, stamp = [], Database.stamp
    monkeypatch.setattr(Database, "stamp", lambda *arguments: asked.append(1) or stamp(*arguments))
    with Store(sqlite) as writer, Store(sqlite) as store, closing(Lane(store, 1, 60, "")) as lane:
        writer.model(create=True).learn("a b")
        lane.model("default").scorer()  # which reads the model whole

        def unknown():
            return lane.model("default").score("c").unknown

        assert (together(lane, *[unknown] * 5), len(asked)) == ([(1, [])] * 5, 1)
        writer.model().learn("c")
        assert together(lane, unknown) == [(0, [])]
