"""Markdown tables and the chart."""

from typing import NamedTuple


class Result(NamedTuple):
    """`must` and `goal` bound `theirs / ours`, so above 1 is better than what it is compared with."""

    job: str
    ours: float
    other: str
    theirs: float
    must: float | None
    goal: float | None
    unit: str = "s"


def table(title, header, rows):
    """Prints each row as soon as it is measured."""
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def figure(value):
    return (
        f"{value:,.0f}"
        if value >= 100
        else f"{value:.3g}"
        if value >= 10
        else f"{value:.2g}"
        if value < 1
        else f"{value:.1f}"
    )


def amount(value, unit="s"):
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{figure(value)} {unit}"


def cost(measured):
    return f"{amount(measured.seconds)}, {measured.megabytes:.0f} MB"


def holds(result):
    return result.must is None or result.theirs / result.ours >= result.must


def target_row(result):
    ratio = result.theirs / result.ours
    must, goal = (
        "" if bound is None else f"{round(bound, 2):g} {'met' if ratio >= bound else 'missed'}" for bound in result[4:6]
    )
    compared = f"{result.other}: {amount(result.theirs, result.unit)}"
    return [
        result.job,
        amount(result.ours, result.unit),
        compared,
        f"{ratio:.2f}" if ratio < 10 else figure(ratio),
        must,
        goal,
    ]


def chart(results, path):
    from matplotlib import pyplot

    rows = [each for each in results if any(peer in each.other.lower() for peer in ("kenlm", "markovify", "nltk"))][
        ::-1
    ]
    ratios = [each.theirs / each.ours for each in rows]
    _, axes = pyplot.subplots(figsize=(9, 0.32 * len(rows) + 1), layout="constrained")
    colours = ["#2b7a4b" if ratio >= 1 else "#b5452f" for ratio in ratios]
    bars = axes.barh(range(len(rows)), [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{figure(ratio)}×" for ratio in ratios], padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [f"{each.job} ({each.other})" for each in rows], fontsize=8)
    axes.set(xscale="log", xlim=(min(*ratios, 1) / 3, max(ratios) * 3), xlabel="the peer's figure over ours")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    pyplot.savefig(path, dpi=110)
