"""The models of several stores as one source, for a mixture of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby
from typing import TypeVar

from ngramstore.index.index import Index
from ngramstore.index.source import Indexes

T = TypeVar("T")
Member = tuple[Indexes, str]


class Members:
    """Its names are labels, each of which stands for a source and a model's name there."""

    def __init__(self, members: Mapping[str, Member]) -> None:
        self._members = members
        self.files = tuple(dict.fromkeys(file for source, _ in members.values() for file in source.files))
        self.tags: tuple[str, ...] = ()

    def where(self, tags: Sequence[str]) -> "Members":
        return Members({label: (source.where(tags), name) for label, (source, name) in self._members.items()})

    def _groups(self, labels: Sequence[str]) -> list[tuple[Indexes, list[str]]]:
        """Each source with its models' names, in the one order in which locks are taken."""
        members = sorted(map(self._members.__getitem__, labels), key=lambda member: id(member[0]))
        groups = [list(group) for _, group in groupby(members, key=lambda member: id(member[0]))]
        return [(group[0][0], sorted({name for _, name in group})) for group in groups]

    def read(self, names: Sequence[str], work: Callable[[list[Index]], T], tokens: int = 0, text: bool = False) -> T:
        groups = self._groups(names)
        held: dict[Member, Index] = {}

        def hold(place: int) -> T:
            if place == len(groups):
                return work([held[self._members[label]] for label in names])
            source, own = groups[place]

            def then(indexes: list[Index]) -> T:
                held.update({(source, name): index for name, index in zip(own, indexes, strict=True)})
                return hold(place + 1)

            return source.read(own, then, tokens, text)

        return hold(0)

    def is_bulk(self, names: Sequence[str], tokens: int) -> bool:
        return all(source.is_bulk(own, tokens) for source, own in self._groups(names))

    @contextmanager
    def pinned(self, names: Sequence[str], text: bool = False) -> Iterator[list[Index]]:
        with ExitStack() as stack:
            held = {
                (source, name): index
                for source, own in self._groups(names)
                for name, index in zip(own, stack.enter_context(source.pinned(own, text)), strict=True)
            }
            yield [held[self._members[label]] for label in names]
