"""The ARPA back-off format, which speech and translation decoders read."""

from typing import IO

import numpy as np

from ngramstore.db.connection import Row
from ngramstore.query.probability import kneser_ney, rows_after
from ngramstore.query.view import View
from ngramstore.vocabulary import BOS, UNKNOWN

_NEVER = -99  # the format's log of zero


def write_arpa(view: View, output: IO[bytes]) -> None:
    view.require_text()
    sizes = [totals.ngrams for totals in view.model.totals]
    view.trie(sum(sizes))
    sizes[0] += 2
    output.write(("\\data\\\n" + "".join(f"ngram {n}={size}\n" for n, size in enumerate(sizes, 1))).encode())
    for n in range(1, len(sizes) + 1):
        output.write(f"\n\\{n}-grams:\n".encode())
        if n == 1:
            output.write(_lines(view, [("", UNKNOWN, 0, 0), ("", BOS, 0, 0)], n))
        for page in view.table.pages(n):
            output.write(_lines(view, page, n))
    output.write(b"\n\\end\\\n")


def _lines(view: View, page: list[Row], n: int) -> bytes:
    trie = view.trie()
    prefixes, spellings, _, _ = zip(*page, strict=True)
    states = trie.start([], n - 1).repeat(len(page), axis=1)
    for column in trie.vocabulary.ids_of_text(" ".join(prefixes)).reshape(len(page), -1).T[: n - 1]:
        states = trie.advance(states, column)
    words = trie.vocabulary.ids(spellings)
    rows = rows_after(trie, states, words)
    log10 = np.where(words == trie.bos, _NEVER, np.log10(kneser_ney(trie, states, rows)))
    line, columns = "%.7g\t%s %s" if n > 1 else "%.7g\t%s%s", [log10.tolist(), prefixes, spellings]
    if n < view.model.settings.order:
        as_prefixes = trie.extend(states[-1], words, n, rows[-1])
        trie.load(as_prefixes, n + 1)
        line, columns = line + "\t%.7g", [*columns, np.log10(trie.backoff[as_prefixes]).tolist()]
    return "".join(map((line + "\n").__mod__, zip(*columns, strict=True))).encode()
