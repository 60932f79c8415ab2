"""Times ngramstore beside its peers, and prints Markdown. Exits with 1 if a "must" or the exactness fails."""

import argparse
import compileall
import os
import platform
import sqlite3
import sys
import tempfile
from contextlib import ExitStack, closing
from importlib.metadata import version

import ngramstore
from benchmarks import corpus, exactness, formats, inputs, peers, reading, report, serving, survey, targets, writing
from benchmarks.workspace import Workspace
from tests import servers

JOBS = {job.__name__: job for job in targets.JOBS + writing.JOBS + reading.JOBS + corpus.JOBS + serving.JOBS}
PARTS = [*JOBS, "exactness", "commands", "inputs", "formats"]


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("corpus", nargs="+", help="folders of UTF-8 books; each size is made of their first files")
    parser.add_argument("--held-out", help="a folder of 3 MB more; else the corpus's last files are withheld")
    parser.add_argument("--comments", help="a text file of short comments, one to a line")
    parser.add_argument("--chinese", help="a text file in Chinese")
    parser.add_argument("--postgres", help="a URL; else a throwaway server, if Postgres is installed")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 10, 100, 500], help="in MB")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--chart", help="where to save the chart")
    return parser.parse_args()


def command_rows(work, kind, sizes):
    for cells in zip(*[list(survey.commands(work, kind, size)) for size in sizes], strict=True):
        yield [cells[0][0], *(figures for _, figures in cells)]


def measure(work, options):
    results, agreement = [], []

    def noted(rows, kept):
        for row in rows:
            kept.append(row)
            yield row

    if jobs := [job for name, job in JOBS.items() if name in options.only]:
        measured = noted((result for job in jobs for result in job(work)), results)
        report.table(
            "Targets", ["Job", "Ours", "Compared with", "Ratio", "Must", "Goal"], map(report.target_row, measured)
        )
    if options.chart and results:
        report.chart(results, options.chart)
    if "exactness" in options.only and peers.KENLM_PROGRAMS:
        report.table("Exactness", exactness.COLUMNS, noted(exactness.compare(work), agreement))
    sizes = list(filter(None, (work.small, work.large)))
    for kind in work.databases if "commands" in options.only else ():
        header = ["Command", *(f"{size} MB" for size in sizes)]
        report.table(f"Every command on {kind}", header, command_rows(work, kind, sizes))
    if "inputs" in options.only:
        report.table("Other input", inputs.COLUMNS, inputs.rows(work, options.comments, options.chinese))
    if "formats" in options.only:
        rows = ([name, report.amount(seconds)] for name, seconds in formats.ingest_times(work))
        report.table("Formats", ["Format", "Ingest"], rows)
    return all(map(report.holds, results)) and all(row[-1] == "yes" for row in agreement)


def main():
    options = arguments()
    compileall.compile_dir(os.path.dirname(ngramstore.__file__), quiet=1)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "markovify", "kenlm", "nltk"))
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {libraries}")
    if not peers.KENLM_PROGRAMS:
        print("KenLM's lmplz, build_binary and query are not on PATH, so the rows that need them are left out.")
    with ExitStack() as stack:
        postgres = options.postgres
        if not postgres and servers.postgres_binaries():
            postgres = stack.enter_context(closing(servers.Postgres())).url
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ngramstore-benchmark-"))
        work = Workspace(folder, options.corpus, options.held_out, sorted(options.sizes), postgres, options.runs)
        stack.callback(work.close)
        return 0 if measure(work, options) else 1


sys.exit(main())
