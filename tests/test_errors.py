"""Errors cross processes, hide passwords, and stand in for tracebacks."""

import logging
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from ngramstore import ArgumentError, IngestReport, NgramstoreError, errors
from ngramstore.errors import marked, option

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
    for keyword in ("top_k", "context", "max_words", "max_chars"):
        request = {"smoothing": smoothing, "seed": 1}
        modest = [each.text for each in model.explain(3, **request, **{keyword: 10_000})]
        assert [each.text for each in model.explain(3, **request, **{keyword: huge})] == modest
    calls = [
        *(
            lambda keyword=keyword: model.generate(smoothing=smoothing, **{keyword: huge})
            for keyword in ("min_words", "min_chars", "max_overlap", "temperature", "top_p", "seed")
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


@pytest.mark.parametrize(
    ("arguments", "in_api", "in_shell"),
    [
        (["--max-words"], "max_words", "--max-words"),
        (["-n", 0], "n=0", "-n 0"),
        (["--db"], "target", "--db"),
        (["--replace", True], "replace=True", "--replace"),
        (["--ban-pattern", ...], "ban_patterns=...", "--ban-pattern"),
        (["--tag", ["a b", "--c"]], "tags=['a b', '--c']", "--tag 'a b' --tag --c"),
        (["--tag-field", {"user": "id"}], "tag_fields={'user': 'id'}", "--tag-field user=id"),
    ],
)
def test_each_front_end_spells_options_its_own_way(arguments, in_api, in_shell):
    inner = ArgumentError(f"'--top-k' needs {option(*arguments)} or {option('--seed')}")
    error = ArgumentError(f"line 3: {marked(inner)}")
    assert str(error) == f"{error}" == f"line 3: '--top-k' needs {in_api} or seed"
    assert error.message.flags == f"line 3: '--top-k' needs {in_shell} or --seed"
    assert error.option == in_api.partition("=")[0]


def test_a_whole_command_is_no_option():
    error = ArgumentError("run: ngramstore rebuild --order 3")
    assert (error.option, str(error)) == (None, "run: ngramstore rebuild --order 3")


def test_options_survive_the_way_to_another_process():
    program = "import pickle, sys; e = pickle.load(sys.stdin.buffer); print(type(e)(e.message).message.flags, e.option)"
    sent = pickle.dumps(ArgumentError(f"raise {option('--top-k')}"))
    assert subprocess.check_output([sys.executable, "-c", program], input=sent) == b"raise --top-k top_k\n"


def test_failures_are_spelled_for_each_front_end(scratch, cli):
    Path("--old.txt").write_bytes(b"caf\xe9 au lait")
    with pytest.raises(errors.IngestError) as caught:
        scratch.model(create=True).ingest("--old.txt")
    (failure,) = caught.value.report.failures
    assert "--old.txt" in failure and failure.endswith("skip_broken=True") and caught.value.option == "encoding"
    outcome = cli("ingest", "./--old.txt", "--json")
    outcome.assert_error("--old.txt", "--encoding latin-1")
    assert outcome.json["failures"][0].endswith("--encoding latin-1, or pass --skip-broken")


def test_notices_are_spelled_for_each_front_end(caplog):
    logging.getLogger("ngramstore").warning(f"%s is slow; raise {option('--top-k')} or %s", "100%", option("--top-p"))
    assert caplog.messages == ["100% is slow; raise top_k or top_p"]
    assert caplog.records[0].msg.flags == "100% is slow; raise --top-k or --top-p"
