import gc
import multiprocessing
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ngramstore import Store
from tests.answers import answers
from tests.corpora import as_text, zipf_lines

LINES = zipf_lines(60, vocabulary=40)


def index_of(store, name):
    return store._source._entries[name].index


def write_and_read(model, text="w0 novel w1"):
    model.learn(text)
    assert model.score(text).unknown == 0


def in_another_thread(work, *arguments):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work, *arguments).result(60)


@pytest.fixture(params=[False, True], ids=["small", "bulk"])
def is_bulk(request, monkeypatch, read_whole):
    read_whole(request.param)
    if request.param:
        monkeypatch.setattr("ngramstore.index.cache.BULK_TOKENS", 0)
        monkeypatch.setattr("ngramstore.scoring.files.BATCH_CHARS", 1)
    return request.param


def test_an_iterator_keeps_the_state_that_it_began_with(store, taught, is_bulk):
    model = taught(LINES)
    expected = model.generate_many(60, seed=1)
    sentences = model.iter_generate(60, seed=1)
    first = next(sentences)
    in_another_thread(write_and_read, model, "novel w0 novel. " * 50)
    assert [first, *sentences] == expected != model.generate_many(60, seed=1)
    assert store._source.events["copied"] == is_bulk
    assert not index_of(store, model.name).pins


def test_a_scorer_keeps_the_state_that_it_began_with(taught):
    model = taught(LINES)
    model.learn("w0 gone", name="gone")
    expected = model.score("w0 novel gone", eos=False).log10
    scorer = model.scorer()
    in_another_thread(write_and_read, model)
    model.forget("gone")
    assert scorer.step(scorer.start(), "w0 novel gone")[0] == pytest.approx(expected)
    assert model.score("w0 novel gone", eos=False).log10 != pytest.approx(expected)


def test_perplexity_keeps_its_state_while_its_callback_writes_and_reads(store, taught, is_bulk):
    model = taught(LINES)
    paths = [f"{number}.txt" for number in range(8)]
    for path in paths:
        Path(path).write_text("w0 novel w1\n")
    expected, seen = model.perplexity(paths), []

    def each(result):
        seen.append(result.unknown)
        write_and_read(model)
        in_another_thread(write_and_read, model)

    assert model.perplexity(paths, each=each) == expected
    assert seen == [1] * 8
    assert store._source.events["copied"] == is_bulk


@pytest.mark.parametrize("whole", [False, True])
def test_threads_share_one_index_and_each_sees_its_own_writes(store, db, taught, read_whole, whole):
    read_whole(whole)
    model = taught(LINES)
    model.score("w0")

    def work(thread):
        for turn in range(4):
            write_and_read(model, f"w0 t{thread}x{turn} w1")
            model.generate(seed=turn)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    events = store._source.events
    assert events["built"] + events["started"] == 1 and not events["dropped"]
    with Store(db) as fresh:
        assert answers(model, "w0 t1x1 w1") == answers(fresh.model(model.name), "w0 t1x1 w1")


@pytest.mark.parametrize("whole", [False, True])
def test_scoring_unknown_words_does_not_grow_the_vocabulary(scratch, taught_once, read_whole, whole):
    read_whole(whole)
    model = taught_once(LINES)
    before = answers(model, "w0 w1")
    model.predict()
    size = index_of(scratch, model.name).words.size
    assert all(model.score(f"w0 u{number} é{number}").unknown == 2 for number in range(100))
    assert index_of(scratch, model.name).words.size == size
    assert answers(model, "w0 w1") == before


@pytest.fixture
def without_collector():
    gc.disable()
    yield
    gc.enable()


def test_several_models_keep_to_one_budget(sqlite, read_whole, without_collector):
    read_whole(True)
    with Store(sqlite, memory="256K") as store:
        indexes = []
        for number in range(6):
            model = store.model(f"m{number}", create=True)
            model.learn(as_text(zipf_lines(120, seed=number)), split="lines")
            model.score("w0 w1")
            indexes.append(weakref.ref(index_of(store, model.name)))
        store._source._trim()
        alive = [index() for index in indexes if index()]
        assert 1 < len(alive) < 6 and alive[-1] is index_of(store, "m5")
        assert sum(index.nbytes for index in alive) <= 256 << 10


def test_a_mixture_does_not_keep_a_dropped_index_alive(scratch, taught_once, read_whole, without_collector):
    read_whole(True)
    taught_once(LINES, "a")
    taught_once(LINES, "b").learn("secret", name="secret")
    scratch.mix({"a": 1, "b": 1}).generate(seed=0)
    index = weakref.ref(index_of(scratch, "b"))
    scratch.model("b").forget("secret")
    assert index() is None


def test_an_index_that_outgrows_the_budget_moves_to_a_file(sqlite, read_whole):
    read_whole(True)
    with Store(sqlite, memory="64K") as store:
        model, mapped = store.model(create=True), []
        for seed in range(4):
            model.learn(as_text(zipf_lines(40, seed)), split="lines")
            model.score("w0")
            mapped.append(index_of(store, "default").mapped)
    assert mapped[0] is False and mapped[-1] is True


def test_a_mapped_index_is_safe_when_both_sides_of_a_fork_learn(db, read_whole):
    read_whole(True)
    context = multiprocessing.get_context("fork")
    parent_has_read = context.Event()
    with Store(db, memory="64K") as store:
        model = store.model(create=True)
        model.learn(as_text(zipf_lines(150)), split="lines")
        model.score("w0")
        assert index_of(store, "default").mapped

        def learn_and_compare(text):
            write_and_read(model, text)
            with Store(db) as fresh:
                assert answers(model, text) == answers(fresh.model(), text)

        def in_child():
            assert parent_has_read.wait(60)
            learn_and_compare("w0 w1 child")
            assert store._source.events["copied"] == 1

        child = context.Process(target=in_child, daemon=True)
        child.start()
        learn_and_compare("w0 w1 parent")
        parent_has_read.set()
        child.join(120)
        assert child.exitcode == 0
        learn_and_compare("w0 w1 again")
        assert store._source.events["copied"] == 1
