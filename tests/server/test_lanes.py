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
from tests.reference import sql


@pytest.fixture
def lane(sqlite):
    with Store(sqlite) as store, closing(Lane(store, 2, 60, "", patience=0.01)) as made:
        yield made


def together(lane, *jobs, is_light=False):
    async def run():
        return await asyncio.gather(*(lane.run(job, is_light) for job in jobs), return_exceptions=True)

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


def completing(lane):
    """Returns the best word, and whether the event loop's own thread found it."""

    def complete():
        return lane.model("default").complete("a ").words[0].word, threading.current_thread() is threading.main_thread()

    [(answer, _)] = together(lane, complete, is_light=True)
    return answer


def test_the_loop_does_a_light_job_only_if_that_needs_no_waiting(db):
    with Store(db) as writer, Store(db) as store, closing(Lane(store, 1, 60, "", patience=30)) as lane:
        writer.model(create=True).learn("a b")
        assert completing(lane) == ("b", False)
        lane.model("default").scorer()  # which reads the model whole
        assert completing(lane) == ("b", not db.startswith("postgres"))
        writer.model().learn("a c\n\n" * 9)
        assert completing(lane) == ("c", False)


def test_a_file_whose_writers_block_its_readers_is_left_to_a_thread(sqlite):
    with Store(sqlite) as writer:
        writer.model(create=True).learn("a b")
    sql(sqlite, "PRAGMA journal_mode = DELETE")
    with Store(sqlite) as store, closing(Lane(store, 1, 60, "", patience=30)) as lane:
        lane.model("default").scorer()
        assert completing(lane) == ("b", False)


@pytest.mark.parametrize("is_snapshot", [False, True])
def test_the_loop_never_waits_for_a_model_that_is_in_use(sqlite, is_snapshot):
    def hold(_):
        is_held.set()
        assert may_end.wait(30)

    async def complete_meanwhile():
        asyncio.get_running_loop().call_later(0.2, may_end.set)
        return await lane.run(lambda: model.complete("a ").words[0].word, is_light=True)

    is_held, may_end = threading.Event(), threading.Event()
    with Store(sqlite) as writer:
        writer.model(create=True).learn("a b")
        writer.model().export("model.snapshot")
    with (
        Store("model.snapshot" if is_snapshot else sqlite) as store,
        closing(Lane(store, 1, 60, "", patience=0.01)) as lane,
        ThreadPoolExecutor(1) as pool,
    ):
        (model := store.model()).scorer()
        holding = pool.submit(model._with_blend, hold)
        assert is_held.wait(30)
        assert asyncio.run(complete_meanwhile()) == ("b", [])
        holding.result()
