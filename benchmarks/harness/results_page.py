"""Writes measurements into a section of docs/results.md, which the page marks like this:

    <!-- bench: cpu -->
    ...
    <!-- end -->
"""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .programs import SOURCES, BenchmarkError
from .report import Table

PAGE = SOURCES.parent / "docs/results.md"


@dataclass(frozen=True)
class Method:
    """What a reader needs to repeat a measurement."""

    machine: str
    date: datetime.date
    rounds: int
    command: str

    def __str__(self) -> str:
        rounds = "One round" if self.rounds == 1 else f"Medians of {self.rounds} rounds"
        return f"{rounds} of `{self.command}` on {self.date}.\nMachine: {self.machine}."


def find_section(page: Path, name: str) -> tuple[str, str]:
    """The page up to and with the section's opening comment, and from its closing comment on."""
    opening, closing = f"<!-- bench: {name} -->", "<!-- end -->"
    # A section that lacks its end must not swallow the next one.
    body = r"(?:(?!<!-- bench:).)*?"
    text = page.read_text(encoding="utf-8")
    found = list(re.finditer(f"^{re.escape(opening)}({body})^{closing}", text, re.M | re.S))
    if len(found) != 1:
        raise BenchmarkError(f"{page} needs exactly one line {opening} with a {closing} below it")
    return text[: found[0].start(1)], text[found[0].end(1) :]


def replace_section(page: Path, name: str, method: Method, tables: Iterable[Table]) -> None:
    before, after = find_section(page, name)
    paragraphs = [str(method), *(table.markdown() for table in tables if table.lines)]
    page.write_text("\n\n".join([before, *paragraphs, after]), encoding="utf-8")
