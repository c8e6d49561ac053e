"""Idioms that a CPU treats specially, and that random statements would seldom make by chance."""

from drafts import reducible
from statements import Statements


class Idioms(Statements):
    def leader(self) -> str:
        """Work for one work-item of many."""
        lone = self.pick("x == 0", "x == n - 1", "at % 32 == 3", "x % 8 == k", "at % 4 == 0")
        work = f"{{ {self.loop(1)} {self.search() if self.chance(0.5) else self.block(1)} }}"
        return self.pick(
            f"if ({lone}) {work}",
            f"if ({lone} && {self.condition()}) {work} else {self.block(2)}",
            f"if (!({lone}) || row % 2 == 1) ++d; else {work}",
            f"for (I turn = 0; turn < k; ++turn) if (x % 16 == turn) {work}",
        )

    def scratch_table(self) -> str:
        """A private array that is cleared, wholly or in part, and may be needed after a barrier."""
        element, length = self.pick(("std::uint8_t", 700), ("std::uint16_t", 400), ("int", 300))

        def clear(begin: int, end: int) -> str:
            upward = f"for (int j = {begin}; j < {end}; ++j)"
            downward = f"for (int j = {end - 1}; j >= {begin}; --j)"
            value = self.pick("0", "0", "0", "-1", "1", "a")
            return f"{self.pick(upward, upward, downward)} scratch[j] = {value};"

        def use() -> str:
            places = ("k", "k", "a % 5", "b", f"({length - 1} - a % 3)")
            first, second = (f"scratch[{self.pick(*places)} % {length}]" for _ in range(2))
            return f"{first} += at + 1; a = 3 * a + {second};"

        whole, guard = clear(0, length), f"if ({self.index_test()}) "
        part = self.pick(clear(5, length), clear(0, length - 1), guard + clear(0, length))
        before, again = self.pick(("", whole), ("", whole), (whole, ""), (whole, reducible(part)))
        barrier = "b += group.exchange(a, group.place() + 1);" * self.cooperates
        earlier, barrier = self.pick(("", barrier), ("", barrier), (barrier, ""))
        after = reducible(use()) if self.chance(0.3) else ""
        return (
            f"{{ {element} scratch[{length}]; {earlier} {before} "
            f"for (I round = 0; round <= k; ++round) {{ {again} {use()} {barrier} {after} }} }}"
        )

    def column_histogram(self) -> str:
        pitch, rounds = self.pick(1100, 1100, 4200), 70
        source = self.input(self.pick("unsigned", "std::uint8_t"), f"n + {pitch * rounds}")
        bins = self.pointer("bins", "unsigned", "256", "zeros")
        line = self.pick("j", f"({rounds - 1} - j)")
        return (
            f"for (I j = 0; j < {rounds}; ++j) "
            f"++relaxed<sycl::memory_scope::device>({bins}[{source}[x + {pitch} * {line}] % 256]);"
        )

    def sparse_row(self) -> str:
        order, values = self.permutation(), self.input("unsigned", "total")
        end = f"std::min<unsigned>(j + {values}[at] % 9, total)"
        head = f"for (unsigned j = {order}[at], end = {end}; j < end; ++j)"
        return f"{head} a += {values}[{order}[j]];"

    def partner(self) -> str:
        partner = f"{self.input('unsigned', 'total + 64')}[at ^ (I(1) << limits[0] % 7)]"
        return f"a += {partner}; b += {self.digit()}; c += {self.digit()};"

    def digit(self) -> str:
        """Of a number that counts up from lane to lane."""
        whole = f"unsigned({self.pick('x', 'x', 'at', 'x + 5', '2 * x')})"
        part = f"int({whole} % {self.pick(3, 35, 35, 100, 999)})"
        return f"{self.pick(part, part, whole)} {self.pick(*'/%')} {self.pick(3, 5, 7, 35, -3)}"

    def tickets(self) -> str:
        end = self.pick("a % 5", "at % 7")
        return f"for (I round = x % 3; round < {end}; ++round) {self.ticket()}"

    def captured_table(self) -> str:
        return f"a += {self.captured_element(2)};"

    def idiom(self, number: int) -> str:
        """They take turns, so that a short sample has them all."""
        writers = [self.leader, self.scratch_table, self.tickets, self.column_histogram]
        writers += [self.sparse_row, self.leader, self.partner, self.captured_table]
        needs_barrier = self.cooperates and self.chance(0.5)
        return reducible(self.scratch_table() if needs_barrier else writers[number % 8]())
