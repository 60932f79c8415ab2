"""The weights under which a mixture finds some text least surprising."""

import numpy as np

from ngramstore.core.arrays import Array

_MOST_ROUNDS = 5000
_SETTLED = 1e-7


def best_weights(probabilities: Array) -> tuple[Array, float]:
    """By expectation-maximisation, from a line of each token's probability for each member. Also the perplexity."""
    members, tokens = probabilities.shape
    weights = np.full(members, 1 / members)
    for _ in range(_MOST_ROUNDS):
        earlier, weights = weights, weights * (probabilities @ (1 / (weights @ probabilities))) / tokens
        if np.abs(weights - earlier).max() < _SETTLED:
            break
    return weights, float(np.exp(-np.log(weights @ probabilities).mean()))
