"""Large writes that are not a first ingest, and exports."""

from benchmarks import peers
from benchmarks.report import Result
from benchmarks.timing import OUR_PROGRAM, command, process


def addition(work):
    if not work.large:
        return
    small, large = work.sets[work.small], work.other_text or work.sets[work.large]
    both = command(work.empty("sqlite", "addition"), "ingest", small, large)
    command(db := work.empty("sqlite", "addition"), "ingest", small)
    added = command(db, "ingest", large)
    work.empty("sqlite", "addition")
    yield Result("Ingest 100 MB into a 10 MB model", added.seconds, "our first ingest of both", both.seconds, 0.66, 1)


def rebuild(work):
    if "postgres" not in work.databases:
        return
    size, db = work.large or work.small, work.empty("postgres", "rebuild")
    first, again = command(db, "ingest", work.sets[size]), command(db, "rebuild")
    work.empty("postgres", "rebuild")
    yield Result(f"Postgres: rebuild {size} MB", again.seconds, "our first ingest there", first.seconds, 0.8, 1.5)


def arpa(work):
    if not peers.KENLM_PROGRAMS:
        return
    size, path = work.large or work.small, work.folder / "export.arpa"
    ours = command(work.model("sqlite", size), "export", "-o", path)
    theirs = peers.kenlm_estimate(work.tokenised(work.sets[size]), path)
    path.unlink()
    yield Result(f"Export ARPA, {size} MB", ours.seconds, "KenLM's lmplz", theirs.seconds, 0.5, 1.5)


def importing(work):
    if not peers.KENLM_PROGRAMS:
        return
    size = work.large or work.small
    work.kenlm_build(size)
    path, output = f"{work.tokenised(work.sets[size])}.arpa", work.folder / "imported"
    ours, theirs = process(*OUR_PROGRAM, "import", path, "-o", output), process("build_binary", path, output)
    output.unlink()
    yield Result(f"Import ARPA, {size} MB model", ours.seconds, "KenLM's build_binary", theirs.seconds, 0.25, 1)
    yield Result("The same, peak memory", ours.megabytes, "KenLM's", theirs.megabytes, None, None, "MB")


JOBS = [addition, rebuild, arpa, importing]
