"""Errors cross processes, hide passwords, and stand in for tracebacks."""

import pickle
from contextlib import suppress

import pytest

from ngramstore import ArgumentError, IngestReport, NgramstoreError, errors

ARGUMENTS = {
    errors.CountsOnlyError: ("m", "forgetting"),
    errors.IngestError: (IngestReport(added=1, failures=("a: bad", "b: worse")),),
    errors.PerplexityError: (["a: bad"], 1.5),
}
KINDS = [kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, NgramstoreError)]


@pytest.mark.parametrize("kind", KINDS)
def test_every_error_can_be_pickled(kind):
    error = kind(*ARGUMENTS.get(kind, ["a message"]))
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (kind, str(error), vars(error))


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("ingest", "postgresql://ann:open sesame@host/db"),
        ("ingest", "postgresql://host/db?password=open sesame"),
        ("ingest", "host=h password='open sesame'"),
        ("forget", "postgresql://ann:open sesame@host/db"),
    ],
)
def test_a_password_with_a_space_is_hidden(cli, command, text):
    cli("learn", "a")
    outcome = cli(command, text)
    assert outcome.status == 1 and "open" not in outcome.err and "sesame" not in outcome.err


def test_tags_may_be_none_but_not_a_number(scratch):
    model = scratch.model(create=True)
    model.learn("a", tags=None)
    assert [source.tags for source in model.sources(tags=None)] == [()]
    with pytest.raises(ArgumentError, match="must be text"):
        model.learn("b", tags=7)


@pytest.mark.parametrize("huge", [10**19, 10**400], ids=["past 64 bits", "past floats"])
@pytest.mark.parametrize("smoothing", ["none", "softmax", "kneser-ney"])
def test_huge_numbers(taught_once, huge, smoothing):
    model = taught_once("a b c")
    for option in ("top_k", "context", "max_words", "max_chars"):
        request = {"smoothing": smoothing, "seed": 1}
        modest = [each.text for each in model.explain(3, **request, **{option: 10_000})]
        assert [each.text for each in model.explain(3, **request, **{option: huge})] == modest
    calls = [
        *(
            lambda option=option: model.generate(smoothing=smoothing, **{option: huge})
            for option in ("min_words", "min_chars", "max_overlap", "temperature", "top_p", "seed")
        ),
        lambda: model.predict("a", top=huge, temperature=huge, smoothing=smoothing),
        lambda: model.complete("a", top=huge, smoothing=smoothing),
        lambda: model.top(huge),
        lambda: model.top(top=huge),
        lambda: model.export("m", min_count=huge),
        lambda: model.learn("a", time=huge),
    ]
    for call in calls:
        with suppress(NgramstoreError):  # an answer or a refusal, but no other exception
            call()
