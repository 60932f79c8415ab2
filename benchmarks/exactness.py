"""Compares our Kneser-Ney with the model that a real lmplz builds from the same tokens."""

import shutil
from collections import Counter
from itertools import islice

import numpy as np

from benchmarks import peers
from ngramstore import Store

COLUMNS = ["Model", "Our perplexity", "KenLM's", "Difference", "Worst token (log10)", "Within 0.01% and 0.001"]
LISTED_WORDS = 10_000


def compare(work):
    folder = work.sets[work.small]
    tokens = shutil.copyfile(work.tokenised(folder), work.folder / "exactness.tokens")
    lines, books = work.lines(work.held_out), sorted(folder.iterdir())
    listed = work.folder / "vocabulary.txt"
    listed.write_text(
        " ".join(word for word, _ in Counter(tokens.read_text("utf-8").split()).most_common(LISTED_WORDS))
    )
    for order in (3, 5):
        with Store(work.empty("sqlite", "exactness"), memory="2G") as store:
            fresh, changed = (store.model(name, create=True, order=order) for name in ("fresh", "changed"))
            fresh.ingest(folder)
            changed.ingest([*books[: len(books) // 2], work.held_out])
            changed.forget([work.held_out, *books[:1]], missing_ok=True)
            changed.ingest(folder)
            peers.kenlm_build(tokens, order)
            yield _row(f"order {order}, built at once", fresh, tokens, lines)
            yield _row(f"order {order}, after adding and forgetting books", changed, tokens, lines)
            for name, ours, theirs in (
                ("pruned by 0,1,1", {"prune": [0, 1, 1]}, ["--prune", "0", "1", "1"]),
                (f"limited to {LISTED_WORDS:,} words", {"vocab": listed}, ["--limit_vocab_file", str(listed)]),
            ):
                peers.kenlm_build(tokens, order, *theirs)
                changed.export(path := work.folder / "exactness.snapshot", **ours)
                with Store(path) as snapshot:
                    yield _row(f"the same, {name}", snapshot.model(), tokens, lines)


def _row(name, model, tokens, lines):
    """It also fails if the two have other numbers of n-grams."""
    import kenlm

    built, scores = kenlm.Model(f"{tokens}.binary"), model.score_many(lines, explain=True)
    with open(f"{tokens}.arpa", encoding="utf-8") as arpa:
        sizes = [int(line.partition("=")[2]) for line in islice(arpa, 1, built.order + 1)]
    sizes[0] -= 2  # <s> and <unk>
    ours = np.array([step.log10 for score in scores for step in score.steps])
    spelled = (" ".join(step.token for step in score.steps[:-1]) for score in scores)
    theirs = np.array([log10 for line in spelled for log10, _, _ in built.full_scores(line)])
    mine, other, worst = 10 ** -ours.mean(), 10 ** -theirs.mean(), np.abs(ours - theirs).max()
    gap = abs(mine / other - 1)
    verdict = "yes" if gap < 1e-4 and worst < 1e-3 and sizes == list(model.info().ngrams) else "NO"
    return [name, f"{mine:.5f}", f"{other:.5f}", f"{gap:.7%}", f"{worst:.1e}", verdict]
