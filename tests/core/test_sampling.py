import math
import random
from types import SimpleNamespace

import pytest

from ngramstore import NgramstoreError, retemper, roulette, softmax
from tests.reference import assert_drawn_from


def drawing(value):
    return SimpleNamespace(random=lambda: value)


@pytest.mark.parametrize(("temperature", "expected"), [(1, [0.245, 0.665, 0.090]), (2, [0.307, 0.506, 0.186])])
def test_softmax_gives_the_worked_values(temperature, expected):
    assert softmax([0, 1, -1], temperature) == pytest.approx(expected, abs=6e-4)


def test_softmax_survives_extremes():
    assert softmax([3e6, 3e6 + 1]) == pytest.approx(softmax([0, 1]))
    assert softmax([1, 2], 1e-320) == [0, 1]
    assert softmax([1, 2, -math.inf], math.inf) == [0.5, 0.5, 0]


def test_greedy_gives_all_to_the_first_top_score():
    assert softmax([1, 5, 5], 0) == [0, 1, 0]


def test_retempering_equals_softmax_and_keeps_zero():
    assert retemper([0.245, 0.665, 0.09], 2) == pytest.approx([0.307, 0.506, 0.186], abs=6e-4)
    assert retemper([0.75, 0, 0.25], 0.5) == pytest.approx([0.9, 0, 0.1])


@pytest.mark.parametrize(("draw", "index"), [(0, 1), (0.49, 1), (0.5, 3), (1 - 2**-53, 3)])
def test_roulette_takes_the_first_total_above_the_draw_and_never_a_zero(draw, index):
    assert roulette([0, 0.5, 0, 0.5, 0], drawing(draw)) == index


def test_roulette_forgives_rounding():
    assert roulette([0.333, 0.333, 0.333, 0], drawing(0.9999)) == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda: softmax([1], -1),
        lambda: softmax([1], math.nan),
        lambda: softmax([]),
        lambda: softmax([1, math.nan]),
        lambda: softmax(["x"]),
        lambda: retemper([0.5, 0.2]),
        lambda: roulette([1.5, -0.5], random),
        lambda: roulette([math.nan, 1], random),
        lambda: roulette([3, 1], random),
    ],
)
def test_bad_arguments_are_value_errors_of_ours(call):
    with pytest.raises(NgramstoreError) as caught:
        call()
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize("temperature", [0.5, 1, 2])
def test_sampled_frequencies_follow_the_softmax(temperature):
    rng, probabilities = random.Random(1), softmax([0, 1, -1], temperature)
    weights = [math.exp(score / temperature) for score in (0, 1, -1)]
    expected = {index: weight / sum(weights) for index, weight in enumerate(weights)}
    assert_drawn_from([roulette(probabilities, rng) for _ in range(5000)], expected)
