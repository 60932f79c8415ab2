import threading
from concurrent.futures import ThreadPoolExecutor

from ngramstore.core.threads import Task


def test_only_a_task_that_has_not_begun_is_taken_back_and_it_runs_once():
    begun, may_end, ran_on = threading.Event(), threading.Event(), []

    def first():
        begun.set()
        return may_end.wait(60)

    with ThreadPoolExecutor(1) as pool:
        running, waiting = Task(pool, first), Task(pool, lambda: ran_on.append(threading.current_thread()) or 7)
        begun.wait(60)
        assert (running.take_back(), waiting.take_back(), waiting.take_back()) == (False, True, False)
        may_end.set()
    assert (running.future.result(), waiting.future.result()) == (True, 7)
    assert ran_on == [threading.current_thread()]
