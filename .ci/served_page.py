"""Checks that the installed wheel serves every file of the playground as the checkout has it."""

import sys
from contextlib import closing
from pathlib import Path

import ngramstore
from tests.server.running import Server

assert Path(ngramstore.__file__).is_relative_to(sys.prefix), "this is not the installed wheel"
static = Path("src/ngramstore/server/static")
with closing(Server(sys.argv[1])) as server:
    assert server.get("/").body == (static / "index.html").read_bytes()
    for file in static.iterdir():
        assert server.get(f"/static/{file.name}").body == file.read_bytes(), file.name
