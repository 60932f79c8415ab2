"""Commands that look after models and databases."""

import sys
from typing import Annotated

from typer import Argument, Exit, Option, confirm

from ngramstore import ArgumentError
from ngramstore.cli import options as o
from ngramstore.cli.groups import Only
from ngramstore.cli.learning import show_report
from ngramstore.cli.output import counted, progress_bar, show, show_json


def copy(
    *,
    target: Annotated[str, Argument(metavar="TARGET_DB", help="A SQLite file or a Postgres URL.")],
    name: Annotated[str | None, Option("--as", metavar="NAME", help="The copy's name, if not the same.")] = None,
    merge: Annotated[bool, Option("--merge", help="Add the sources to a model that is there.")] = False,
    replace: Annotated[
        bool,
        Option("--replace", help="Overwrite the model there or, with --merge, its sources of the same name."),
    ] = False,
    counts_only: Annotated[
        bool, Option("--counts-only", help="Leave out the text, the sources and their tags.")
    ] = False,
    tag: o.WithTags = None,
    database: o.Database,
    json: o.Json = False,
) -> None:
    """Copy a model to another database or name, or merge it into one.

    Example: ngramstore copy handout.db --counts-only
    """
    with database.open_model() as source, progress_bar() as progress:
        report = source.copy(
            target,
            name=name,
            merge=merge,
            replace=replace,
            counts_only=counts_only,
            tags=tag or (),
            progress=progress,
        )
    if json or report.added or report.replaced or report.unchanged:
        show_report(report, json)
    else:
        show(f"copied the counts of {counted(report.sentences, 'sentence')}")


def rebuild(
    *,
    order: Annotated[int | None, Option(metavar="N", help="Change the order, to between 1 and 10.")] = None,
    database: o.Database,
    json: o.Json = False,
) -> None:
    """Count the stored tokens again, to change the order or to repair a model.

    Example: ngramstore rebuild --order 3
    """
    with database.open_model() as source, progress_bar() as progress:
        found = source.rebuild(order=order, progress=progress)
    if json:
        show_json(found)
    else:
        show(f"rebuilt {found.name!r} at order {found.order}: {counted(sum(found.ngrams), 'n-gram')}")


def drop(
    *,
    name: Annotated[str, Argument(metavar="NAME", help="The model.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    vacuum: o.Vacuum = None,
    database: o.WholeDatabase,
    json: o.Json = False,
) -> None:
    """Delete a model and all that it holds.

    Example: ngramstore drop default --yes
    """
    with database.open(vacuum=vacuum is None) as store:
        held = counted(store.model(name).info().sources, "source")
        if not (yes or sys.stdin.isatty()):
            raise ArgumentError(f"this would delete model {name!r} and its {held}; pass --yes to do so")
        if not yes:
            confirm(f"Delete model {name!r} and its {held}?", abort=True, err=True)
        store.drop(name)
        if vacuum:
            store.vacuum()
    if json:
        show_json({"dropped": name})
    else:
        show(f"dropped {name!r}")


def upgrade(database: o.WholeDatabase, json: o.Json = False) -> None:
    """Migrate a database to this release's format, or make its tables if it has none.

    Example: ngramstore db upgrade
    """
    with database.open() as store:
        versions = store.upgrade()
    if json:
        show_json(versions)
    else:
        show(
            f"the database {'already has' if versions.before == versions.after else 'now has'} format {versions.after}"
        )


def check(
    *,
    model: Annotated[str | None, Option("--model", "-m", metavar="NAME", help="One model; else all of them.")] = None,
    database: Annotated[o.Database, Only({"memory", "db"})],
    json: o.Json = False,
) -> None:
    """Verify every count against a recount of the stored tokens. A difference gives exit status 1.

    Example: ngramstore db check
    """
    with database.open() as store, progress_bar() as progress:
        reports = [store.model(model).check(progress=progress)] if model else store.check(progress=progress)
    ok = all(report.ok for report in reports)
    if json:
        show_json({"ok": ok, "models": reports})
    for report in () if json else reports:
        repair = f"{counted(report.differences, 'difference')}; repair with: ngramstore rebuild -m {report.model}"
        show(f"{report.model}: {counted(report.ngrams, 'n-gram')}, {'all correct' if report.ok else repair}")
        for example in report.examples:
            show(f"  {example}")
    if not ok:
        raise Exit(1)


def vacuum(database: o.WholeDatabase, json: o.Json = False) -> None:
    """Give back the space of what was forgotten or dropped, and on SQLite erase every stale byte.

    Example: ngramstore db vacuum
    """
    with database.open() as store:
        store.vacuum()
    if json:
        show_json({"vacuumed": True})
    else:
        show("vacuumed")


def distribute(database: o.WholeDatabase, json: o.Json = False) -> None:
    """Shard the counts by prefix across a Citus cluster.

    Example: ngramstore db distribute --db postgresql://coordinator/ngrams
    """
    with database.open() as store:
        shards = store.distribute()
    if json:
        show_json({"shards": shards})
    else:
        show(f"the counts are spread over {counted(shards, 'shard')}")
