"""Makes sentences: walks numbered candidates in batches, and keeps the first that meet the request."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ngramstore.core.notices import log
from ngramstore.errors import GenerationError, option
from ngramstore.generation import originality, prompts
from ngramstore.generation.draws import seed_key
from ngramstore.generation.options import GenerateOptions
from ngramstore.generation.rejections import gave_up, length_fault
from ngramstore.generation.walk import DEAD_END, ENDED, MAX_STEPS, MOST_WALKS, REPEATING, TOO_LONG, Walker, Watcher
from ngramstore.query.bans import bans
from ngramstore.query.blend import Blend
from ngramstore.query.predictor import Predictor, Recipe
from ngramstore.results import Explanation, NextWord, Step

MAX_ATTEMPTS = 10_000
"""In a row without success. Long attempts run out of tokens first."""
MAX_WASTED_TOKENS = 300_000
CANDIDATES_SHOWN = 5
_SPARE_FOR_ORIGINALITY = 16


class Candidate(NamedTuple):
    number: int
    text: str
    fault: str | None
    """The reason to reject it, if there is one."""
    tokens: list[str]
    is_cut: bool = False
    """Whether it stops without the end marker."""


class Generator:
    def __init__(self, blend: Blend, prompt: str, options: GenerateOptions, seed: int | None, shared: bool) -> None:
        """Only a call that holds the models' lock may use the wheels that are `shared` between calls."""
        self._blend = blend
        self._options = options
        kind = blend.tokenizer.kind
        if options.wants_original:
            originality.require_text(blend)
        self._bans = bans(options.ban, options.ban_patterns, kind) if options.ban or options.ban_patterns else None
        depth = blend.order - 1 if options.context is None else min(options.context, blend.order - 1)
        self._prompt = prompts.resolve(blend, prompt, depth)
        if self._prompt.text and length_fault(self._prompt.text.strip(), options) == "long":
            limits = f"{option('--max-words')} or {option('--max-chars')}"
            raise GenerationError(f"the prompt alone is longer than {limits} allows; raise that limit")
        self._key = seed_key(seed)
        self._is_greedy = options.cut[0] == 1
        self._limit = MAX_STEPS
        if options.max_words and kind != "chars" and not self._is_greedy:
            self._limit = min(self._limit, 4 * options.max_words + 20)  # no prose has more punctuation than that
        if options.max_chars and not self._is_greedy:
            self._limit = min(self._limit, 2 * options.max_chars + 20)
        # Greedy is top-1 of the ranking at T=1.
        recipe = Recipe(options.smoothing, options.temperature or 1.0, *options.cut, depth, self._bans)

        def walker() -> Walker:
            return Walker(Predictor(blend, recipe))

        self._walker = blend.indexes[0].derived(("walker", recipe, id(blend)), walker) if shared else walker()
        self._walker.predictor.refresh()

    def sentences(self, count: int) -> Iterator[Candidate]:
        if self._is_greedy and count:
            yield from self._greedy(count)
            return
        seen: set[str] = set()
        faults: list[str] = []
        made = tried = wasted_tokens = 0
        while made < count:
            batch = self._judged(tried, self._walk(tried, self._batch_size(count - made, made, tried)))
            tried += len(batch)
            for candidate in batch:
                if candidate.fault or candidate.text in seen:
                    faults.append(candidate.fault or "repeated")
                    wasted_tokens += len(candidate.tokens) + 1
                    if len(faults) >= MAX_ATTEMPTS or wasted_tokens > MAX_WASTED_TOKENS:
                        raise gave_up(Counter(faults), made, count, self._options)
                    continue
                yield candidate
                made += 1
                if made == count:
                    return
                if self._options.unique:
                    seen.add(candidate.text)
                if faults:
                    faults, wasted_tokens = [], 0

    def _greedy(self, count: int) -> Iterator[Candidate]:
        """A walk that has no end is stopped, and then cut back to the limits, since any place is as good to stop."""
        [(tokens, outcome)] = self._walk(0, 1)
        is_endless = outcome in (REPEATING, TOO_LONG)
        while is_endless and len(tokens) > 1 and length_fault(self._text(tokens), self._options) == "long":
            tokens = tokens[:-1]
        [only] = self._judged(0, [(tokens, ENDED if is_endless else outcome)])
        if only.fault:
            raise gave_up(Counter([only.fault]), 0, count, self._options)
        if outcome == REPEATING:
            log.warning("the greedy sentence would repeat for ever, so it is cut short")
        elif outcome == TOO_LONG:
            log.warning("the greedy sentence is still going after %d tokens, so it is cut short", MAX_STEPS)
        only = only._replace(is_cut=is_endless)
        if count > 1 and self._options.unique:
            yield only
            raise gave_up(Counter(["repeated"]), 1, count, self._options)
        yield from (only._replace(number=number) for number in range(count))

    def _batch_size(self, missing: int, made: int, tried: int) -> int:
        """Only speed and memory depend on this."""
        # A pass over the corpus costs more than a few spare candidates.
        spare = _SPARE_FOR_ORIGINALITY if self._options.wants_original else 0
        wanted = missing * tried // made if made else 3 * tried or missing
        return min(wanted + spare, MOST_WALKS * (4 if spare else 1))

    def _text(self, tokens: list[str]) -> str:
        return self._blend.joiner.join(tokens, self._prompt)

    def _judged(self, first: int, walks: list[tuple[list[str], int]]) -> list[Candidate]:
        prompt, join = self._prompt, self._blend.joiner.join
        candidates = []
        for number, (tokens, outcome) in enumerate(walks, first):
            if outcome == ENDED:
                text = join(tokens, prompt)
                candidates.append(Candidate(number, text, self._fault(text), tokens))
            else:
                fault = "banned" if outcome == DEAD_END else "endless" if len(tokens) >= MAX_STEPS else "long"
                candidates.append(Candidate(number, "", fault, tokens))
        if self._options.wants_original:
            passed = [each for each in candidates if not each.fault]
            sentences = [prompt.tokens + each.tokens for each in passed]
            copied = originality.copies(self._blend, sentences, self._options.max_overlap) if passed else ()
            for each, is_copy in zip(passed, copied, strict=True):
                if is_copy:
                    candidates[each.number - first] = each._replace(fault="copied")
        return candidates

    def _walk(self, first: int, size: int, watcher: Watcher | None = None) -> list[tuple[list[str], int]]:
        return self._walker.walk(self._prompt.context, self._key, first, size, self._limit, watcher)

    def _fault(self, text: str) -> str | None:
        if not text:
            return "empty"
        if self._options.limits_length and (fault := length_fault(text, self._options)):
            return fault
        return "banned" if self._bans and self._bans.occur_in(text, len(self._prompt.text)) else None

    def explain(self, sentence: Candidate) -> Explanation:
        """Walk a sentence again, noting each step."""
        predictor, steps = self._walker.predictor, []

        def note(context: list[str], word: int, draws: tuple[float, ...]) -> None:
            ranking = predictor.ranking(context, CANDIDATES_SHOWN, with_unknown=False)
            likeliest = tuple(map(NextWord, ranking.words, ranking.counts, ranking.probabilities))
            chosen = self._blend.words.spelled[word]
            steps.append(Step(" ".join(ranking.prefix), likeliest, draws, chosen, predictor.probability(word)))

        self._walk(sentence.number, 1, note)
        return Explanation(sentence.text, tuple(steps[: len(sentence.tokens)] if sentence.is_cut else steps))
