"""A reader's cache against fresh readers, while another connection writes."""

import random
from collections import Counter

import pytest

from ngramstore import Model, Store
from tests.answers import answers, questions
from tests.corpora import WORDS, as_text, zipf_lines

WEIGHTS = {"m": 2, "other": 1}


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("kind", ["partial", "whole", "mapped"])
def test_every_answer_equals_a_fresh_readers_and_a_fresh_snapshots(db, order, kind, read_whole, monkeypatch):
    rng = random.Random(f"{order} {kind}")
    words = [*WORDS, *(f"w{rank}" for rank in range(8))]
    read_whole(kind != "partial")
    if kind == "mapped":
        monkeypatch.setattr("ngramstore.index.building._BYTES_PER_ROW", 1 << 30)

    def sentence():
        words.append(rng.choice(words) + rng.choice("!aé猫"))
        return " ".join(rng.choices(words + words[-1:] * 3, k=rng.randint(1, 6)))

    with Store(db) as writer, Store(db) as reader:
        written = writer.model("m", create=True, order=order, tokenizer="whitespace")
        written.learn(as_text(zipf_lines(25, vocabulary=14)), split="lines")
        writer.model("other", create=True, order=2, tokenizer="whitespace").learn("a b w1 only")
        names = ["first", "second"]
        for name in names:
            written.learn(sentence(), name=name)
        model, mixture, events = reader.model("m"), reader.mix(WEIGHTS), reader._source.events
        answers(model, "w0 w1"), answers(mixture, "w0 w1")
        steps = ["learn"] * 4 + ["replace", "forget"] + ["pinned"] * (kind != "partial")
        for step, action in enumerate(["learn", *rng.sample(steps, len(steps))]):
            text, unseen = sentence(), sentence()
            model.score(text)  # while its new words are unknown
            scorer = model.scorer() if action == "pinned" else None
            before = Counter(events)
            if action == "forget":
                written.forget(names.pop(rng.randrange(len(names))), exact=True)
            elif action == "replace":
                written.learn(text, name=rng.choice(names))
            else:
                names.append(f"source {step}")
                written.learn(f"{text}\n{sentence()}", name=names[-1], split="lines")

            asked = rng.choice([text, f"{text} {unseen}"])
            calls = list(questions(model, asked, step).items())
            rng.shuffle(calls)
            got = {name: call() for name, call in calls}
            mixed = answers(mixture, asked, step)
            happened = events - before
            if action in ("forget", "replace"):
                assert (happened["dropped"], happened["followed"]) == (1, 0)
            else:
                assert happened == Counter(followed=1, copied=scorer is not None)
            index = reader._source._entries["m"].index
            assert (index.is_whole, index.mapped) == (kind != "partial", kind == "mapped")

            with Store(db) as fresh:
                assert got == answers(fresh.model("m"), asked, step)
                assert mixed == answers(fresh.mix(WEIGHTS), asked, step)
            written.export("m.snapshot")
            with Store("m.snapshot") as snapshot:
                assert got == answers(snapshot.model(), asked, step)


@pytest.mark.parametrize("name", questions(Model, ""))
def test_a_partial_index_that_is_asked_one_thing_only_fetches_all_that_it_needs(scratch, taught_once, read_whole, name):
    read_whole(False)
    model = taught_once(zipf_lines(40, vocabulary=60), order=3)
    for text in ("w5 new w7", "w1 w0 newer w3", "new w2"):
        for _ in range(2):
            model.export("m.snapshot")
            with Store("m.snapshot") as snapshot:
                assert questions(model, text)[name]() == questions(snapshot.model(), text)[name]()
            model.learn(text)
    assert (scratch._source.events["built"], scratch._source.events["dropped"]) == (6, 0)  # the exports alone
