"""Commands that add and subtract text."""

from typing import Annotated

from typer import Argument, Exit, Option

from ngramstore import IngestError, IngestReport, InputError, NotFoundError
from ngramstore.cli import options as o
from ngramstore.cli.groups import Only, Without
from ngramstore.cli.output import counted, notify, progress_bar, show, show_json
from ngramstore.core.declarations import keywords
from ngramstore.core.settings import RequestedSettings
from ngramstore.errors import Message
from ngramstore.inputs.options import ReadOptions


def show_report(report: IngestReport, json: bool) -> None:
    if json:
        show_json(report)
    else:
        changes = ("added", "replaced", "unchanged", "removed", "skipped")
        parts = [f"{getattr(report, change):,} {change}" for change in changes if getattr(report, change)]
        if report.duplicates:
            parts.append(f"{report.duplicates:,} identical to another file and counted once")
        if report.forgotten:
            parts.append(f"{report.forgotten:,} forgotten before and left out")
        if report.failures:
            parts.append(f"{len(report.failures):,} failed")
        size = f" ({counted(report.sentences, 'sentence')}, {counted(report.tokens, 'token')})"
        broken = f"; {report.broken:,} broken and passed over" * bool(report.broken)
        show(f"sources: {', '.join(parts) or 'none'}{size * bool(report.tokens)}{broken}")
        if report.exports:
            left_out = f"; left out {counted(report.left_out, 'message')} (bots, notices, media, reposts or not public)"
            kinds = " and ".join(report.exports)
            show(f"recognised {kinds} export{'s' * (len(report.exports) > 1)}{left_out * bool(report.left_out)}")


def show_failures(failures: tuple[str, ...]) -> None:
    for failure in failures:
        notify(f"error: {Message(failure).flags}")
    if failures:
        raise Exit(1)


def ingest(
    *,
    paths: Annotated[list[str], Argument(metavar="PATH", help="Files, folders, archives, or - for standard input.")],
    settings: RequestedSettings,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="Name the one file so, not by its path.")] = None,
    tag: o.Tags = None,
    time: o.Time = None,
    replace: Annotated[
        bool, Option("--replace", help="Overwrite another host's file of the same path, or records' names and tags.")
    ] = False,
    restore_forgotten: Annotated[
        bool, Option("--restore-forgotten", help="Learn again the files' records that were forgotten.")
    ] = False,
    sync: Annotated[bool, Option("--sync", help="Also forget the folder's files that no longer exist.")] = False,
    reading: ReadOptions,
    database: o.Database,
    json: o.Json = False,
) -> None:
    """Learn from files. One that has changed replaces its old self; one that has not is left alone.

    Example: ngramstore ingest examples/harbour.txt
    """
    with database.open() as store, progress_bar() as progress:
        target = store.model(database.model, create=True, lazy=True, **keywords(settings))
        try:
            report = target.ingest(
                paths,
                name=name,
                tags=tag or (),
                time=time,
                replace=replace,
                sync=sync,
                restore_forgotten=restore_forgotten,
                progress=progress,
                **keywords(reading),
            )
        except IngestError as error:
            report = error.report
    if json or report != IngestReport(failures=report.failures):
        show_report(report, json)
    show_failures(report.failures)


def learn(
    *,
    text: Annotated[str, Argument(metavar="TEXT", help="What to learn.")],
    settings: RequestedSettings,
    reading: Annotated[ReadOptions, Only({"split", "clean", "skip"})],
    name: Annotated[str | None, Option("--name", metavar="NAME", help="A name to replace or forget it by.")] = None,
    tag: o.Tags = None,
    time: o.Time = None,
    database: Annotated[o.Database, Without({"memory"})],
    json: o.Json = False,
) -> None:
    """Learn one string.

    Example: ngramstore learn "A dog is barking." --name message-17 --tag user:alice
    """
    with database.open() as store:
        target = store.model(database.model, create=True, lazy=True, **keywords(settings))
        report = target.learn(
            text, name=name, tags=tag or (), time=time, split=reading.split, clean=reading.clean, skip=reading.skip
        )
    if report.skipped and not (text.strip() and (reading.clean or reading.skip)):
        raise InputError("the text is blank, so there is nothing to learn")
    show_report(report, json)


def forget(
    *,
    names: Annotated[list[str] | None, Argument(metavar="NAME", help="Sources' names, files or folders.")] = None,
    tag: o.WithTags = None,
    before: Annotated[str | None, Option(metavar="DATE", help="Only sources older than this.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would go, and change nothing.")] = False,
    missing_ok: Annotated[bool, Option("--missing-ok", help="Succeed even if nothing matches.")] = False,
    all_models: Annotated[bool, Option("--all-models", help="Forget in every model of the database.")] = False,
    exact: Annotated[bool, Option("--exact", help="Take each NAME as a source's name, never as a path.")] = False,
    all_hosts: Annotated[
        bool, Option("--all-hosts", help="On Postgres, also other hosts' files at the paths.")
    ] = False,
    vacuum: o.Vacuum = None,
    database: o.Database,
    json: o.Json = False,
) -> None:
    """Subtract sources, exactly, as if they had never been learned.

    Example: ngramstore forget --tag user:alice
    """
    with database.open(vacuum=vacuum is not False) as store, progress_bar() as progress:
        try:
            report = (store if all_models else store.model(database.model)).forget(
                names or (),
                tags=tag or (),
                before=before,
                dry_run=dry_run,
                missing_ok=missing_ok,
                exact=exact,
                all_hosts=all_hosts,
                progress=progress,
            )
        except NotFoundError:
            if vacuum and not dry_run:
                store.vacuum()
            raise
        if vacuum and not dry_run:
            store.vacuum()
    if json:
        show_json(report)
        return
    for name in report.names if dry_run else ():
        show(name)
    show(f"{'would forget' if dry_run else 'forgot'} {counted(report.removed, 'source')}")
    if report.other_hosts:
        show(f"left {counted(report.other_hosts, 'source')} of other hosts; --all-hosts takes those too")
