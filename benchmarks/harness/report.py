"""Timings, and the tables that show them."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatch
from typing import NamedTuple

from .programs import Device, Peer
from .targets import DPCPP_LIMIT, MEAN_TARGETS, TARGETS, TIME_LIMITS


class Timing(NamedTuple):
    """One row of a program's output, in ms."""

    median: float
    first: float
    mean: float
    worst: float


Rows = Mapping[str, Timing]
Results = Mapping[Peer, Rows]


def parse(output: str) -> dict[str, Timing]:
    lines = (line.split() for line in output.splitlines())
    return {name: Timing(*map(float, numbers)) for name, *numbers in lines}


def median_of(rounds: Iterable[Timing]) -> Timing:
    return Timing._make(statistics.median(column) for column in zip(*rounds))


def number(value: float) -> str:
    """Three significant digits or more, and never an exponent."""
    return f"{value:.{3 if value < 1 else 2 if value < 10 else 1 if value < 100 else 0}f}"


def verdict(is_met: bool) -> str:
    return "ok" if is_met else "MISSED"


class Table(NamedTuple):
    title: str
    #: A heading that starts with "<" aligns its column to the left.
    header: Sequence[str]
    lines: Sequence[Sequence[str]]

    def text(self) -> str:
        table = [[heading.lstrip("<") for heading in self.header], *self.lines]
        widths = [max(map(len, column)) for column in zip(*table)]
        table.insert(1, ["-" * width for width in widths])
        aligned = (
            "  ".join(
                cell.ljust(width) if heading.startswith("<") else cell.rjust(width)
                for cell, width, heading in zip(line, widths, self.header)
            ).rstrip()
            for line in table
        )
        return "\n".join([self.title, "", *aligned])

    def markdown(self) -> str:
        headings = [heading.lstrip("<") for heading in self.header]
        rule = ["---" if heading.startswith("<") else "--:" for heading in self.header]
        rows = (f"| {' | '.join(line)} |" for line in [headings, rule, *self.lines])
        return "\n".join([f"**{self.title}**", "", *rows])


def print_tables(tables: Iterable[Table]) -> None:
    for table in tables:
        if table.lines:
            print("\n" + table.text(), flush=True)


def timings(results: Results) -> Table:
    header = ["<row", "median", "first", "mean", "worst"]
    dpcpp = results.get(Peer.DPCPP, {})
    lines = []
    for row, timing in results[Peer.CLIFFLESS].items():
        line = [row, *map(number, timing)]
        if row in dpcpp:
            ratio = timing.median / dpcpp[row].median
            line += [number(dpcpp[row].median), f"{1 / ratio:.2f}x", verdict(ratio <= DPCPP_LIMIT)]
        elif dpcpp:
            line += [""] * 3
        lines.append(line)
    return Table("Cliffless (ms)", header + (["DPC++", "speed-up", "<"] if dpcpp else []), lines)


def yardsticks(results: Results) -> Table:
    lines = [
        [row, peer, *map(number, timing)]
        for peer in (Peer.BY_HAND, Peer.ISPC, Peer.CUDA)
        for row, timing in results.get(peer, {}).items()
    ]
    return Table("Yardsticks (ms)", ["<row", "<peer", "median", "first", "mean", "worst"], lines)


def targets(results: Results, device: Device) -> Table:
    lines = []
    for row, timing in results[Peer.CLIFFLESS].items():
        for target in (target for target in TARGETS[device] if fnmatch(row, target.rows)):
            candidates = [
                (other.median, name)
                for name, other in results.get(target.peer, {}).items()
                if fnmatch(name, target.yardstick.format(row))
            ]
            if candidates:
                time, name = min(candidates)
                ratio = timing.median / time
                line = [row, number(timing.median), f"{target.peer} {name}", number(time)]
                line += [f"{ratio:.2f}", f"{target.limit:.3g}", verdict(ratio <= target.limit)]
                lines.append(line)
        if limit := TIME_LIMITS[device].get(row):
            ratio = timing.median / limit
            line = [row, number(timing.median), "a fixed time", number(limit), f"{ratio:.2f}", "1"]
            lines.append(line + [verdict(ratio <= 1)])
    return Table("Targets", ["<row", "ms", "<yardstick", "ms", "ratio", "at most", "<"], lines)


def means(results: Results) -> Table:
    lines = []
    for target in MEAN_TARGETS:
        theirs = results.get(target.peer, {})
        gains = [
            theirs[row].median / timing.median
            for row, timing in results[Peer.CLIFFLESS].items()
            if row in theirs and any(fnmatch(row, pattern) for pattern in target.rows)
        ]
        if gains:
            mean = statistics.geometric_mean(gains)
            line = [target.label, str(len(gains)), target.peer, f"{mean:.2f}x"]
            lines.append(line + [f"{target.least:g}x", verdict(mean >= target.least)])
    return Table("Geometric means", ["<of", "rows", "<over", "speed-up", "at least", "<"], lines)


def tables(results: Results, device: Device) -> list[Table]:
    return [timings(results), yardsticks(results), targets(results, device), means(results)]
