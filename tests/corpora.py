"""Text for the tests."""

import random
from pathlib import Path

from hypothesis import strategies as st

ROOT = Path(__file__).parents[1]
HARBOUR = ROOT / "examples" / "harbour.txt"

# Some sort before the markers, some are prefixes of others, and one is special to COPY.
WORDS = ["a", "b", "ab", "a!", "!", "é", "z\\", "猫"]
sentences = st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=9), min_size=1, max_size=12)


def as_text(lines):
    return "".join((line if isinstance(line, str) else " ".join(line)) + "\n" for line in lines)


def zipf_lines(count, seed=0, vocabulary=300):
    """Lines whose words are distributed much as a language's are."""
    rng = random.Random(seed)
    words = [f"w{rank}" for rank in range(vocabulary)]
    weights = [1 / rank**1.2 for rank in range(1, vocabulary + 1)]
    return [" ".join(rng.choices(words, weights, k=rng.randint(1, 14))) for _ in range(count)]
