"""Compares our Kneser-Ney with the model that a real lmplz builds from the same tokens."""

import shutil

import numpy as np

from benchmarks import peers
from ngramstore import Store

COLUMNS = ["Model", "Our perplexity", "KenLM's", "Difference", "Worst token (log10)", "Within 0.01% and 0.001"]


def compare(work):
    import kenlm

    folder = work.sets[work.small]
    tokens = shutil.copyfile(work.tokenised(folder), work.folder / "exactness.tokens")
    lines = work.tokenised(work.held_out).read_text("utf-8").splitlines()
    books = sorted(folder.iterdir())
    for order in (3, 5):
        peers.kenlm_build(tokens, order)
        built = kenlm.Model(f"{tokens}.binary")
        for history in ("built at once", "after adding and forgetting books"):
            with Store(work.empty("sqlite", "exactness"), memory="2G") as store:
                model = store.model(create=True, order=order)
                if history != "built at once":
                    model.ingest([*books[: len(books) // 2], work.held_out])
                    model.forget([work.held_out, *books[:1]], missing_ok=True)
                model.ingest(folder)
                scores = model.score_many(lines, explain=True)
            ours = np.array([step.log10 for score in scores for step in score.steps])
            spelled = (" ".join(step.token for step in score.steps[:-1]) for score in scores)
            theirs = np.array([log10 for line in spelled for log10, _, _ in built.full_scores(line)])
            mine, other, worst = 10 ** -ours.mean(), 10 ** -theirs.mean(), np.abs(ours - theirs).max()
            gap = abs(mine / other - 1)
            verdict = "yes" if gap < 1e-4 and worst < 1e-3 else "NO"
            yield [f"order {order}, {history}", f"{mine:.5f}", f"{other:.5f}", f"{gap:.7%}", f"{worst:.1e}", verdict]
