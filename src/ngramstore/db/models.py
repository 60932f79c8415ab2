"""Reads a model's row and totals. Every call does, so this is plain SQL and needs no SQLAlchemy import."""

from dataclasses import dataclass, field

from ngramstore.core.settings import Settings
from ngramstore.core.smoothing import Totals
from ngramstore.db.connection import Connection
from ngramstore.db.database import random_id
from ngramstore.errors import CountsOnlyError, NotFoundError, option

IN_NO_DATABASE = 0
"""The id of a snapshot's model."""


@dataclass
class ModelState:
    id: int
    name: str
    settings: Settings
    counts_only: bool
    revision: int
    stamp: int
    """Random at every write, so that it tells apart even models that were dropped and made again."""
    sources: int
    next_id: int
    totals: list[Totals]
    """By length, from unigrams up."""
    lineage: int = field(default_factory=random_id)
    """While it stays the same, counts change only by the addition of chunks, with ids from the old `next_id` up."""

    @property
    def ngrams(self) -> int:
        return sum(totals.ngrams for totals in self.totals)

    @property
    def tokens(self) -> int:
        return self.totals[0].unmarked

    @property
    def sentences(self) -> int:
        return self.totals[0].total - self.tokens

    @property
    def outcomes(self) -> int:
        """V: the words, the end marker and the unknown word."""
        return self.totals[0].ngrams + 1

    def lack_of_text(self, action: str) -> CountsOnlyError:
        if self.id == IN_NO_DATABASE:
            return CountsOnlyError(self.name, action, "a snapshot, which holds only counts")
        return CountsOnlyError(self.name, action)

    def require_text(self, action: str) -> None:
        if self.counts_only:
            raise self.lack_of_text(action)

    def take_id(self) -> int:
        self.next_id += 1
        return self.next_id - 1

    def start_lineage(self) -> None:
        """Call when counts change in any other way than by the addition of chunks."""
        self.lineage = random_id()


def stamp(connection: Connection, name: str) -> int | None:
    rows = connection.rows("SELECT stamp FROM ngramstore_models WHERE name = ?", (name,))
    return rows[0][0] if rows else None


def names(connection: Connection) -> list[str]:
    return [name for (name,) in connection.rows("SELECT name FROM ngramstore_models ORDER BY name")]


def find(connection: Connection, name: str) -> ModelState | None:
    rows = connection.rows(
        """SELECT m.id, m.max_n, m.tokenizer, m.lowercase, m.counts_only,
                  m.revision, m.stamp, m.sources, m.next_id, m.lineage,
                  t.ngrams, t.total, t.unmarked, t.adjusted, t.t1, t.t2, t.t3, t.t4
           FROM ngramstore_models AS m JOIN ngramstore_totals AS t ON t.model_id = m.id
           WHERE m.name = ? ORDER BY t.n""",
        (name,),
    )
    if not rows:
        return None
    model_id, order, tokenizer, lowercase, counts_only, revision, mark, sources, next_id, lineage = rows[0][:10]
    settings = Settings(order, tokenizer, bool(lowercase))
    totals = [Totals(*row[10:]) for row in rows]
    return ModelState(model_id, name, settings, bool(counts_only), revision, mark, sources, next_id, totals, lineage)


def every(connection: Connection) -> list[ModelState]:
    return [state for name in names(connection) if (state := find(connection, name))]


def require(connection: Connection, name: str) -> ModelState:
    if state := find(connection, name):
        return state
    others = names(connection)
    fix = f"choose one with {option('--model')}: {', '.join(others[:20])}" if others else "make it with ingest or learn"
    raise NotFoundError(f"there is no model {name!r}; {fix}")
