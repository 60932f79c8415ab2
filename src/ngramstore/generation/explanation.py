"""Walks a generated sentence again, and notes what happened at each step."""

from collections.abc import Iterator

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.generation.draws import draws, streams
from ngramstore.generation.generator import Generator, Sentence
from ngramstore.generation.ranked import allowed
from ngramstore.query.lookups import leading_words
from ngramstore.results import Explanation, Step

CANDIDATES_SHOWN = 5


def explain(generator: Generator, sentence: Sentence) -> Explanation:
    tokens = list(generator.prompt.context)
    steps = []
    for word, spins in list(_replay(generator, sentence.number)):
        context = tokens[max(0, len(tokens) - generator.depth) :]
        ranking = allowed(generator.members, context, generator.question, generator.options.cut)
        probability = float(ranking.probabilities[ranking.words.index(word)])
        steps.append(Step(" ".join(ranking.prefix), leading_words(ranking, CANDIDATES_SHOWN), spins, word, probability))
        tokens.append(word)
    return Explanation(sentence.text, tuple(steps))


def _replay(generator: Generator, number: int) -> Iterator[tuple[str, tuple[float, ...]]]:
    sampler = generator.sampler()
    stream = streams(generator.key, np.array([number]))
    state = sampler.start(generator.prompt.context, generator.depth)
    spins: list[float] = []
    step = 0

    def noted(spin: int, _: Array | slice) -> Array:
        drawn = draws(stream, step, spin)
        spins.append(float(drawn[0]))
        return drawn

    while True:
        word = sampler.choose(state, noted)
        yield sampler.vocabulary.spell(word)[0], tuple(spins)
        if word[0] == sampler.eos:
            return
        state = sampler.advance(state, word)
        spins.clear()
        step += 1
