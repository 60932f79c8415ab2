"""Walks sentences word by word."""

from array import array
from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np

from ngramstore.core.kernels import Ints, Struct, expect, kernel, scratch, zeros
from ngramstore.generation.choosing import choose
from ngramstore.generation.draws import KEY, NOTED, SENTENCE, SPIN, STEP, Dice
from ngramstore.index.layout import advance, shortened
from ngramstore.index.vocabulary import NO_WORD
from ngramstore.query.distribution import STATE, Distribution, own_id
from ngramstore.query.predictor import Predictor

MAX_STEPS = 2000
MOST_WALKS = 512
CANDIDATES_SHOWN = 5
"""For each step of an explanation."""
WALKING, ENDED, DEAD_END, TOO_LONG, REPEATING = range(5)
SIZE, OUTCOME = range(2)
_STEPS_PER_WORD = 15

Watcher = Callable[[list[str], int, tuple[float, ...]], None]
"""Told each step's context, the id of the word that was chosen, and the draws that chose it."""


class Walks(Struct):
    words: Ints
    """MAX_STEPS for each walk. The end marker is written but not counted."""
    progress: Annotated["memoryview[int]", "int32", 2]
    states: Ints
    """For each walk, each member's node."""
    dice: Dice


@kernel
def _walk(d: Distribution, walks: Walks, first: int, count: int, limit: int, steps: int) -> None:
    """Take each walk up to `steps` further. It is too long once it has `limit` words."""
    members, dice = len(d.members), walks.dice
    for walk in range(count):
        size, outcome = walks.progress[walk, SIZE], walks.progress[walk, OUTCOME]
        for number in range(members):
            d.members[number].place[STATE] = walks.states[walk * members + number]
        pause = size + steps
        while outcome == WALKING and size < pause:
            dice.place[SENTENCE], dice.place[STEP], dice.place[SPIN], dice.place[NOTED] = first + walk, size, 0, 0
            word = walks.words[walk * MAX_STEPS + size] = choose(d, dice)
            if word == d.eos or word == NO_WORD:
                outcome = DEAD_END if word == NO_WORD else ENDED
                break
            size += 1
            outcome = TOO_LONG if size >= limit else WALKING
            for number in range(members if size < pause else 0):
                member = d.members[number]
                node = advance(member.index, member.place[STATE], own_id(d, member, word))
                member.place[STATE] = shortened(member.index, node, d.depth)
        walks.progress[walk, SIZE], walks.progress[walk, OUTCOME] = size, outcome


class Walker(Walks):
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self.dice = Dice()
        self._members = len(predictor.members)
        self._start: object = None
        self._nodes = array("i")
        self._make_room(1)

    @property
    def nbytes(self) -> int:
        return self.predictor.nbytes + self.words.nbytes

    def _make_room(self, count: int) -> None:
        self.words, self.progress = scratch(count * MAX_STEPS, "int32"), zeros((count, 2), "int32")
        self.states = zeros(count * self._members, "int32")

    def walk(
        self, context: Sequence[str], key: int, first: int, count: int, limit: int, watcher: Watcher | None = None
    ) -> list[tuple[list[str], int]]:
        """The tokens and the outcome of each of the sentences that are numbered from `first`."""
        predictor, progress = self.predictor, self.progress
        if count > len(progress):
            self._make_room(count)
            progress = self.progress
        self.dice.place[KEY] = key
        for walk in range(count):
            progress[walk, SIZE] = progress[walk, OUTCOME] = 0
        expect(count * 20 * _STEPS_PER_WORD)
        if predictor.blend.is_whole and not watcher and predictor.top_k != 1:
            if self._start != (start := (context, predictor.blend.edits)):
                self._start, self._nodes = start, array("i", [node for [node] in predictor.locate([context])])
            self.states[: count * self._members] = self._nodes * count
            _walk.run(predictor, self, first, count, limit, limit)
        else:
            self._step_by_step(context, first, count, limit, watcher)
        spell, words = predictor.blend.words.spell, self.words
        return [
            (spell(words[walk * MAX_STEPS : walk * MAX_STEPS + progress[walk, SIZE]]), progress[walk, OUTCOME])
            for walk in range(count)
        ]

    def _step_by_step(
        self, context: Sequence[str], first: int, count: int, limit: int, watcher: Watcher | None
    ) -> None:
        """Stop after each word, to fetch the next prefixes of all walks together, to report, or to notice a loop."""
        predictor, progress, depth = self.predictor, self.progress, self.predictor.blend.order - 1
        states = np.asarray(self.states).reshape(-1, self._members)
        contexts = {walk: list(context) for walk in range(count)}
        visited: set[bytes] = set()
        step = 0
        while contexts:
            states[list(contexts)] = np.transpose(predictor.locate(list(contexts.values())))
            if predictor.top_k == 1:  # then there is one walk, and a state that recurs would recur for ever
                if states[0].tobytes() in visited:
                    progress[0, OUTCOME] = REPEATING
                    return
                visited.add(states[0].tobytes())
            _walk.run(predictor, self, first, count, limit, 1)
            spelled = predictor.blend.words.spelled
            for walk, tokens in list(contexts.items()):
                word = self.words[walk * MAX_STEPS + step]
                if watcher:
                    watcher(tokens, word, tuple(self.dice.noted[: self.dice.place[NOTED]]))
                if progress[walk, OUTCOME] == WALKING:
                    contexts[walk] = [*tokens, spelled[word]][-depth:] if depth else []
                else:
                    del contexts[walk]
            step += 1
