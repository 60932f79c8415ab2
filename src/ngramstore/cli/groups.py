"""Turns a command's parameter that is a dataclass of declared options into those options."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from typing import Annotated, Any, get_args, get_origin

from typer import Option

from ngramstore.core.declarations import Declaration, declarations
from ngramstore.errors import ArgumentError


class Only(frozenset[str]):
    """In `Annotated[Group, Only({...})]`, the command takes only these of the group's options."""


class Without(frozenset[str]):
    """The same for all but these, so that the command gains whatever is added to the group."""


def typer_option(declaration: Declaration) -> Any:
    described = declaration.described
    return Option(*declaration.flags, metavar=described.placeholder, help=described.help, envvar=described.variable)


def pairs(flag: str, form: str | None, values: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for value in values or ():
        key, _, rest = value.rpartition("=")
        if not (key and rest) or key in found:
            raise ArgumentError(f"{flag} takes {form}, with each name once, not {value!r}")
        found[key] = rest
    return found


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it, with a parameter for each option."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, tuple[Any, list[Declaration]]] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        annotation = parameter.annotation
        group, choice = get_args(annotation) if get_origin(annotation) is Annotated else (annotation, Without())
        if is_dataclass(group):
            taken = [each for key, each in declarations(group).items() if (key in choice) == isinstance(choice, Only)]
            groups[name] = group, taken
            parameters += map(_parameter, taken)
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    def call(**values: Any) -> None:
        gathered = {name: _gathered(group, taken, values) for name, (group, taken) in groups.items()}
        command(**values, **gathered)

    call.__doc__ = command.__doc__
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(call)["__signature__"] = inspect.Signature(parameters)
    return call


def _holds(declaration: Declaration, container: type) -> bool:
    return any(get_origin(kind) is container for kind in (declaration.kind, *get_args(declaration.kind)))


def _parameter(declaration: Declaration) -> inspect.Parameter:
    kind, default = declaration.kind, declaration.default
    if _holds(declaration, Sequence) or _holds(declaration, Mapping):
        kind, default = list[str] | None, None
    annotation = Annotated[kind, typer_option(declaration)]  # type: ignore[valid-type]
    return inspect.Parameter(
        declaration.keyword, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _gathered(group: Any, taken: list[Declaration], values: dict[str, Any]) -> Any:
    """Takes the group's options out of `values`."""
    given = {}
    for each in taken:
        value = values.pop(each.keyword)
        if value is None:
            continue
        if _holds(each, Mapping):
            value = pairs(each.flags[0], each.described.placeholder, value)
        given[each.keyword] = tuple(value) if isinstance(value, list) else value
    return group(**given)
