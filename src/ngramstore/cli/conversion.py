"""Spares Typer the conversion of values that need none, since it loads Pydantic for that: a fifth of a short run."""

from inspect import unwrap
from typing import Any, get_type_hints

from typer.core import TyperCommand, TyperGroup

_TEXT, _TEXTS = (str, str | None), (list[str], list[str] | None)


class _IfNeeded:
    """Stands in for a parameter's converter. A Typer that asks for none simply does all the work itself."""

    def __init__(self, parameter: Any, kind: object) -> None:
        self._parameter, self._kind = parameter, kind

    def __call__(self) -> "_IfNeeded":
        return self

    def coerce(self, value: Any, *arguments: Any, **keywords: Any) -> Any:
        if value is None or self._kind in _TEXT:
            return value
        if self._kind in _TEXTS:
            return list(value)
        if type(value) is self._kind or type(value) | None == self._kind:  # a default
            return value
        converter = type(self._parameter).get_runtime_param(self._parameter)
        return converter.coerce(value, *arguments, **keywords)


def _convert_only_if_needed(command: Any, context: Any) -> None:
    kinds = get_type_hints(unwrap(command.callback)) if command.callback else {}
    for parameter in command.get_params(context):
        parameter.get_runtime_param = _IfNeeded(parameter, kinds.get(parameter.name))


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _convert_only_if_needed(self, ctx)
        return super().parse_args(ctx, args)


class Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _convert_only_if_needed(self, ctx)
        return super().parse_args(ctx, args)
