"""Options are declared once, as the fields of a dataclass, and each front end derives its own form from that.

    top_k: Annotated[int | None, Described("Draw from the K likeliest words only.", "K")] = None

The field's name is the API's keyword. A sequence or a mapping is an option that may be repeated.
"""

from dataclasses import fields
from typing import Any, NamedTuple, get_args


class Described(NamedTuple):
    help: str
    placeholder: str | None = None
    """What stands for the value in a line of usage. A switch has none."""
    flags: tuple[str, ...] = ()
    """Needed only if the one flag is not the keyword with hyphens."""
    variable: str | None = None
    """The variable of the environment that sets it."""


class Declaration(NamedTuple):
    keyword: str
    kind: Any
    default: Any
    described: Described

    @property
    def flags(self) -> tuple[str, ...]:
        return self.described.flags or ("--" + self.keyword.replace("_", "-"),)


def declarations(group: Any) -> dict[str, Declaration]:
    """The options of a dataclass by keyword, in order."""
    found = {}
    for field in fields(group):
        kind, described = get_args(field.type)
        found[field.name] = Declaration(field.name, kind, field.default, described)
    return found


def keywords(options: object) -> dict[str, Any]:
    """An instance of such a dataclass as the keywords of a call."""
    return {keyword: getattr(options, keyword) for keyword in declarations(options)}
