"""Makes sentences: walks numbered candidates in batches, and keeps the first that meet the request."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ngramstore.core.arrays import Array, run_starts
from ngramstore.core.vocabulary import PerWord
from ngramstore.errors import GenerationError
from ngramstore.generation import originality, prompts
from ngramstore.generation.draws import seed_key, streams
from ngramstore.generation.layered import LayeredSampler
from ngramstore.generation.options import GenerateOptions
from ngramstore.generation.ranked import RankedSampler
from ngramstore.generation.rejections import gave_up, length_fault
from ngramstore.generation.walk import DEAD_END, ENDED, MAX_STEPS, Allowance, Sampler, walk
from ngramstore.query.bans import bans
from ngramstore.query.ranking import Members, Question
from ngramstore.text.joining import Joiner

MAX_ATTEMPTS = 10_000
"""In a row without success. Long attempts run out of tokens first; slower samplers have fewer."""
_MAX_TOKENS, _MAX_TOKENS_RANKED, _MAX_TOKENS_SMOOTHED = 300_000, 50_000, 3_000
_LEAST_BATCH_TOKENS = 20_000
_FIRST_BATCH = 128


class Sentence(NamedTuple):
    number: int
    text: str


class Generator:
    def __init__(self, members: Members, prompt: str, options: GenerateOptions) -> None:
        self.members = members
        self.options = options
        self._views = [view for view, _ in members]
        self._tokenizer = self._views[0].tokenizer.kind
        if options.wants_original:
            for view in self._views:
                originality.require_text(view)
        self._bans = bans(options.ban, options.ban_patterns, self._tokenizer)
        # Greedy is top-1 of the ranking at T=1.
        self.question = Question(options.smoothing, options.temperature or 1.0, ban=self._bans, unknown=False)
        order = max(view.model.settings.order for view in self._views)
        self.depth = order - 1 if options.context is None else min(options.context, order - 1)
        self.prompt = prompts.resolve(members, prompt, self.depth)
        if length_fault(self.prompt.text.strip(), options) == "long":
            raise GenerationError("the prompt alone is longer than --max-words or --max-chars allows; raise that limit")
        self.key = seed_key(options.seed)
        self._ranked = None
        self._most_tokens = _MAX_TOKENS
        if len(members) > 1 or (options.smoothing != "none" and any(options.cut)):
            self._ranked = RankedSampler(members, self.question, options.cut)
            self._most_tokens = (
                _MAX_TOKENS_RANKED if options.smoothing == "none" else _MAX_TOKENS_SMOOTHED // len(members)
            )

    def sampler(self) -> Sampler:
        """Asked for anew before each batch, which is when the cache may be emptied."""
        if self._ranked:
            return self._ranked
        view, options = self._views[0], self.options
        recipe = options.smoothing, options.temperature, options.cut, self._bans
        return view.derived("sampler", recipe, partial(LayeredSampler, view.trie(), *recipe))

    def sentences(self, count: int) -> list[Sentence]:
        model = self._views[0].model
        mean_size = model.totals[0].total / model.sentences
        patience = 1 if self.options.cut[0] == 1 else MAX_ATTEMPTS
        kept: list[Sentence] = []
        seen: set[str] = set()
        faults: Counter[str] = Counter()
        tried = tokens = wasted = announced = 0
        while len(kept) < count:
            mean_size = tokens / tried if tried else mean_size
            expected = int(mean_size * (count - len(kept)) * (tried + 1) / (len(kept) + 1))
            if not self._ranked and count > 1 and (kept or not tried):
                self._views[0].trie(max(0, tokens + expected - announced))
                announced = max(announced, tokens + expected)
            size = self._batch_size(count, len(kept), tried, mean_size)
            for number, (text, fault, steps) in enumerate(self._candidates(tried, size), tried):
                tokens += steps
                if not fault and text not in seen:
                    kept.append(Sentence(number, text))
                    if len(kept) == count:
                        break
                    if self.options.unique:
                        seen.add(text)
                    if wasted:
                        faults, wasted = Counter(), 0
                    continue
                faults[fault or "repeated"] += 1
                wasted += steps
                if faults.total() >= patience or wasted > self._most_tokens:
                    raise gave_up(faults, len(kept), count, self.options)
            tried += size
        return kept

    def _batch_size(self, count: int, made: int, tried: int, mean_size: float) -> int:
        """Only speed and memory depend on this."""
        view, options = self._views[0], self.options
        room = max(view.memory // (400 if view.is_whole else 4000), _LEAST_BATCH_TOKENS)
        if made:
            wanted = (count - made) * tried / made * (1 if made == tried else 1.2)
        else:
            room = min(room, self._most_tokens // 3)
            # A pass over the corpus costs more than a few spare candidates.
            spare = 16 if options.wants_original and options.cut[0] != 1 and not self._ranked else 0
            wanted = 4 * tried or min(count, _FIRST_BATCH) + spare
        return max(1, int(min(wanted, room / mean_size)))

    def _candidates(self, first: int, size: int) -> Iterator[tuple[str, str | None, int]]:
        """Each one's text, the reason to reject it if there is one, and its number of steps."""
        options, prompt, sampler = self.options, self.prompt, self.sampler()
        vocabulary = sampler.vocabulary
        joiner = self._views[0].derived("joiner", id(vocabulary), partial(Joiner, self._tokenizer, vocabulary))
        most_steps = MAX_STEPS
        if options.max_words and self._tokenizer != "chars":
            most_steps = min(most_steps, 4 * options.max_words + 20)  # no prose has more punctuation than that
        room = options.max_chars and min(options.max_chars, 1 << 62) - len(prompt.text.strip())
        start = sampler.start(prompt.context, self.depth)
        numbers = np.arange(first, first + size)
        walks = walk(sampler, start, streams(self.key, numbers), Allowance(most_steps, room, joiner.least_chars))

        ended = (walks.outcomes == ENDED).nonzero()[0]
        texts = np.full(size, "", object)
        texts[ended] = finished = joiner.join(walks.words, walks.sizes[ended], prompt.text, prompt.tokens)
        faults = np.where(walks.outcomes == DEAD_END, "banned", "long").astype(object)
        faults[walks.sizes >= MAX_STEPS] = "endless"
        faults[ended] = self._faults(finished)
        if options.wants_original and len(passed := [index for index in ended.tolist() if not faults[index]]):
            chosen = np.isin(ended, passed)
            words = walks.words[chosen.repeat(walks.sizes[ended])]
            faults[ended[chosen][self._copies(sampler, words, walks.sizes[passed])]] = "copied"
        return zip(texts.tolist(), faults.tolist(), (walks.sizes + 1).tolist(), strict=True)

    def _faults(self, texts: list[str]) -> list[str | None]:
        options, banned, opening = self.options, self._bans, len(self.prompt.text)
        faults: list[str | None] = [None if text else "empty" for text in texts]
        if options.min_words or options.max_words or options.min_chars or options.max_chars:
            faults = [fault or length_fault(text, options) for fault, text in zip(faults, texts, strict=True)]
        if banned:
            faults = [
                fault or ("banned" if banned.occur_in(text, opening) else None)
                for fault, text in zip(faults, texts, strict=True)
            ]
        return faults

    def _copies(self, sampler: Sampler, words: Array, sizes: Array) -> Array:
        word_hash = partial(originality.word_hash, tokenizer=self._tokenizer)
        opening = np.array(list(map(word_hash, self.prompt.tokens)), np.uint64)
        hashes = PerWord(sampler.vocabulary, word_hash, np.uint64)(words)
        hashes = np.insert(hashes, run_starts(sizes).repeat(len(opening)), np.tile(opening, len(sizes)))
        return originality.copies(self._views, hashes, sizes + len(opening), self.options.max_overlap)
