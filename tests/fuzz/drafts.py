"""Source text in which each part that could be simpler carries its simpler form."""

import re
from dataclasses import dataclass
from typing import Iterator

OPEN, INSTEAD, CLOSE = "\x01", "\x02", "\x03"


def reducible(text: str, simpler: str = "") -> str:
    """Marks `text` as a part that the plain text `simpler` may replace."""
    return f"{OPEN}{text}{INSTEAD}{simpler}{CLOSE}"


def render(draft: str) -> str:
    return re.sub(f"{OPEN}|{INSTEAD}[^{CLOSE}]*{CLOSE}", "", draft)


@dataclass(frozen=True)
class Part:
    start: int
    end: int
    simpler: str

    def replaced_in(self, draft: str) -> str:
        return draft[: self.start] + self.simpler + draft[self.end :]


def parts_of(draft: str) -> list[Part]:
    """In the order of their starts, so each comes before those inside it."""

    def find() -> Iterator[Part]:
        starts = []
        for mark in re.finditer(f"{OPEN}|{INSTEAD}([^{CLOSE}]*){CLOSE}", draft):
            if mark[0] == OPEN:
                starts.append(mark.start())
            else:
                yield Part(starts.pop(), mark.end(), mark[1])

    return sorted(find(), key=lambda part: part.start)
