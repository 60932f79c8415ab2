"""Imports point one way."""

import ast
import subprocess
import sys

from ngramstore import Store
from tests.corpora import ROOT

PACKAGE = ROOT / "src" / "ngramstore"
# A module may import from its own package, and from any that is listed above its own line.
LAYERS = [
    {"results"},
    {"errors"},
    {"core"},
    {"text"},
    {"inputs", "db"},
    {"corpus"},
    {"index"},
    {"query"},
    {"sources", "generation", "scoring", "formats"},
    {"maintenance"},
    {"mixture"},
    {"model"},
    {"store"},
    {"__init__"},
    {"server"},
    {"cli"},
    {"__main__"},
]
CONFINED = {"sqlalchemy": "db", "alembic": "db", "psycopg": "db", "sqlite3": "db", "typer": "cli", "rich": "cli"}
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def nodes():
    for path in PACKAGE.rglob("*.py"):
        owner = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        yield from ((owner, node) for node in ast.walk(ast.parse(path.read_text("utf-8"))))


def imports():
    for owner, node in nodes():
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            yield from ((owner, [*name.split("."), "__init__"]) for name in names)


def test_no_module_imports_from_its_own_layer_or_above():
    ours = {(owner, parts[1]) for owner, parts in imports() if parts[0] == "ngramstore"}
    assert len(ours) > 50
    assert [pair for pair in ours if pair[0] != pair[1] and HEIGHT[pair[1]] >= HEIGHT[pair[0]]] == []


def test_database_and_terminal_libraries_stay_in_their_layers():
    assert {(parts[0], owner) for owner, parts in imports() if parts[0] in CONFINED} == set(CONFINED.items())


def test_only_the_command_line_prints_or_exits():
    calls = [(owner, ast.unparse(node.func)) for owner, node in nodes() if isinstance(node, ast.Call)]
    assert {owner for owner, function in calls if function in ("print", "sys.exit")} == {"cli"}


def test_generating_loads_no_heavy_library():
    with Store("m.db") as store:
        store.model(create=True).learn("A dog is barking.")
    program = "import sys, ngramstore; ngramstore.Store('m.db').model().generate(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "numpy" in loaded
    assert not {"sqlalchemy", "alembic", "pyarrow", "rich"} & set(loaded)


def test_a_command_that_is_given_only_text_does_not_load_pydantic():
    def loads_pydantic(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "ngramstore", *arguments, "--db", "m.db"]
        return "pydantic" in subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert not loads_pydantic("learn", "A dog is barking.", "--tag", "pets")
    assert not loads_pydantic("generate")
    assert loads_pydantic("generate", "-n", "2")
