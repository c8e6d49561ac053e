"""Random index arithmetic.

A kernel has `x` in [0, n), `row` in [0, lines), `at = row * n + x` in [0, total) and `k` in [1, 4],
all of its index type `I`. `S` is the signed type of that width.
"""

import random
from typing import Callable, TypeVar

from drafts import reducible

T = TypeVar("T")

#: Each kernel uses a few of these. Most passes need a kernel that is plain in all other respects.
FEATURES = (
    "accessors aliases atomics borders branches choices copies divisions exits far floats gathers "
    "layouts loops private records reductions shifts stencils streams strides sweeps vectors wide "
    "wraps"
).split()

#: Features that a pass needs together, and that would seldom come together by chance.
THEMES = (
    ("streams",),
    ("streams", "layouts"),
    ("streams", "borders"),
    ("stencils",),
    ("sweeps", "reductions"),
    ("sweeps", "reductions", "choices"),
    ("borders", "wraps"),
    ("atomics",),
    ("vectors",),
)

INTEGERS = [f"std::{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


class Indices:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        density = self.pick(0.03, 0.03, 0.12, 0.25, 0.5)
        self.features = {name for name in FEATURES if self.chance(density)}
        if density < 0.1:
            self.features.update(self.pick(*THEMES))
        #: The counters of the enclosing loops, which are small and not negative.
        self.counters: list[str] = []
        #: Variables of type S that hold a `small` value.
        self.named_indices: list[str] = []
        self.names = 0

    def pick(self, *choices: T) -> T:
        return self.random.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def has(self, feature: str) -> int:
        assert feature in FEATURES
        return int(feature in self.features)

    def one_of(self, *options: tuple[float, Callable[[], T]]) -> T:
        """Writes one of the options, which come with their weights."""
        weights, writers = zip(*options)
        chosen: Callable[[], T] = self.random.choices(writers, weights)[0]
        return chosen()

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def uniform(self) -> str:
        """A value that neighbouring work-items mostly share, and that is not negative."""
        return self.pick("k", "row", "n", str(self.random.randint(1, 5)), *self.counters)

    def small(self, depth: int = 0) -> str:
        """A value of type S that is far from overflow."""
        if depth >= 3 or self.chance(0.3):
            negative = self.pick("(S(x) - S(n))", "(S(x) - 300)", "(256 - S(x))")
            leaves = ["S(x)", "S(x)", "S(at)", negative, f"S({self.uniform()})"]
            return self.pick(*leaves, *self.named_indices * 3 * (depth < 2))

        def part() -> str:
            return self.small(depth + 1)

        def constant() -> int:
            return self.pick(1, 1, 2, 3, 4, 7, 8, 17, 64)

        divisor = self.pick("2", "3", "8", "16", "48", "64", "100", "256", "S(k)", "S(n)")
        bit = f"(S(1) << ({self.pick('k + 2', 'row % 7', 'limits[0] % 8U')}))"
        written = self.one_of(
            (4, lambda: f"({part()} {self.pick('+', '-')} {constant()})"),
            (2, lambda: f"({part()} {self.pick('+', '-')} {part()})"),
            (1, lambda: f"({constant()} - {part()})"),
            (1, lambda: f"({part()} * {self.pick(2, 3, 4, -1, -2)})"),
            (2, lambda: f"({part()} {self.pick('/', '%')} {divisor})"),
            (0.5, lambda: f"({part()} {self.pick('/', '%')} (S(x) + {constant()}))"),
            (1, lambda: f"({part()} >> {self.pick(1, 4, 6, 7)})"),
            (1, lambda: f"({part()} & {self.pick('1', '7', '63', '~7', '~63', '0x10f', '0xf0')})"),
            (1, lambda: f"({part()} {self.pick('|', '^')} {self.pick(1, 3, 64, -1)})"),
            (1, lambda: f"({part()} {self.pick('&', '& -', '& ~', '|', '^')} {bit})"),
            (2, lambda: f"sycl::{self.pick('min', 'max')}<S>({part()}, {self.bound()})"),
            (1, lambda: f"std::abs({part()})"),
            (1, lambda: f"({self.index_test(depth + 1)} ? {part()} : {part()})"),
        )
        return reducible(written, "S(x)")

    def bound(self) -> str:
        choices = ("0", "1", "3", "16", "63", "64", "127", "S(n) - 1", "S(n) - 2", "S(n) / 2")
        return self.pick(*choices, f"S({self.uniform()})", *[self.bound_in_memory()] * 3)

    def bound_in_memory(self) -> str:
        """The launch's facts do not hold it. Every kernel has the array `limits`."""
        return f"(S(limits[{self.pick(0, 1, 'k')}] % 700) - 200)"

    def wrapping(self, depth: int = 0) -> str:
        """An integer of any type, which may have wrapped around on its way."""
        if depth >= 3 or self.chance(0.25):
            return self.small(2)
        part, kind = self.wrapping(depth + 1), self.pick("unsigned", "unsigned", "std::uint64_t")
        edge = self.pick("0x70U", "0xe9U", "0x7fc0U", "0xffe3U", "0x7fffffe0U", "0xffffffd5U")
        written = self.one_of(
            (3, lambda: f"({kind}({part}) {self.pick('+', '-')} {edge})"),
            (2, lambda: f"({kind}({part}) - {self.pick(1, 9, 32, 100)}U)"),
            (1, lambda: f"({kind}({part}) {self.pick(*'+-')} {kind}({self.wrapping(depth + 1)}))"),
            (1, lambda: f"({kind}({part}) * {self.pick('3U', '0x40000001U', '0xffffffffU')})"),
            (1, lambda: f"({kind}({part}) {self.pick('<<', '>>')} {self.pick(1, 5, 27, 31)})"),
            (1, lambda: f"({kind}({part}) {self.pick('/', '%')} {self.pick(96, 128, 1000)}U)"),
            (5, lambda: f"{self.pick(*INTEGERS)}({part})"),
        )
        return reducible(written, "x")

    def any_index(self) -> str:
        return self.wrapping() if self.has("wraps") and self.chance(0.7) else self.small()

    def index_test(self, depth: int = 1) -> str:
        comparison, limit = self.pick(*COMPARISONS), self.pick("0", "5", "40U", "n", "S(n)")

        def side() -> str:
            return self.small(depth + 1)

        def in_step() -> str:
            """It rises with x, and wraps around somewhere in a row."""
            return f"unsigned(x - {self.pick('row', 'n / 2', '5')}) - {self.pick(0, 3, 41)}U"

        return self.one_of(
            (3, lambda: f"{side()} {comparison} {self.bound()}"),
            (1, lambda: f"{self.bound()} {comparison} {side()}"),
            (1, lambda: f"{side()} {comparison} {side()}"),
            (1, lambda: f"({side()} & {self.pick(1, 1, 3)}) == 0"),
            (3 * self.has("wraps"), lambda: f"{self.wrapping(depth)} {comparison} {limit}"),
            (0.3 + self.has("wraps"), lambda: f"{in_step()} {comparison} {in_step()}"),
        )

    def fitted(self, index: str, limit: str) -> str:
        """Brings any integer into [0, limit)."""
        return self.pick(
            f"sycl::clamp<S>({index}, 0, {limit} - 1)",
            f"sycl::clamp<std::int64_t>({index}, 0, {limit} - 1)",
            f"sycl::min<unsigned>({index}, {limit} - 1)",
            f"sycl::min<std::size_t>({index}, {limit} - 1)",
            f"unsigned({index}) % unsigned({limit})",
            f"std::size_t({index}) % {limit}",
        )

    def neighbour(self, index: str, limit: str) -> str:
        """An index near one in [0, limit), kept inside as a stencil's borders are."""
        offset = self.pick("1", "-1", "2", "-3", "S(k)", *(f"S({c})" for c in self.counters))
        return self.pick(
            f"sycl::clamp<S>(S({index}) + {offset}, 0, {limit} - 1)",
            f"(S({index}) + {offset} + 8 * S({limit})) % S({limit})",
            f"({index} == 0 ? {limit} - 1 : {index} - 1)",
            f"({index} + 1 < {limit} ? {index} + 1 : {index})",
            f"({index} + 1 >= {limit} ? {limit} / 2 : {index} + 1)",
            f"({index} > 1 ? unsigned({index}) - 2U : 0U)",
            f"sycl::sub_sat(unsigned({index}), {self.pick(2, 37, 200)}U)",
            f"std::abs(S({index}) - S({limit}) / 2)",
            f"sycl::min<S>({index}, std::abs({self.bound_in_memory()}))",
        )

    def column(self) -> str:
        """An index in [0, n)."""
        written = self.one_of(
            (4, lambda: "x"),
            (self.has("strides"), lambda: "(n - 1 - x)"),
            (6 * self.has("borders"), lambda: self.neighbour("x", "n")),
            (
                3 * self.has("borders") + 4 * self.has("wraps"),
                lambda: self.fitted(self.any_index(), "n"),
            ),
            (self.has("gathers"), lambda: f"{self.pick(*'abcd', self.uniform())} % n"),
        )
        return reducible(f"I({written})" if self.chance(0.5) else written, "x")

    def place(self) -> str:
        """An index in [0, total)."""
        return self.one_of(
            (2, lambda: "at"),
            (3, lambda: f"(row * n + {self.column()})"),
            (
                2 * self.has("borders"),
                lambda: f"({self.neighbour('row', 'lines')} * n + {self.column()})",
            ),
            (self.has("layouts"), lambda: "(x * lines + row)"),
            (self.has("wraps"), lambda: f"({self.fitted(self.any_index(), 'total')})"),
        )
