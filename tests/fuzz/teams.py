"""The code of a random hierarchical kernel's group, written against teams.hpp. It has no race."""

from drafts import reducible
from statements import Statements

ITEMS = "team.items([&](const Id& id, unsigned place, const auto& item) {{ {} }});"


class Teams(Statements):
    def of_team(self) -> str:
        """A value that the whole group shares."""
        return self.pick("s", "t", "unsigned(k)", "team.id()", "3U", "(s ^ t)")

    def team_statement(self, depth: int) -> str:
        shared, scalar = self.of_team(), self.pick("s", "t")
        chosen = f"{self.of_team()} % size"
        total = self.pick(scalar, "tile[i]")

        def items(work: str) -> str:
            return ITEMS.format(work)

        def assignment() -> str:
            value = self.pick("7", "0", "tile[place]", "mine(item)")
            place = self.pick("0", "5", "k", "team.id() % 50", "2000")
            return items(f"if (place == {place}) {scalar} = {value};")

        def loop() -> str:
            counter = self.name("i")
            rounds = self.pick("2", "k", "team.id() % 3", "tile[0] % 3")
            leave = self.pick("", "if (s % 3 == 0) break;")
            body = f"{self.team_block(depth + 1)} {leave}"
            return f"for (int {counter} = {rounds}; {counter} > 0; --{counter}) {{ {body} }}"

        written = self.one_of(
            (2, lambda: items(f"tile[place] = tile[place] * 3 + mine(item) + {shared};")),
            (2, lambda: items(f"mine(item) += tile[(place + {shared}) % size];")),
            (1, lambda: items("unsigned own[40] = {}; own[place % 40] = 9; mine(item) += own[k];")),
            (2, assignment),
            (2, lambda: f"team.items({shared} % 300, [&](unsigned i) {{ line[i] += i ^ s; }});"),
            (1, lambda: f"{scalar} = 5 * {shared} + tile[{chosen}] + line[{shared} % 300];"),
            (1, lambda: f"tile[{chosen}] = {shared};"),
            (1, lambda: f"for (unsigned i = 0; i < size; ++i) {total} += tile[i / 2];"),
            (1, lambda: f"{scalar} += relaxed<sycl::memory_scope::work_group>(line[k])++;"),
            (1.5 * (depth < 2), loop),
            (depth < 2, lambda: f"if ({shared} % 2 == 0) {self.team_block(depth + 1)}"),
        )
        return reducible(written)

    def team_block(self, depth: int) -> str:
        count = self.random.randint(1, 5 if depth == 0 else 2)
        return "{\n" + "\n".join(self.team_statement(depth) for _ in range(count)) + "\n}"

    def team_kernel(self, body: str) -> str:
        """The function of a group that also runs `body` for each of its work-items."""
        sums = self.pointer("sums", "unsigned", "total", "integers")
        lines = [
            f"[=, body = {body}](const auto& team) {{",
            "const unsigned size = team.size();",
            "unsigned s = team.id(), t = 1, tile[1024], line[300] = {};",
            "auto mine = team.own_values();",
            ITEMS.format("tile[place] = mine(item) = place + s;"),
            self.team_block(0),
            ITEMS.format("tile[place] += mine(item); body(id);"),
            "for (unsigned i = 0; i < size; ++i) s = 3 * s + tile[i] + line[i % 300];",
            f"{sums}[team.id()] += s + t;",
            "}",
        ]
        return "\n".join(lines)
