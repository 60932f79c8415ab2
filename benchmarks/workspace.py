"""The texts and databases of one run, in a scratch folder."""

import functools
import shutil
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import psycopg

from benchmarks import peers, timing
from ngramstore.inputs.documents import opened
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.walk import Walk
from ngramstore.text.sentences import split_sentences
from ngramstore.text.tokens import Tokenizer

HELD_OUT_BYTES = 3_000_000
BOOK_BYTES = 500_000


def files_in(folders):
    return [path for folder in folders for path in sorted(Path(folder).rglob("*")) if path.is_file()]


def leading(files, size):
    """The first files that together come nearest to `size` bytes."""
    totals = list(accumulate(path.stat().st_size for path in files))
    return files[: 1 + min(range(len(files)), key=lambda index: abs(totals[index] - size))]


def sentences_of(path):
    """Untokenised, as ngramstore splits them."""
    for file in Walk(path, ReadOptions(), ()):
        with opened(file, ReadOptions(), "words") as reader:
            for block in reader.blocks():
                yield from filter(None, map(str.strip, split_sentences(block).split("\n")))


class Workspace:
    def __init__(self, folder, corpus, held_out, sizes, postgres, runs):
        self.folder, self.runs, self._postgres = Path(folder), runs, postgres
        files = files_in(corpus)
        withheld = (
            files_in([held_out]) if held_out else leading(files[::-1], min(HELD_OUT_BYTES, self._bytes(files) / 4))
        )
        files = [path for path in files if path not in withheld]
        self.held_out = self._gather("held-out", withheld)
        reachable = [size for size in sizes if self._bytes(files) > 0.9e6 * size] or sizes[:1]
        self.sets = {size: self._gather(f"{size}mb", leading(files, size << 20)) for size in reachable}
        self.surveyed = [size for size in self.sets if size <= 100] or list(self.sets)
        self.small = 10 if 10 in self.sets else max(self.sets)
        self.large = 100 if 100 in self.sets and self.small != 100 else None
        unused = files[len(leading(files, (self.large or self.small) << 20)) :]
        self.other_text = self._gather("other", leading(unused, 100 << 20)) if self._bytes(unused) > 90e6 else None
        self.book = self.folder / "book.txt"
        text = "\n\n".join(path.read_text("utf-8") for path in sorted(withheld, key=lambda path: -path.stat().st_size))
        self.book.write_text(text[:BOOK_BYTES], "utf-8")
        self.unseen = list(sentences_of(self.held_out))
        self.databases = ["sqlite", "postgres"] if postgres else ["sqlite"]
        self._schemas = set()
        self.built = {}
        """By size, what KenLM's build cost, once its files are there."""

    @staticmethod
    def _bytes(files):
        return sum(path.stat().st_size for path in files)

    def _gather(self, name, files):
        (self.folder / name).mkdir()
        for number, path in enumerate(files):
            shutil.copyfile(path, self.folder / name / f"{number:04}-{path.name}")
        return self.folder / name

    def tokenised(self, path):
        """The text as peers get it: our tokens, a sentence to a line."""
        target = self.folder / f"{path.name}.tokens"
        if not target.exists():
            tokenizer = Tokenizer("words", False)
            with target.open("w", encoding="utf-8") as tokens:
                for file in sorted(path.iterdir()):
                    tokens.write(tokenizer.sentences("\n".join(sentences_of(file))))
        return target

    def empty(self, kind, name):
        """The address of a database with nothing in it."""
        if kind == "sqlite":
            for path in self.folder.glob(f"{name}.db*"):
                path.unlink()
            return str(self.folder / f"{name}.db")
        schema = f"ngramstore_benchmark_{name}"
        self._schemas.add(schema)
        with psycopg.connect(self._postgres, autocommit=True) as connection:
            connection.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}")
            # Or the server would tidy up after the last job while the next one is timed.
            connection.execute("VACUUM")
            with suppress(psycopg.errors.InsufficientPrivilege):
                connection.execute("CHECKPOINT")
        return f"{self._postgres}{'&' if '?' in self._postgres else '?'}options=-csearch_path%3D{schema}"

    @functools.cache  # noqa: B019
    def model(self, kind, size, name="model"):
        db = self.empty(kind, f"{name}{size}")
        timing.command(db, "ingest", self.sets[size])
        return db

    @functools.cache  # noqa: B019
    def lines(self, path):
        return self.tokenised(path).read_text("utf-8").splitlines()

    @functools.cache  # noqa: B019
    def snapshot(self, size):
        timing.command(self.model("sqlite", size), "export", "-o", path := str(self.folder / f"{size}.snapshot"))
        return path

    @functools.cache  # noqa: B019
    def kenlm_build(self, size):
        return self.built.get(size) or peers.kenlm_build(self.tokenised(self.sets[size]))

    def kenlm(self, size):
        """The same model in the kenlm module: KenLM's own if its programs are there, and else our ARPA file."""
        import kenlm

        if peers.KENLM_PROGRAMS:
            self.kenlm_build(size)
            return kenlm.Model(f"{self.tokenised(self.sets[size])}.binary")
        timing.command(self.model("sqlite", size), "export", "-o", arpa := self.folder / "ours.arpa")
        return kenlm.Model(str(arpa))

    def close(self):
        for schema in self._schemas:
            with psycopg.connect(self._postgres, autocommit=True) as connection:
                connection.execute(f"DROP SCHEMA {schema} CASCADE")
