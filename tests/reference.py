"""Slow, plain oracles. They share no code with the package."""

import math
import sqlite3
from collections import Counter
from contextlib import closing

from scipy.stats import chisquare

BOS, EOS, UNKNOWN = "<s>", "</s>", "<unk>"


def sql(db, query, parameters=()):
    """Run one statement through the bare driver."""
    if "://" in str(db):
        import psycopg

        with psycopg.connect(db, autocommit=True) as connection:
            cursor = connection.execute(query.replace("?", "%s") if parameters else query, parameters or None)
            return cursor.fetchall() if cursor.description else []
    with closing(sqlite3.connect(db, isolation_level=None, timeout=30)) as connection:
        return connection.execute(query, parameters).fetchall()


def count(sentences, order):
    counts = Counter()
    for sentence in sentences:
        tokens = (BOS, *sentence, EOS)
        counts.update(tokens[i : i + n] for n in range(1, order + 1) for i in range(len(tokens) - n + 1))
    del counts[BOS,]
    return counts


def expected_rows(sentences, order):
    counts = count(sentences, order)
    continuations = Counter(ngram[1:] for ngram in counts)
    return {ngram: (number, continuations[ngram]) for ngram, number in counts.items()}


def adjusted(rows, order):
    return {g: number if len(g) == order or g[0] == BOS else before for g, (number, before) in rows.items()}


def expected_totals(rows, order):
    totals = []
    adjustments = adjusted(rows, order)
    for n in range(1, order + 1):
        own = [g for g in rows if len(g) == n]
        unmarked = sum(rows[g][0] for g in own if BOS not in g and EOS not in g)
        values = [adjustments[g] for g in own]
        totals.append((len(own), sum(rows[g][0] for g in own), unmarked, sum(values), *map(values.count, (1, 2, 3, 4))))
    return totals


def model_id(db, name):
    return sql(db, "SELECT id FROM ngramstore_models WHERE name = ?", [name])[0][0]


def stored_rows(db, name="default"):
    query = f"SELECT n, prefix, word, count, continuation FROM ngramstore_ngrams WHERE model_id = {model_id(db, name)}"
    rows = sql(db, query)
    assert all(n == len(prefix.split()) + 1 for n, prefix, *_ in rows)
    return {(*prefix.split(), word): (number, before) for _, prefix, word, number, before in rows}


def assert_holds(db, sentences, order=4, name="default"):
    """The model has exactly the rows and totals of these sentences, each a list of tokens or a line of them."""
    rows = expected_rows([each.split() if isinstance(each, str) else each for each in sentences], order)
    assert stored_rows(db, name) == rows
    columns = "ngrams, total, unmarked, adjusted, t1, t2, t3, t4"
    totals = sql(db, f"SELECT {columns} FROM ngramstore_totals WHERE model_id = {model_id(db, name)} ORDER BY n")
    assert totals == expected_totals(rows, order)


class Model:
    """The three smoothings, straight from their formulas."""

    def __init__(self, sentences, order):
        self.order = order
        rows = expected_rows([each.split() if isinstance(each, str) else each for each in sentences], order)
        self.outcomes = [*sorted(g[0] for g in rows if len(g) == 1), UNKNOWN]
        self.counts, self.adjusted = {}, {}
        for ngram, value in adjusted(rows, order).items():
            self.counts.setdefault(ngram[:-1], {})[ngram[-1]] = rows[ngram][0]
            self.adjusted.setdefault(ngram[:-1], {})[ngram[-1]] = value
        self.discounts = [self._discounts(*totals[4:]) for totals in expected_totals(rows, order)]

    @staticmethod
    def _discounts(*t):
        if all(t[:3]):
            y = t[0] / (t[0] + 2 * t[1])
            found = [k - (k + 1) * y * t[k] / t[k - 1] for k in (1, 2, 3)]
            if all(0 < d <= k for k, d in enumerate(found, 1)):
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    def seen_prefix(self, context):
        prefix = tuple(context)[max(0, len(context) - self.order + 1) :]
        while prefix not in self.counts:
            prefix = prefix[1:]
        return prefix

    def _kneser_ney(self, prefix, word):
        lower = self._kneser_ney(prefix[1:], word) if prefix else 1 / len(self.outcomes)
        after, discounts = self.adjusted[prefix], self.discounts[len(prefix)]
        own = after.get(word, 0)
        spare = sum(discounts[min(value, 3)] for value in after.values())
        return (own - discounts[min(own, 3)] + spare * lower) / sum(after.values())

    def distribution(self, context, smoothing):
        prefix = self.seen_prefix(context)
        counts = self.counts[prefix]
        if smoothing == "kneser-ney":
            return {word: self._kneser_ney(prefix, word) for word in self.outcomes}
        if smoothing == "none":
            return normalised({word: counts.get(word, 0) for word in self.outcomes})
        return normalised({word: math.exp(counts.get(word, 0) - max(counts.values())) for word in self.outcomes})

    def log10(self, tokens, smoothing):
        total = 0
        for index, word in enumerate([*tokens, EOS]):
            distribution = self.distribution([BOS, *tokens[:index]], smoothing)
            probability = distribution.get(word, distribution[UNKNOWN])
            total += math.log10(probability) if probability else -math.inf
        return total


def normalised(weights):
    total = sum(weights.values())
    return {word: weight / total for word, weight in weights.items()}


def tempered(distribution, temperature):
    return normalised({word: probability ** (1 / temperature) for word, probability in distribution.items()})


def assert_drawn_from(draws, distribution):
    """A chi-squared test, with the rare outcomes pooled."""
    observed = Counter(draws)
    assert all(distribution.get(outcome, 0) > 0 for outcome in observed), observed
    common = [outcome for outcome, probability in distribution.items() if probability * len(draws) >= 8]
    seen, expected = [observed[each] for each in common], [distribution[each] * len(draws) for each in common]
    rest_seen, rest_expected = len(draws) - sum(seen), len(draws) - sum(expected)
    if rest_expected >= 5:
        seen, expected = [*seen, rest_seen], [*expected, rest_expected]
    else:
        seen[-1], expected[-1] = seen[-1] + rest_seen, expected[-1] + rest_expected
    assert len(seen) == 1 or chisquare(seen, expected).pvalue > 1e-4, (seen, expected)


class PrunedModel(Model):
    """Kneser-Ney with the unpruned sums and discounts, in which a prefix hands on all that its pruned words had."""

    def __init__(self, sentences, order, thresholds, vocabulary=None):
        super().__init__(sentences, order)
        self.kept = {
            (*prefix, word): number
            for prefix, after in self.counts.items()
            for word, number in after.items()
            if (not prefix and word == EOS)
            or (
                number > thresholds[len(prefix)]
                and all(vocabulary is None or token in (BOS, EOS, *vocabulary) for token in (*prefix, word))
            )
        }
        self.outcomes = [word for word in self.outcomes if word == UNKNOWN or (word,) in self.kept]

    def _kneser_ney(self, prefix, word):
        lower = self._kneser_ney(prefix[1:], word) if prefix else 1 / len(self.outcomes)
        after, discounts = self.adjusted[prefix], self.discounts[len(prefix)]
        own = {w: value - discounts[min(value, 3)] for w, value in after.items() if (*prefix, w) in self.kept}
        total = sum(after.values())
        return (own.get(word, 0) + (total - sum(own.values())) * lower) / total


class BackoffModel:
    """An ARPA file's entries, as {n-gram: (log10, back-off)}, read by the textbook rule."""

    def __init__(self, entries):
        self.entries, self.order = entries, max(map(len, entries))

    @classmethod
    def of_text(cls, text):
        fields = [line.split("\t") for line in text.splitlines() if "\t" in line]
        return cls({tuple(f[1].split()): (float(f[0]), float(f[2]) if f[2:] else 0) for f in fields})

    def as_text(self):
        by_length = [[g for g in self.entries if len(g) == n] for n in range(1, self.order + 1)]
        lines = ["\\data\\", *(f"ngram {n}={len(grams)}" for n, grams in enumerate(by_length, 1))]
        for n, grams in enumerate(by_length, 1):
            lines += ["", f"\\{n}-grams:"]
            for g in grams:
                log10, backoff = self.entries[g]
                lines.append(f"{log10}\t{' '.join(g)}" + f"\t{backoff}" * (backoff != 0))
        return "\n".join([*lines, "", "\\end\\", ""])

    def log10(self, context, word):
        ngram = tuple(token if (token,) in self.entries else UNKNOWN for token in (*context, word))[-self.order :]
        if ngram in self.entries or len(ngram) == 1:
            return self.entries.get(ngram, (-100,))[0]
        return self.entries.get(ngram[:-1], (0, 0))[1] + self.log10(ngram[1:-1], word)

    def distribution(self, context):
        words = {g[0] for g in self.entries if len(g) == 1} - {BOS} | {UNKNOWN}
        return {word: 10 ** self.log10(context, word) for word in words}
