"""The jobs that read the stored text."""

import gc
import random
import shutil
from functools import partial

from benchmarks import peers
from benchmarks.reading import LEARNS, working
from benchmarks.report import Result
from benchmarks.timing import call, command, each_call, in_turns, median, process
from ngramstore import Store, Text

MESSAGES = 300_000
MESSAGE_CHARS = 150


def originality(work):
    theirs = peers.markovify_model(work.tokenised(work.sets[work.small])).compile(inplace=True)
    with working(work, work.model("sqlite", work.small)) as model:
        model.generate_many(1000, original=True)
        ours, other = in_turns(
            5,
            lambda _: each_call(lambda _: model.generate(original=True), range(200)),
            lambda _: each_call(lambda _: theirs.make_sentence(), range(30)),
        )
    yield Result("generate(original=True), one at a time", ours, "markovify", other, 20, 100)


def chat(work):
    """The corpus's short sentences stand for messages, each a source with one of a thousand users' tags."""
    lines = [line for line in work.lines(work.sets[work.large or work.small]) if len(line) < MESSAGE_CHARS][:MESSAGES]
    unseen = [line for line in work.unseen if len(line) < MESSAGE_CHARS]
    fresh, db = iter(random.Random(0).choices(unseen, k=50 * LEARNS)), work.empty("sqlite", "chat")
    with Store(db) as other, Store(db) as store:
        writer = other.model(create=True)
        writer.learn_many(Text(line, tags=[f"user:{number % 1000}"]) for number, line in enumerate(lines))
        model = store.model()
        model.generate_many(1000, original=True)
        gc.freeze()
        for name, reading, must in (
            ("generate(original=True)", partial(model.generate, original=True), 0.5),
            ("reply()", lambda: model.reply(next(fresh)), 0.5),
            ("A tagged view's generate()", model.where(tags=["user:7"]).generate, None),
        ):
            median(call(reading) for _ in range(5 * LEARNS))
            learn, after = in_turns(
                LEARNS, lambda _: call(writer.learn, next(fresh), tags=["user:7"]), lambda _, f=reading: call(f)
            )
            yield Result(f"{name} after a learn, {len(lines):,} messages", after, "our learn", learn, must, must and 2)
        gc.unfreeze()


def search(work):
    size, phrase = work.large or work.small, "end of the"
    if not shutil.which("grep"):
        return
    db = work.model("sqlite", size)
    # Its output goes through a pipe, since grep stops at the first match when it sees that it writes to /dev/null.
    grep = partial(process, "sh", "-c", 'grep -c -F "$0" "$@" | cat', phrase, *work.sets[size].iterdir())
    ours, theirs = in_turns(2 * work.runs + 1, lambda _: command(db, "search", phrase), lambda _: grep())
    yield Result(f"search, cold, {size} MB", ours.seconds, "grep -c -F", theirs.seconds, None, 1)
    yield Result("The same", ours.seconds, "that and 0.6 s", theirs.seconds + 0.6, 1, None)


JOBS = [originality, chat, search]
