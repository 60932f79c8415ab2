"""The manual's examples run, and print what it says."""

import dataclasses
import inspect
import math
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import typer

import ngramstore
from ngramstore.cli.main import app
from tests import reference
from tests.corpora import HARBOUR, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GENERATOR = runpy.run_path(str(ROOT / "docs" / "generate_cli.py"))


@pytest.fixture(autouse=True)
def with_examples(in_scratch_folder):
    shutil.copytree(ROOT / "examples", "examples")


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def transcript(block):
    return [part.partition("\n")[::2] for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console|python")], ids=lambda page: page.name)
def test_examples(page, cli):
    if page.name == "README.md":
        for step in blocks(page, "sh")[0][1].split(" && .venv/bin/ngramstore ")[1:]:
            assert cli(*shlex.split(step)).status == 0
    program = f'ngramstore() {{ {shlex.quote(sys.executable)} -u -m ngramstore "$@"; }}; '
    for language, block in blocks(page, "console|python"):
        if language == "python":
            exec(block, {})
        for command, shown in transcript(block):
            printed = subprocess.check_output(["bash", "-c", program + command], stderr=subprocess.STDOUT, text=True)
            assert [line.split() for line in printed.splitlines()] == [line.split() for line in shown.splitlines()], (
                command
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert re.search(rf"(?im)^#+ {anchor.replace('-', '.')}$", target.read_text("utf-8")), anchor


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "cli.md").read_text("utf-8") == GENERATOR["reference"]()


def test_each_commands_help_has_an_example_that_works(cli):
    for name, command in GENERATOR["commands"](typer.main.get_command(app)):
        example = command.help.partition("Example: ")[2].strip()
        assert example.startswith(name) and "Example:" in cli(*name.split()[1:], "--help").out
        if "://" not in example:
            cli("ingest", HARBOUR), cli("learn", "Hello.", "--tag", "user:alice"), cli("learn", "Hi.", "-m", "chat")
            assert cli(*shlex.split(example)[1:]).status == 0, example


def test_the_api_page_names_everything_public():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    for name in ngramstore.__all__:
        value = getattr(ngramstore, name)
        assert f"`{name}" in page
        if dataclasses.is_dataclass(value) and name != "Text":
            [row] = [line for line in page.splitlines() if line.startswith(f"| `{name}` |")]
            assert all(f"`{field.name}`" in row for field in dataclasses.fields(value)), name
    for owner in (ngramstore.Store, ngramstore.Model):
        mentions = [f"`{name}{'(' if callable(member) else '`'}" for name, member in inspect.getmembers(owner)]
        assert [mention for mention in mentions if mention[1] != "_" and mention not in page] == []


def test_the_chat_bot_replies_imitates_and_forgets():
    def said(*lines):
        program = [sys.executable, "examples/chatbot.py"]
        return subprocess.check_output(program, input="\n".join(lines), text=True).splitlines()

    assert said("alice: my code is zqx", "bob: what code", "bob: /imitate alice", "bob: /edit 2 which code") == [
        "Tell me more.",
        "my code is zqx",
        "my code is zqx",
        "Edited.",
    ]
    assert said("alice: /optout") == ["I have forgotten 1 of your messages, and will learn no more."]
    said("alice: a secret", "bob: oops", "bob: /delete 4")
    reference.assert_holds("chatbot.db", ["which code"], 3, "chat")


def cookbook_answers(counts, town):
    def leading(scores, limit):
        return sorted(scores.items(), key=lambda pair: (-pair[1], pair[0]))[:limit]

    def shares(n):
        return reference.normalised({g: c for g, c in counts.items() if len(g) == n and not {"<s>", "</s>"} & set(g)})

    after = {g[-1]: c for g, c in counts.items() if g[:-1] == ("of", "the")}
    next_words, words, pairs, triples = reference.normalised(after), shares(1), shares(2), shares(3)
    information = {g: math.log2(p / words[g[:1]] / words[g[1:]]) for g, p in pairs.items() if counts[g] >= 3}
    vocabulary = {word for (word,) in words} | set(town)
    here = reference.normalised({word: 1 + town[word] for word in vocabulary})
    there = reference.normalised({word: 1 + counts[word,] for word in vocabulary})
    return [
        [(word, count, next_words[word]) for word, count in leading(after, 5)],
        [(triples["of", "the", "ferry"],)],
        leading({" ".join(g): counts[g] for g in triples}, 5),
        leading({g[0]: c for g, c in counts.items() if g[1:] == ("ferry",)}, None),
        [(*g, bits) for g, bits in leading(information, 5)],
        [(-sum(p * math.log2(p) for p in next_words.values()),)],
        leading(reference.tempered(next_words, 0.5), 5),
        leading({word: math.log(here[word] / there[word]) for word in vocabulary}, 3),
        [(os.path.abspath("examples/harbour.txt"), sum(counts[g] for g in words), "story")],
    ]


def test_every_cookbook_query(on_db, db):
    page = ROOT / "docs" / "sql.md"
    for command, _ in transcript(blocks(page, "console")[0][1]):
        on_db(*shlex.split(command)[1:])
    paragraphs = Path("examples/harbour.txt").read_text().split("\n\n")
    sentences = [each for paragraph in paragraphs for each in re.split(r'(?<=\.)\s+|(?<=\.")\s+', paragraph.strip())]
    counts = reference.count([re.findall(r"\w+|\S", sentence) for sentence in sentences], 4)
    town = Counter({"The": 2, "market": 2, "is": 2, ".": 2, "open": 1, "busy": 1})

    def comparable(rows):
        return sorted(tuple(cell if isinstance(cell, str) else round(float(cell), 8) for cell in row) for row in rows)

    for (_, query), expected in zip(blocks(page, "sql"), cookbook_answers(counts, town), strict=True):
        assert comparable(reference.sql(db, query)) == comparable(expected), query
