"""The weights under which a mixture finds some text least surprising."""

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.errors import InputError, marked
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.walk import Walk
from ngramstore.scoring.files import NO_TEXT, Batch, FileScorer
from ngramstore.scoring.mixed import MixedScores
from ngramstore.scoring.tokens import TOKENS, Scores

_MOST_ROUNDS = 5000
_SETTLED = 1e-7


def _by_member(_: Batch, scores: Scores | MixedScores, size: int) -> Array:
    assert isinstance(scores, MixedScores)
    tokens = scores.line_counts[:size, TOKENS]
    return np.power(10, scores.by_member[:, (tokens > 1).repeat(tokens)])  # a blank line is no sentence


def member_probabilities(files: FileScorer, walk: Walk, options: ReadOptions) -> Array:
    """For each member, a line of what it gives each token."""
    tables = [table for _, table in files.summaries(walk, options, False, _by_member) if table.size]
    if walk.report.failures or not tables:
        raise InputError("\n".join(map(marked, walk.report.failures)) or NO_TEXT)
    return np.hstack(tables)


def best_weights(probabilities: Array) -> tuple[Array, float]:
    """By expectation-maximisation, from a line of each token's probability for each member. Also the perplexity."""
    members, tokens = probabilities.shape
    weights = np.full(members, 1 / members)
    for _ in range(_MOST_ROUNDS):
        earlier, weights = weights, weights * (probabilities @ (1 / (weights @ probabilities))) / tokens
        if np.abs(weights - earlier).max() < _SETTLED:
            break
    return weights, float(np.exp(-np.log(weights @ probabilities).mean()))
