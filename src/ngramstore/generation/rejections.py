"""Why a candidate is turned down, and what to tell the user when all of them are."""

from collections import Counter

import regex

from ngramstore.errors import GenerationError, option
from ngramstore.generation.options import GenerateOptions
from ngramstore.generation.walk import MAX_STEPS
from ngramstore.text.scripts import LETTER, SPACELESS

_ADVICE = {
    "long": (f"longer than {option('--max-words')} or {option('--max-chars')} allows", "raise that limit"),
    "short": (f"shorter than {option('--min-words')} or {option('--min-chars')} allows", "lower that limit"),
    "endless": (
        f"still going after {MAX_STEPS} tokens",
        f"try a {option('--temperature')} nearer 1, or another prompt",
    ),
    "banned": ("stopped by a ban", f"ban less, try another prompt, or use {option('--smoothing')} kneser-ney"),
    "copied": (
        "too close to a sentence of the corpus",
        f"add text, lower {option('--context')}, shorten any prompt, or raise {option('--max-overlap')}",
    ),
    "repeated": (
        "the same as an earlier one",
        f"ask for fewer, lower {option('--context')}, or drop {option('--unique')}",
    ),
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
        vary = f"raise {option('--temperature')} and {option('--top-k')}"
        advice = f"{advice}, or {vary}" if fault in ("long", "short") else vary
        return GenerationError(f"{opening}: the one greedy sentence was {reason}; {advice}")
    share = "all" if number == faults.total() else f"{number} of the last"
    return GenerationError(f"{opening}: {share} {faults.total()} attempts were {reason}; {advice}")
