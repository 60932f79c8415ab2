"""What a model says to every kind of reading call, for comparing two ways of reading it."""

from ngramstore.errors import GenerationError

SMOOTHINGS = ("none", "softmax", "kneser-ney")


def _generated(model, **options):
    try:
        return model.generate_many(2, max_words=12, **options)
    except GenerationError as error:
        return str(error)


def questions(model, text, seed=0):
    """Calls by name. A mixture has only some."""
    prefix = " ".join(text.split()[:2])
    calls = {}
    for smoothing in SMOOTHINGS:
        options = {"smoothing": smoothing}
        calls[f"predict {smoothing}"] = lambda options=options: model.predict(prefix, top=5, **options)
        calls[f"complete {smoothing}"] = lambda options=options: model.complete(text[:3], top=5, **options)
        calls[f"generate {smoothing}"] = lambda options=options: _generated(model, seed=seed, **options)
        calls[f"explain {smoothing}"] = lambda options=options: model.score(text, explain=True, **options)
    calls["opening"] = lambda: model.predict(start=True, top=5)
    calls["score"] = lambda: model.score(text)
    calls["fragment"] = lambda: model.score(text, bos=False, eos=False)
    if hasattr(model, "counts"):
        calls["counts"] = lambda: model.counts()
    return calls


def answers(model, text, seed=0):
    return {name: call() for name, call in questions(model, text, seed).items()}
