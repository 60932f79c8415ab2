"""Files of records, under any sequence of edits, renames and forgets, against a plain model of the manual's rules."""

import json
import uuid
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from ngramstore import Store
from ngramstore.sources import records
from tests.reference import assert_holds

FILES = st.sampled_from(["a.jsonl", "b.jsonl", "c.jsonl"])
USERS = st.sampled_from(["al", "cy"])
RECORDS = st.dictionaries(st.integers(1, 4), st.tuples(USERS, st.sampled_from(["x y", "y z", "z"])), min_size=1)
# A few contents recur, so that files are often identical.
CONTENTS = st.sampled_from([{1: ("al", "x y"), 2: ("cy", "z")}, {1: ("al", "x y"), 3: ("al", "y z")}]) | RECORDS
FIELDS = {"field": "text", "name_field": "id", "tag_fields": {"user": "user"}}


def test_random_histories_of_record_files(db, monkeypatch):
    monkeypatch.setattr(records, "_RECORDS_BETWEEN_CHECKS", 1)

    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.name = uuid.uuid4().hex
            self.model = store.model(self.name, create=True, order=3)
            self.folder = Path(self.name).absolute()
            self.folder.mkdir()
            self.contents, self.marks, self.given = {}, {}, {}

        def live(self):
            for file, content in self.contents.items():
                yield from ((file, id, *content[id]) for id in content.keys() - self.marks[file])

        @rule(file=FILES, content=CONTENTS, tag=st.booleans(), restore=st.sampled_from([False, False, True]))
        def ingest(self, file, content, tag, restore):
            lines = [json.dumps({"id": id, "user": user, "text": text}) for id, (user, text) in sorted(content.items())]
            (self.folder / file).write_text("\n".join(lines))
            report = self.model.ingest(self.folder / file, tags=["given"] * tag, restore_forgotten=restore, **FIELDS)
            before = {id for name, id, *_ in self.live() if name == file and id in self.given[file]}
            self.contents[file] = content
            self.marks[file] = set() if restore else self.marks.get(file, set())
            self.given[file] = set(content) if tag else before
            assert report.forgotten == len(self.marks[file] & content.keys())

        @precondition(lambda self: self.contents)
        @rule(index=st.integers(0, 9))
        def rename(self, index):
            old, new = sorted(self.contents)[index % len(self.contents)], f"{uuid.uuid4().hex}.jsonl"
            (self.folder / old).rename(self.folder / new)
            self.model.ingest(self.folder, sync=True, **FIELDS)
            self.model.forget(self.folder / old, missing_ok=True)
            for held in (self.contents, self.marks, self.given):
                held[new] = held.pop(old)

        @rule(user=USERS)
        def forget_a_user(self, user):
            chosen = [(file, id) for file, id, author, _ in self.live() if author == user]
            assert self.model.forget(tags=[f"user:{user}"], missing_ok=True).removed == len(chosen)
            for file, id in chosen:
                self.marks[file].add(id)

        @precondition(lambda self: any(self.live()))
        @rule(index=st.integers(0, 9))
        def forget_a_record(self, index):
            file, id, *_ = (live := sorted(self.live()))[index % len(live)]
            assert self.model.forget(f"{self.folder / file}#{id}").removed == 1
            self.marks[file].add(id)

        @precondition(lambda self: self.contents)
        @rule(index=st.integers(0, 9))
        def forget_a_file(self, index):
            file = sorted(self.contents)[index % len(self.contents)]
            self.model.forget(self.folder / file)
            (self.folder / file).unlink()
            del self.contents[file], self.marks[file], self.given[file]

        @rule()
        def go_on_with_a_copy(self):
            self.model.copy(db, name=(name := uuid.uuid4().hex))
            self.model = store.model(name)

        @invariant()
        def equals_a_fresh_build(self):
            once = {(repr(sorted(self.contents[file].items())), id): text for file, id, _, text in self.live()}
            assert_holds(db, once.values(), 3, self.model.name)
            assert {source.name: set(source.tags) for source in self.model.sources()} == {
                f"{self.folder / file}#{id}": {f"user:{user}", *["given"] * (id in self.given[file])}
                for file, id, user, _ in self.live()
            }

        def teardown(self):
            assert self.model.check().ok

    for memory in ("512M", "64K"):  # the second commits in the middle of files
        monkeypatch.setattr("ngramstore.sources.batch._BYTES_PER_SOURCE", 40_000)
        with Store(db, memory=memory) as store:
            run_state_machine_as_test(History, settings=settings(max_examples=10, stateful_step_count=16))
