"""After any sequence of changes, a model equals one built fresh from its sources."""

import os
import uuid
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from ngramstore.text import blocks
from tests.corpora import as_text, sentences
from tests.reference import assert_holds, model_id, sql

FILES = st.sampled_from("abcd")
NAMES = st.sampled_from(["m1", "m2", "m3"])
TAGS = st.sets(st.sampled_from(["t1", "t2"]))
# A few contents recur, so that files are often identical.
CONTENTS = st.sampled_from([[["a", "b"]], [["b", "a"], ["a", "b"]]]) | sentences


def test_random_histories(store, db, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARS", 12)

    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.order = 3
            self.model = store.model(uuid.uuid4().hex, create=True, order=3, tokenizer="whitespace")
            self.folder = Path(self.model.name).absolute()
            self.folder.mkdir()
            self.disk, self.files, self.strings, self.tags = {}, {}, {}, {}

        def _tag(self, name, tags):
            self.tags[name] = self.tags.get(name, set()) | tags

        def _remove(self, names):
            for name in list(names):
                self.files.pop(name, None), self.strings.pop(name, None), self.tags.pop(name)

        def _save(self, path, content):
            self.disk[path] = content
            Path(path).write_text(as_text(content))

        @rule(file=FILES, content=CONTENTS, append=st.booleans(), tags=TAGS)
        def ingest(self, file, content, append, tags):
            path = str(self.folder / file)
            self._save(path, self.disk.get(path, []) * append + content)
            self.model.ingest(path, tags=tags)
            self.files[path] = self.disk[path]
            self._tag(path, tags)

        @rule(changes=st.dictionaries(FILES, st.none() | CONTENTS), kept=CONTENTS)
        def sync(self, changes, kept):
            for file, content in {**changes, "e": kept}.items():
                path = str(self.folder / file)
                if content:
                    self._save(path, content)
                elif self.disk.pop(path, None):
                    os.remove(path)
            self.model.ingest(self.folder, sync=True)
            gone = self.files.keys() - self.disk.keys()
            for path in self.disk.keys() - self.files.keys():
                self._tag(path, {tag for old in gone if self.files[old] == self.disk[path] for tag in self.tags[old]})
            self._remove(gone)
            self.files = dict(self.disk)
            for path in self.files:
                self._tag(path, set())

        @rule(name=NAMES, content=CONTENTS, tags=TAGS)
        def learn(self, name, content, tags):
            self.model.learn(as_text(content), name=name, tags=tags)
            self.strings[name] = content
            self._tag(name, tags)

        @precondition(lambda self: self.tags)
        @rule(index=st.integers(0, 9))
        def forget_by_name(self, index):
            name = sorted(self.tags)[index % len(self.tags)]
            assert self.model.forget(name).removed == 1
            self._remove([name])

        @rule(tags=st.sampled_from([{"t1"}, {"t2"}, {"t1", "t2"}]))
        def forget_by_tags(self, tags):
            chosen = [name for name, held in self.tags.items() if tags <= held]
            assert self.model.forget(tags=tags, missing_ok=True).removed == len(chosen)
            self._remove(chosen)

        @rule(order=st.integers(1, 5))
        def rebuild(self, order):
            self.order = self.model.rebuild(order=order).order

        @invariant()
        def equals_a_fresh_build(self):
            distinct = {as_text(content): content for content in self.files.values()}
            corpus = [line for content in [*distinct.values(), *self.strings.values()] for line in content]
            assert_holds(db, corpus, self.order, self.model.name)
            assert {source.name: set(source.tags) for source in self.model.sources()} == self.tags
            assert self.model.info().sources == len(self.tags)

        def teardown(self):
            assert self.model.check().ok
            self.model.forget(before="9999-01-01", missing_ok=True)
            for table in ("ngrams", "chunks", "sources", "tags"):
                assert not sql(db, f"SELECT 1 FROM ngramstore_{table} WHERE model_id = {model_id(db, self.model.name)}")

    run_state_machine_as_test(History, settings=settings(max_examples=15, stateful_step_count=20))
