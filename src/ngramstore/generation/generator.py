"""Makes sentences: walks numbered candidates in batches, and keeps the first that meet the request."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ngramstore.core.deadline import check_deadline
from ngramstore.core.notices import log
from ngramstore.core.vocabulary import BOS
from ngramstore.errors import ArgumentError, GenerationError, option
from ngramstore.generation import prompts
from ngramstore.generation.draws import seed_key
from ngramstore.generation.leftward import Leftward
from ngramstore.generation.options import GenerateOptions
from ngramstore.generation.originality import Originality
from ngramstore.generation.rejections import gave_up, length_fault
from ngramstore.generation.walk import (
    CANDIDATES_SHOWN,
    DEAD_END,
    ENDED,
    MAX_STEPS,
    MOST_WALKS,
    REPEATING,
    TOO_LONG,
    Walker,
    Watcher,
)
from ngramstore.query.bans import bans
from ngramstore.query.blend import Blend
from ngramstore.query.predictor import Predictor, Recipe
from ngramstore.results import Explanation, NextWord, Step

MAX_ATTEMPTS = 10_000
"""In a row without success. Long attempts run out of tokens first."""
MAX_WASTED_TOKENS = 300_000


class Candidate(NamedTuple):
    number: int
    text: str
    fault: str | None
    """The reason to reject it, if there is one."""
    tokens: list[str]
    is_cut: bool = False
    """Whether it stops without the end marker."""


class Generator:
    def __init__(
        self,
        blend: Blend,
        prompt: str,
        options: GenerateOptions,
        seed: int | None,
        shared: bool,
        around: list[str] | None = None,
    ) -> None:
        """Only a call that holds the models' lock may use the wheels that are `shared` between calls.

        `around` takes the place of the options' phrase, as tokens.
        """
        self._blend = blend
        self._options = options
        kind = blend.tokenizer.kind
        if options.phrase and (prompt or blend.is_mixture):
            other = "the prompt" if prompt else "the mixture"
            raise ArgumentError(f"{options.phrase_option} grows a sentence leftward through one model; drop {other}")
        self._originality = None
        if options.wants_original:
            self._originality = Originality(blend.corpora(option("--original", True)), kind, options.max_overlap)
        self._bans = bans(options.ban, options.ban_patterns, kind) if options.ban or options.ban_patterns else None
        depth = options.depth(blend.order)
        self._prompt = prompts.resolve(blend, prompt, depth)
        if self._prompt.text and length_fault(self._prompt.text.strip(), options) == "long":
            limits = f"{option('--max-words')} or {option('--max-chars')}"
            raise GenerationError(f"the prompt alone is longer than {limits} allows; raise that limit")
        self._key = seed_key(seed)
        self._is_greedy = options.cut[0] == 1
        self._limit = min(MAX_STEPS, options.max_tokens or MAX_STEPS)
        if options.max_words and kind != "chars" and not self._is_greedy:
            self._limit = min(self._limit, 4 * options.max_words + 20)  # no prose has more punctuation than that
        if options.max_chars and not self._is_greedy:
            self._limit = min(self._limit, 2 * options.max_chars + 20)
        # Greedy is top-1 of the ranking at T=1.
        recipe = Recipe(blend.smoothing(options.smoothing), options.temperature or 1.0, *options.cut, depth, self._bans)

        def walker() -> Walker:
            return Walker(Predictor(blend, recipe))

        self._walker = blend.indexes[0].derived(("walker", recipe, id(blend)), walker) if shared else walker()
        self._walker.predictor.refresh()
        self._leftward = None
        if around or options.phrase:
            [corpus] = blend.corpora(options.phrase_option)
            phrase = around or blend.tokenizer.tokens(options.phrase or "")
            self._leftward = Leftward(corpus, phrase, options.ends_with is not None, recipe, self._key)

    def first(self, attempts: int, accept: Callable[[list[str]], bool]) -> str | None:
        """The first of a few candidates that meets the request and whose tokens are accepted."""
        for number in range(1 if self._is_greedy else attempts):
            candidate = self._judged(number, *self._walk(number, 1)[0])
            if not candidate.fault and accept(candidate.tokens):
                return candidate.text
        return None

    def sentences(self, count: int) -> Iterator[Candidate]:
        if self._is_greedy and count:
            yield from self._greedy(count)
            return
        seen: set[str] = set()
        faults: list[str] = []
        made = tried = wasted_tokens = 0
        while made < count:
            for tokens, outcome in self._walk(tried, self._batch_size(count - made, made, tried)):
                candidate = self._judged(tried, tokens, outcome)
                tried += 1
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
        is_endless = outcome in (REPEATING, TOO_LONG) and len(tokens) != self._options.max_tokens
        may_cut = is_endless and not self._leftward  # which might lose the phrase
        while may_cut and len(tokens) > 1 and length_fault(self._text(tokens), self._options) == "long":
            tokens = tokens[:-1]
        only = self._judged(0, tokens, ENDED if is_endless else outcome)
        if only.fault:
            raise gave_up(Counter([only.fault]), 0, count, self._options)
        if outcome == REPEATING:
            log.warning("the greedy sentence would repeat for ever, so it is cut short")
        elif is_endless:
            log.warning("the greedy sentence is still going after %d tokens, so it is cut short", MAX_STEPS)
        only = only._replace(is_cut=is_endless or only.is_cut)
        if count > 1 and self._options.unique:
            yield only
            raise gave_up(Counter(["repeated"]), 1, count, self._options)
        yield from (only._replace(number=number) for number in range(count))

    def _batch_size(self, missing: int, made: int, tried: int) -> int:
        """Only speed and memory depend on this."""
        wanted = missing * tried // made if made else 3 * tried or missing
        return 1 if self._leftward else max(1, min(wanted, MOST_WALKS))

    def _text(self, tokens: list[str]) -> str:
        return self._blend.joiner.join(tokens, self._prompt)

    def _judged(self, number: int, tokens: list[str], outcome: int) -> Candidate:
        is_cut = outcome == TOO_LONG and len(tokens) == self._options.max_tokens
        if outcome != ENDED and not is_cut:
            fault = "banned" if outcome == DEAD_END else "endless" if len(tokens) >= MAX_STEPS else "long"
            return Candidate(number, "", fault, tokens)
        if self._originality and self._originality.is_copy(self._prompt.tokens + tokens):
            return Candidate(number, "", "copied", tokens)
        text = self._text(tokens)
        return Candidate(number, text, self._fault(text), tokens, is_cut)

    def _walk(
        self, first: int, size: int, watcher: Watcher | None = None, steps: list[Step] | None = None
    ) -> list[tuple[list[str], int]]:
        check_deadline()
        if not self._leftward:
            return self._walker.walk(self._prompt.context, self._key, first, size, self._limit, watcher)
        left, outcome = self._leftward.grow(first, self._limit, steps)
        if self._leftward.is_ending or outcome not in (ENDED, REPEATING):
            return [(left, outcome)]
        [(right, ending)] = self._walker.walk(
            [BOS] * (outcome == ENDED) + left, self._key, first, 1, self._limit, watcher
        )
        return [(left + right, outcome if ending == ENDED else ending)]

    def _fault(self, text: str) -> str | None:
        if not text:
            return "empty"
        if self._options.limits_length and (fault := length_fault(text, self._options)):
            return fault
        return "banned" if self._bans and self._bans.occur_in(text, len(self._prompt.text)) else None

    def explain(self, sentence: Candidate) -> Explanation:
        """Walk a sentence again, noting each step."""
        predictor = self._walker.predictor
        steps: list[Step] = []

        def note(context: list[str], word: int, draws: tuple[float, ...]) -> None:
            ranking = predictor.ranking(context, CANDIDATES_SHOWN, with_unknown=False)
            likeliest = tuple(map(NextWord, ranking.words, ranking.counts, ranking.probabilities))
            chosen = self._blend.words.spelled[word]
            steps.append(Step(" ".join(ranking.prefix), likeliest, draws, chosen, predictor.probability(word)))

        self._walk(sentence.number, 1, note, steps)
        return Explanation(sentence.text, tuple(steps[: len(sentence.tokens)] if sentence.is_cut else steps))
