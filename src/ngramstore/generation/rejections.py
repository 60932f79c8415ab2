"""Why a candidate is turned down, and what to tell the user when all of them are."""

from collections import Counter

import regex

from ngramstore.errors import GenerationError
from ngramstore.generation.options import GenerateOptions
from ngramstore.generation.walk import MAX_STEPS
from ngramstore.text.scripts import LETTER, SPACELESS

_ADVICE = {
    "long": ("longer than --max-words or --max-chars allows", "raise that limit"),
    "short": ("shorter than --min-words or --min-chars allows", "lower that limit"),
    "endless": (f"still going after {MAX_STEPS} tokens", "try a --temperature nearer 1, or another prompt"),
    "banned": ("stopped by a ban", "ban less, try another prompt, or use --smoothing kneser-ney"),
    "copied": (
        "too close to a sentence of the corpus",
        "add text, lower --context, shorten any prompt, or raise --max-overlap",
    ),
    "repeated": ("the same as an earlier one", "ask for fewer, lower --context, or drop --unique"),
    "empty": ("empty", "ban less, or teach the model some words"),
}


def count_words(text: str) -> int:
    """As `wc -w` counts, except that each character of a script without spaces is a word."""
    if text.isascii() or not regex.search(f"[{SPACELESS}]", text):
        return len(text.split())
    return len(regex.findall(rf"[{SPACELESS}]\p{{M}}*|{LETTER}+", text, regex.V1))


def length_fault(text: str, options: GenerateOptions) -> str | None:
    words = count_words(text) if options.min_words or options.max_words else 0
    if len(text) > (options.max_chars or len(text)) or words > (options.max_words or words):
        return "long"
    return "short" if len(text) < (options.min_chars or 0) or words < (options.min_words or 0) else None


def gave_up(faults: Counter[str], made: int, wanted: int, options: GenerateOptions) -> GenerationError:
    [(fault, number)] = faults.most_common(1)
    reason, advice = _ADVICE[fault]
    opening = f"made only {made} of {wanted} sentences" if made else "could not make a sentence"
    if options.cut[0] == 1:
        return GenerationError(f"{opening}: the one greedy sentence was {reason}; raise --temperature and --top-k")
    share = "all" if number == faults.total() else f"{number} of the last"
    return GenerationError(f"{opening}: {share} {faults.total()} attempts were {reason}; {advice}")
