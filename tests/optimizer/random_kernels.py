#!/usr/bin/env python3
"""Writes a SYCL program of random kernels, each of which is checked against its own run on the host.

Usage: random_kernels.py SEED COUNT > program.cpp

The kernels have divergent and uniform branches and loops, early exits, gotos, private arrays,
clamped, wrapped, strided and gathered loads, divisions, records and reductions, all on integers and
free of undefined behaviour.
"""

import random
import sys

VARIABLES = ["a", "b", "c", "d"]


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.counters: list[str] = []
        self.names = 0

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
        )

    def condition(self, depth: int = 1) -> str:
        return self.pick(
            f"{self.value(depth + 1)} % {self.small() + 1} == 0",
            f"{self.pick(*VARIABLES)} < {self.value(depth + 1)}",
            f"{self.uniform()} % 2 == 0",
            f"x {self.pick('<', '>=', '==', '!=')} {self.pick('n - 2', '3', 'y', 'n / 2', *self.counters)}",
        )

    def loop(self, depth: int) -> str:
        counter = self.name("i")
        end = self.pick("k", "3", "40", f"int({self.pick(*VARIABLES)} % 5)", "x % 4")
        self.counters.append(counter)
        body = self.block(depth + 1)
        self.counters.pop()
        return f"for (int {counter} = 0, end = {end}; {counter} < end; ++{counter}) {body}"

    def statement(self, depth: int) -> str:
        kind = self.random.randrange(14 if depth < 3 else 7)
        if kind < 3:
            return f"{self.pick(*VARIABLES)} {self.pick('=', '+=', '^=')} {self.value()};"
        if kind == 3:
            return f"own[{self.pick(self.value(2), self.uniform())} % 6] = {self.value(1)};"
        if kind == 4:
            return f"out[4 * at + {self.random.randrange(4)}] += {self.value(1)};"
        if kind == 5:
            return f"flags[{self.pick('at', 'y * n + (n - 1 - x) + total')}] = {self.value(1)};"
        if kind == 6:
            exits = ["break;", "continue;", "break;"] if self.counters else []
            return f"if ({self.condition()}) {self.pick('return a;', 'goto done;', *exits)}"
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

    def kernel(self, name: str) -> str:
        ending = self.pick("", "".join(f"out[4 * at + {i}] ^= {v};" for i, v in enumerate(VARIABLES)))
        return f"""
struct {name} : Arguments {{
  unsigned operator()(int x, int y) const {{
    const int at = y * n + x;
    unsigned a = words[at], b = x, c = y + k, d = 1, own[6] = {{a, b, 3}};
    {self.block(0)}
  done:
    {ending}
    return a + 3 * b + 5 * c + 7 * d;
  }}
}};"""


def main() -> None:
    seed, count = int(sys.argv[1]), int(sys.argv[2])
    print('#include "random_kernels.hpp"')
    names = [f"Seed{seed + i}" for i in range(count)]
    for i, name in enumerate(names):
        print(Writer(seed + i).kernel(name))
    print("int main() {\n  Checker checker;")
    for i, name in enumerate(names):
        print(f"  checker.check<{name}, Launch({(seed + i) % 3})>({seed + i});")
    print("  return checker.status();\n}")


if __name__ == "__main__":
    main()
