#!/usr/bin/env python3
"""Writes a SYCL program of random kernels, each of which is checked against its own run on the host.

Usage: random_kernels.py SEED COUNT > program.cpp

The kernels have divergent and uniform branches and loops, early exits, gotos, private arrays,
clamped, wrapped, strided and gathered loads, divisions, records, reductions, atomics, barriers in
loops and group algorithms. They compute on integers of mixed widths and on floats that hold them
exactly, and are free of undefined behaviour.
"""

import random
import sys

VARIABLES = ["a", "b", "c", "d"]


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.counters: list[str] = []
        self.names = 0
        #: How many of the enclosing loops the whole work-group goes round together.
        self.group_loops = 0
        self.cooperates = False
        self.atomic_operation = self.pick("add", "add", "sub", "max", "or", "xor")

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def small(self) -> int:
        return self.random.randint(1, 5)

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def uniform(self) -> str:
        return self.pick("k", "y", str(self.small()), "n", *self.counters)

    def column(self) -> str:
        """An index in [0, n)."""
        offset = self.pick("1", "-1", "2", "-3", "k", *self.counters)
        return self.pick(
            "x",
            "x",
            "(n - 1 - x)",
            f"sycl::clamp(x + {offset}, 0, n - 1)",
            f"(x + {offset} + 8 * n) % n",
            "(x == 0 ? n - 1 : x - 1)",
            "(x + 1 < n ? x + 1 : x)",
            "(x + 2 >= n ? 2 * n - 4 - x : x + 2)",
            "(x > 0 ? unsigned(x) - 1u : 0u)",
            f"x / {self.pick('2', '16', '100', 'k')}",
            f"(x & {self.pick('3', '31', '~7')})",
            f"{self.pick(*VARIABLES)} % n",
            f"{self.uniform()} % n",
        )

    def load(self) -> str:
        stride = self.random.choice([1, 1, 1, 2, 3, 4, 7])
        array = self.pick("words", "words", "bytes", "longs")
        index = f"{stride} * (y * n + {self.column()}) + {self.random.randrange(stride)}"
        return f"unsigned({array}[{index}])"

    def value(self, depth: int = 0) -> str:
        if depth > 2 or self.random.random() < 0.3:
            return self.pick(*VARIABLES, "unsigned(x)", f"unsigned({self.uniform()})", self.load())
        left, right = self.value(depth + 1), self.value(depth + 1)
        return self.pick(
            f"({left} {self.pick('+', '-', '*', '^', '&', '|')} {right})",
            f"({left} >> {self.small()})",
            f"({right} % 7 != 0 ? {left} {self.pick('/', '%')} ({right} % 7) : 1u)",
            f"({self.condition(depth + 1)} ? {left} : {right})",
            f"sycl::{self.pick('min', 'max')}({left}, {right})",
            f"own[{self.pick(left, self.uniform())} % 6]",
            f"unsigned({self.pick('std::int8_t', 'std::uint16_t')}({left}))",
            f"unsigned(({self.pick('wide', 'std::uint64_t(x)', 'std::int64_t(x - 9)')} {self.pick('/', '%')} "
            f"{self.pick('1000', 'std::int64_t(n)', f'std::int64_t({right} % 9 + 1)')}))",
            f"unsigned(float({left} % 4096) * float({self.condition(depth + 1)}) + 0.5F)",
            f"unsigned((wide * {left} + {right}) >> {self.pick('7', '32')})",
        )

    def condition(self, depth: int = 1) -> str:
        return self.pick(
            f"{self.value(depth + 1)} % {self.small() + 1} == 0",
            f"{self.pick(*VARIABLES)} < {self.value(depth + 1)}",
            f"{self.uniform()} % 2 == 0",
            f"x {self.pick('<', '>=', '>', '<=', '==', '!=')} {self.pick('n - 2', '3', '63', '64', 'y', 'n / 2', *self.counters)}",
        )

    def loop(self, depth: int) -> str:
        counter = self.name("i")
        end = self.pick("k", "3", "40", f"int({self.pick(*VARIABLES)} % 5)", "x % 4")
        self.counters.append(counter)
        body = self.block(depth + 1)
        self.counters.pop()
        if depth == 0 and self.random.random() < 0.4:
            kind, step = self.pick("int", "unsigned", "std::size_t"), self.pick("total", "std::size_t(total)", "n * 40")
            test = self.pick("< 3 * total + k", "<= 2 * total - 7")
            return (
                f"for ({kind} far = at, round = 0; far {test}; far += {step}, ++round) "
                f"{{ const int {counter} = round % 5; a += {self.pick('words', 'bytes')}[far]; {body} }}"
            )
        return f"for (int {counter} = 0, end = {end}; {counter} < end; ++{counter}) {body}"

    def atomic_update(self) -> str:
        """A kernel keeps to one operation, so that the order of its updates does not matter."""
        index = self.pick("0", "5", "k", "x", f"{self.value(2)} % 256", f"{self.value(2)} % tally_count")
        return f"relaxed(tallies[{index}]).fetch_{self.atomic_operation}({self.pick('1u', self.value(1))});"

    def statement(self, depth: int) -> str:
        kind = self.random.randrange(14 if depth < 3 else 7)
        if self.random.random() < 0.08:
            return self.atomic_update()
        if kind == 0:
            return f"{self.pick('wide += ', 'wide = wide * 3 + ', 'narrow ^= ')}{self.value(1)};"
        if kind < 3:
            return f"{self.pick(*VARIABLES)} {self.pick('=', '+=', '^=')} {self.value()};"
        if kind == 3:
            return f"own[{self.pick(self.value(2), self.uniform())} % 6] = {self.value(1)};"
        if kind == 4:
            return f"out[4 * at + {self.random.randrange(4)}] += {self.value(1)};"
        if kind == 5:
            return f"flags[{self.pick('at', 'y * n + (n - 1 - x) + total')}] = {self.value(1)};"
        if kind == 6:
            exits = ["++d;"] if self.cooperates else ["return a;", "goto done;"]
            if len(self.counters) > self.group_loops:
                exits += ["break;", "continue;", "break;"]
            return f"if ({self.condition()}) {self.pick(*exits)}"
        if kind < 9:
            return f"if ({self.condition()}) {self.block(depth + 1)}"
        if kind < 11:
            return f"if ({self.condition()}) {self.block(depth + 1)} else {self.block(depth + 1)}"
        if kind == 11:
            cases = " ".join(f"case {i}: {self.block(depth + 2)} {self.pick('break;', ';')}" for i in range(3))
            return f"switch ({self.value(2)} % 4) {{ {cases} }}"
        return self.loop(depth) if len(self.counters) < 2 else self.statement(depth)

    def block(self, depth: int) -> str:
        count = self.random.randint(1, 4 if depth == 0 else 2)
        return "{\n" + "\n".join(self.statement(depth) for _ in range(count)) + "\n}"

    def group_statement(self, depth: int) -> str:
        """One that the whole work-group reaches together."""
        kind = self.random.randrange(8 if depth < 2 else 5)
        shared = self.pick("k", "group.id()", "3", *self.counters)
        if kind == 0 and self.random.random() < 0.5:
            return (
                f"for (int far = group.place(); far < {self.pick('total', 'total - k')}; far += group.size()) "
                f"a = 3 * a + {self.pick('words', 'bytes')}[group.id() + far];"
            )
        if kind < 2:
            return self.statement(depth + 1)
        if kind < 4:
            source = f"group.place() + {self.pick('1', 'k', self.value(2))}"
            return f"{self.pick(*VARIABLES)} += group.exchange({self.value(2)}, {source});"
        if kind == 4:
            operation = self.pick("sum", "scan", "any", "sub_sum", "sub_scan", "sub_shift", "sub_select")
            return f"{self.pick(*VARIABLES)} ^= group.{operation}({self.value(2)});"
        if kind == 5:
            other = self.pick("", f" else {self.group_block(depth + 1)}")
            return f"if ({shared} % 2 == 0) {self.group_block(depth + 1)}{other}"
        counter = self.name("i")
        self.counters.append(counter)
        self.group_loops += 1
        leave = self.pick("", f"if ({counter} == group.id() % 3) {self.pick('break', 'continue')};")
        body = f"{self.group_block(depth + 1)} {leave} {self.group_statement(depth + 1)}"
        self.group_loops -= 1
        self.counters.pop()
        return f"for (int {counter} = 0; {counter} < {shared} % 4 + 1; ++{counter}) {{ {body} }}"

    def group_block(self, depth: int) -> str:
        count = self.random.randint(1, 3 if depth == 0 else 1)
        return "{\n" + "\n".join(self.group_statement(depth) for _ in range(count)) + "\n}"

    def kernel(self, name: str) -> str:
        launch = self.pick("range", "reduction", "guarded_nd_range", "groups")
        self.cooperates = launch == "groups"
        ending = self.pick("", "".join(f"out[4 * at + {i}] ^= {v};" for i, v in enumerate(VARIABLES)))
        return f"""
struct {name} : Arguments {{
  static constexpr Launch launch = Launch::{launch};
  static constexpr int sub_group_size = {self.pick("4", "8", "16", "32", "32", "32")};
  {"template <typename Group>" if self.cooperates else ""}
  unsigned operator()(int x, int y{", const Group& group" if self.cooperates else ""}) const {{
    const int at = y * n + x;
    unsigned a = words[at], b = x, c = y + k, d = 1, own[6] = {{a, b, 3}};
    std::uint64_t wide = a;
    std::uint8_t narrow = x;
    {self.group_block(0) if self.cooperates else self.block(0)}
  done:
    {ending}
    return a + 3 * b + 5 * c + 7 * d + (wide >> 20) + narrow;
  }}
}};"""


def main() -> None:
    first, count = int(sys.argv[1]), int(sys.argv[2])
    seeds = range(first, first + count)
    print('#include "random_kernels.hpp"')
    for seed in seeds:
        print(Writer(seed).kernel(f"Seed{seed}"))
    print("int main() {\n  Checker checker;")
    for seed in seeds:
        print(f"  checker.check<Seed{seed}>({seed});")
    print("  return checker.report();\n}")


if __name__ == "__main__":
    main()
