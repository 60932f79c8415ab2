"""Prints the command-line reference: python docs/generate_cli.py > docs/cli.md"""

import inspect

import typer

from ngramstore.cli.main import app

OPENING = """# The command line

Generated from the program by `docs/generate_cli.py`.

Options follow the command. Results go to standard output; progress, notices and errors go to standard error. The exit
status is 0 for success, 1 for a failure, 2 for wrong usage and 130 after Ctrl-C. `ngramstore --install-completion`
sets up your shell's completion, and `ngramstore --version` shows the version.

With `--json`, a command prints one document with the fields of [the API's result](api.md#results). A number that JSON
cannot hold, such as the log probability of an impossible sentence, is `null`.

## Shared options
"""
SHARED = ("db", "model", "json", "memory")


def commands(group, path="ngramstore"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def table(parameters):
    rows = []
    for each in parameters:
        is_option = each.opts[0].startswith("-")
        usage = " ".join([", ".join(each.opts)] * is_option + [each.metavar or ""]).strip() + "..." * (each.nargs < 0)
        notes = [each.help, f"Environment: `{each.envvar}`." if each.envvar else ""]
        notes.append(f"Default: `{each.default}`." if each.default else "")
        rows.append(f"| `{usage}` | {' '.join(filter(None, notes))} |".replace("PATH|URL", "PATH\\|URL"))
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows, ""]) if rows else ""


def reference():
    found = dict(commands(typer.main.get_command(app)))
    shared = {(each.name, each.help): each for each in found["ngramstore ingest"].params if each.name in SHARED}
    parts = [OPENING, table(shared.values())]
    for name, command in found.items():
        summary, _, example = inspect.cleandoc(command.help).partition("\n\nExample: ")
        also = ", ".join(f"`{each.opts[0]}`" for each in command.params if (each.name, each.help) in shared)
        own = table([each for each in command.params if (each.name, each.help) not in shared])
        parts += [f"## {name}\n\n{summary}\n\n    {example}\n", own, f"Shared options: {also}.\n"]
    return "\n".join(filter(None, parts))


if __name__ == "__main__":
    print(reference(), end="")
