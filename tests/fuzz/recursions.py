#!/usr/bin/env python3
"""Writes a program of random recursive functions, which compares its kernels with the host.

Usage: recursions.py FIRST_SEED COUNT FILE
"""

import random
import sys
from dataclasses import dataclass
from pathlib import Path

#: Each result type, how it is made of the number {0}, and how it becomes one again.
RESULTS = (
    ("void", "", ""),
    ("unsigned", "{0}", "{0}"),
    ("bool", "({0}) % 3 == 0", "{0}"),
    ("float", "float(({0}) % 4096)", "unsigned({0})"),
    ("Pair", "Pair{{{0}, std::uint8_t(a)}}", "sum({0})"),
    ("Block", "block({0})", "sum({0})"),
)
#: Each parameter, and what a call may pass for it.
PARAMETERS = (
    ("unsigned a", ("a", "b", "a + b", "a * 5 + 1", "*cell")),
    ("unsigned b", ("b", "b", "a", "b ^ (a >> 3)")),
    ("unsigned* cell", ("cell", "cell", "&own", "&local[a % 4]", "(a & 2 ? cell : &own)")),
    ("const unsigned* table", ("table", "table", "table", "table + a % 2")),
)
BLOCK = ("Block big", ("big", "block(b)"))

HEAD = """#include <sycl/queue.hpp>
#include <sycl/usm.hpp>

#include <cstdio>

struct Pair { std::uint64_t wide; std::uint8_t narrow; };
struct Block { unsigned values[6]; };
inline Block block(unsigned x) { return {{x, x + 1, x * 3, 4, x >> 2, 6}}; }
inline unsigned sum(Pair pair) { return pair.wide + pair.narrow; }
inline unsigned sum(const Block& big) { return big.values[big.values[0] % 6] + big.values[2]; }

template <typename Work> bool differs(sycl::queue& queue, int seed, Work work) {
  constexpr unsigned count = 131, size = count + 32;
  unsigned *table = sycl::malloc_shared<unsigned>(size, queue),
           *out = sycl::malloc_shared<unsigned>(count, queue);
  for (unsigned i = 0; i < size; ++i) table[i] = i * 2654435761U >> 7;
  queue.parallel_for(count, [=](sycl::id<1> i) { work(i, out + i, table + i); }).wait();
  for (unsigned i = 0, expected; i < count; ++i)
    if (work(i, &expected, table + i); out[i] != expected)
      return std::printf("seed %d: work-item %u has %u, not %u\\n", seed, i, out[i], expected);
  return false;
}
"""


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    from_number: str
    to_number: str


class Family:
    """Functions that call each other. Each call has less fuel, so that they end."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.random = random.Random(seed)
        pick = self.random.choice
        self.functions = [Function(f"f{i}", *pick(RESULTS)) for i in range(pick((1, 1, 2, 3)))]
        self.has_block = self.random.random() < 0.3
        # Passing on fewer kinds of operand leaves more parameters unchanged.
        self.parameters = [
            (declaration, self.random.sample(operands, pick((1, 2))))
            for declaration, operands in (*PARAMETERS, *[BLOCK] * self.has_block)
        ]

    def number(self) -> str:
        numbers = ["a", "b", "own", "*cell", "table[a % 8]", "local[b % 4]", "unsigned(fuel)"]
        return self.random.choice(numbers + ["sum(big)"] * self.has_block)

    def call(self, callee: Function) -> str:
        operands = [self.random.choice(choices) for _, choices in self.parameters]
        return f"{callee.name}(fuel - 1, {', '.join(operands)})"

    def statement(self, function: Function, depth: int) -> str:
        callee = self.random.choice(self.functions)
        call, x, y = self.call(callee), self.number(), self.number()
        value = callee.to_number.format(call) or f"({call}, 1U)"
        choices = [
            f"a = a * 31 + {x};",
            f"*cell += {x};",
            f"local[{x} % 4] ^= {y};",
            f"{{ const unsigned r = {value}; b += r; }}",
            f"{{ const unsigned kept = {x} * {y}, r = {value}; own += kept ^ r; }}",
            f"{{ const bool kept = {x} < {y} + 1; {call}; a += kept; }}",
            f"{{ unsigned* kept = {x} & 1 ? cell : &own; {call}; *kept += 3; }}",
            f"if ({x} % 4 == 0) return {function.from_number.format(y)};",
        ]
        if callee.result == function.result:
            choices += [f"if ({x} % 3 == 0) return {call};"] * 2
        if self.has_block:
            choices.append(f"big.values[{x} % 6] += {y};")
        if depth < 2:
            first, second = (self.statement(function, depth + 1) for _ in range(2))
            choices += [f"if ({x} & 4) {{ {first} }} else {{ {second} }}"] * 2
            choices.append(f"for (unsigned k = {x} % 3; k; --k) {{ {first} b += k; {second} }}")
        return self.random.choice(choices)

    def signature(self, function: Function) -> str:
        parameters = ", ".join(f"[[maybe_unused]] {name}" for name, _ in self.parameters)
        return f"inline {function.result} {function.name}(int fuel, {parameters})"

    def definition(self, function: Function) -> str:
        body = [self.statement(function, 0) for _ in range(self.random.randint(2, 5))]
        return "\n  ".join(
            [
                self.signature(function) + " {",
                f"if (fuel == 0) return {function.from_number.format('a + b')};",
                "[[maybe_unused]] unsigned own = a, local[4] = {b, 1, 2, 3};",
                *body,
                "*cell += a ^ b;",
                f"return {function.from_number.format(self.number())};\n}}",
            ]
        )

    def source(self) -> str:
        lines = [f"namespace family{self.seed} {{"]
        lines += [self.signature(function) + ";" for function in self.functions]
        lines += map(self.definition, self.functions)
        lines.append("const auto work = [](unsigned i, unsigned* out, const unsigned* table) {")
        lines.append("  *out = i;")
        for root in self.functions[:2]:
            call = f"{root.name}(i % 5, i, *table, out, table{', block(i)' * self.has_block})"
            value = root.to_number.format(call) or f"({call}, 1U)"
            lines.append(f"  {{ const unsigned r = {value}; *out = *out * 7 + r; }}")
        return "\n".join([*lines, "};\n}\n"])


def program(seeds: range) -> str:
    checks = "".join(f"  failed |= differs(queue, {seed}, family{seed}::work);\n" for seed in seeds)
    start = "int main() {\n  sycl::queue queue;\n  bool failed = false;\n"
    main = start + checks + "  return failed;\n}\n"
    return "\n".join([HEAD, *(Family(seed).source() for seed in seeds), main])


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    Path(sys.argv[3]).write_text(program(range(first, first + count)))
