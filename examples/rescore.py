"""Picks the likeliest sentence from a recogniser's guesses, by a beam search with `model.scorer()`.

ngramstore ingest examples/harbour.txt
python examples/rescore.py
"""

import heapq
import math

import ngramstore

# For each word of an utterance, what a speech recogniser thought it heard, and how sure it was.
HEARD = [
    {"The": 0.6, "A": 0.4},
    {"fairy": 0.7, "ferry": 0.3},
    {"leaves": 0.5, "lives": 0.4, "leafs": 0.1},
    {"the": 0.9, "a": 0.1},
    {"arbour": 0.6, "harbour": 0.4},
    {".": 1.0},
]


def decode(scorer, heard, width=4, weight=1.0):
    """The best log10 score, and its words. `weight` is the language model's say against the recogniser's."""
    beam = {scorer.start(): (0.0, ())}
    for guesses in heard:
        # Paths that reach the same state have the same future, so only the best of them goes on.
        reached = {}
        for state, (score, words) in beam.items():
            for word, confidence in guesses.items():
                log10, following = scorer.step(state, word)
                path = (score + math.log10(confidence) + weight * log10, (*words, word))
                reached[following] = max(path, reached.get(following, path))
        beam = dict(heapq.nlargest(width, reached.items(), key=lambda item: item[1]))
    return max((score + weight * scorer.end(state), words) for state, (score, words) in beam.items())


if __name__ == "__main__":
    with ngramstore.Store() as store:
        _, best = decode(store.model().scorer(), HEARD)
    print("heard:  ", *(max(guesses, key=guesses.get) for guesses in HEARD))
    print("decoded:", *best)
