"""Each option is declared once, and everything else follows from that."""

import inspect
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Annotated

import pytest
import typer

from ngramstore import Store
from ngramstore.cli.groups import Without, expanded
from ngramstore.core.declarations import Described, declarations
from ngramstore.core.settings import RequestedSettings, Settings
from ngramstore.errors import keyword_for
from ngramstore.generation.options import GenerateArguments, GenerateOptions
from ngramstore.inputs.options import ReadArguments, ReadOptions


@pytest.mark.parametrize(("group", "typed"), [(GenerateOptions, GenerateArguments), (ReadOptions, ReadArguments)])
def test_the_static_types_and_the_errors_agree_with_the_declarations(group, typed):
    declared = declarations(group)
    assert {keyword: each.kind for keyword, each in declared.items()} == typed.__annotations__
    assert [keyword_for(each.flags[0]) for each in declared.values()] == list(declared)


def test_the_command_line_offers_every_setting_of_a_model():
    assert list(declarations(RequestedSettings)) == [field.name for field in fields(Settings)]
    assert set(declarations(RequestedSettings)) < set(inspect.signature(Store.model).parameters)


def test_a_declaration_is_all_that_an_option_needs():
    @dataclass(frozen=True)
    class Group:
        max_size: Annotated[int | None, Described("A number.", "N")] = 5
        loud: Annotated[bool, Described("A switch.")] = False
        words: Annotated[Sequence[str], Described("A list.", "WORD", ("--word", "-w"))] = ()
        labels: Annotated[Mapping[str, str] | None, Described("Pairs.", "A=B")] = None
        hidden: Annotated[int, Described("Not for this command.", "N")] = 7

    seen = []

    def command(group: Annotated[Group, Without({"hidden"})]):
        seen.append(group)

    app = typer.Typer()
    app.command()(expanded(command))
    app([], standalone_mode=False)
    app(["--max-size", "0", "--loud", "--word", "a", "-w", "b", "--labels", "x=y"], standalone_mode=False)
    assert seen == [Group(), Group(0, True, ("a", "b"), {"x": "y"})]
    with pytest.raises(typer.TyperException, match="--hidden"):
        app(["--hidden", "1"], standalone_mode=False)


def loaded_by(program):
    return subprocess.check_output([sys.executable, "-c", f"import sys; {program}; print(*sys.modules)"]).split()


def test_other_front_ends_need_no_typer():
    loaded = loaded_by("import ngramstore.core.json_form, ngramstore.generation.options, ngramstore.inputs.options")
    assert b"ngramstore.core.declarations" in loaded and b"typer" not in loaded


def test_a_run_loads_only_its_own_command():
    loaded = loaded_by("from ngramstore.cli.main import run; run(['generate', '--help'])")
    assert b"ngramstore.cli.predicting" in loaded and b"ngramstore.cli.managing" not in loaded
