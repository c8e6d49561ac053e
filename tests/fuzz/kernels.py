"""Whole random kernels, written against trial.hpp, and the program that holds them."""

import re
from dataclasses import dataclass
from typing import Iterable

from drafts import reducible, render
from idioms import Idioms
from memory import Memory
from nests import Nests
from statements import Reducer
from teams import Teams

LONG_SPAN = 40
#: Each with a type for which it is exact, and what its variables start as.
REDUCTIONS = (
    ("unsigned", "sycl::plus<unsigned>()", "integers"),
    ("unsigned", "sycl::plus<unsigned>()", "integers"),
    ("unsigned", "Largest()", "zeros"),
    ("int", "sycl::maximum<int>()", "zeros"),
    ("std::uint8_t", "sycl::plus<std::uint8_t>()", "integers"),
    ("std::uint64_t", "sycl::bit_xor<std::uint64_t>()", "integers"),
    ("double", "sycl::plus<double>()", "zeros"),
    ("float", "sycl::maximum<float>()", "zeros"),
)


@dataclass(frozen=True)
class Kernel:
    seed: int
    #: The initialiser of its RandomKernel, without the functions.
    entry: str
    head: str
    declarations: dict[str, str]
    #: The call that launches it, as a draft.
    launch: str
    #: Its work-items work together, in groups or on a reduction.
    cooperates: bool

    def source(self) -> str:
        lines = [render(self.launch)]
        for name, declaration in reversed(self.declarations.items()):
            if any(re.search(rf"\b{name}\b", line) for line in lines):
                lines.insert(0, declaration)
        body = "\n".join([self.head, *lines])
        return f"template <typename Trial> void seed{self.seed}(Trial& trial) {{\n{body}\n}}\n"


class Frame(Memory):
    """The launch around a body."""

    launch = "range"
    dimensions = 1
    sub_group = 32
    is_one_row = is_transposed = publishes = False

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.seed = seed

    def place_of_item(self) -> str:
        """Defines x, row and at, and leaves if the launch has work-items to spare."""
        is_padded = self.launch == "nd_range"
        if self.dimensions == 1:
            split = "x = at, row = 0" if self.is_one_row else "x = at % n, row = at / n"
            guard = "if (at >= total) return;" * is_padded
            return f"const I at = id.index[0], {split}; const std::size_t leap = id.width; {guard}"
        axes = [f"id.index[{axis}]" for axis in range(self.dimensions)]
        x, y, z = [*(reversed(axes) if self.is_transposed else axes), "0"][:3]
        guard = "if (x >= n || y >= rows || z >= planes) return;" * is_padded
        return (
            f"const I x = {x}, y = {y}, z = {z}; {guard}\n"
            "const I row = z * rows + y, at = row * n + x, leap = total;"
        )

    def framed(self, body: list[str], reductions: list[str], extents: str) -> Kernel:
        parameters = ["const Id& id", *["const auto& group"] * (self.launch == "groups")]
        parameters += [f"auto& r{i}" for i in range(len(reductions))]
        # An accessor must be in the kernel's own closure.
        depth = 0 if self.has("accessors") else self.pick(0, 0, 0, 0, 0, 1, 1, 2)
        lines = [
            f"trial.template stored<{depth}>([=]({', '.join(parameters)}) {{",
            self.place_of_item(),
            *body,
            "})",
        ]
        index = self.pick("int", "unsigned", "std::size_t", "std::int64_t")
        head = (
            f"using I = {index};\nusing S = std::make_signed_t<I>;\n"
            "const I n = trial.sizes.n, rows = trial.sizes.rows, planes = trial.sizes.planes, "
            "k = trial.sizes.k, lines = rows * planes, total = lines * n;"
        )
        flags = f"{self.is_one_row}, {self.is_transposed}".lower()
        plan = f"Launch::{self.launch}, {self.dimensions}, {flags}, Extents::{extents}"
        entry = f"{self.seed}, {{{plan}, {self.sub_group}}}, {str(self.publishes).lower()}"
        call = self.launch_call("\n".join(lines), reductions)
        # A long span is mostly reduced in place, without the help of sub-groups.
        has_state = any(f"<{LONG_SPAN}>" not in reduction for reduction in reductions)
        cooperates = self.launch == "groups" or has_state
        launch = f"trial.template {call};"
        return Kernel(self.seed, entry, head, self.declarations, launch, cooperates)

    def launch_call(self, function: str, reductions: list[str]) -> str:
        kind = f"Launch::{self.launch}, {self.dimensions}, {self.sub_group}"
        return f"launch<{kind}>(\n{', '.join([function, *reductions])})"


class Writer(Teams, Frame):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.launch = self.pick("range", "range", "range", "nd_range", "groups")
        self.cooperates = self.launch == "groups"
        self.dimensions = 2 if self.has("stencils") else self.pick(1, 1, 2, 2, 3)
        self.is_one_row = self.dimensions == 1 and (self.cooperates or self.chance(0.7))
        self.is_transposed = self.dimensions > 1 and not self.cooperates and self.chance(0.2)
        self.publishes = not self.cooperates and self.chance(0.06)

    def launch_call(self, function: str, reductions: list[str]) -> str:
        if self.launch == "nd_range" and not reductions and self.chance(0.4):
            return f"launch_teams<{self.dimensions}>({self.team_kernel(function)})"
        return super().launch_call(function, reductions)

    def add_reductions(self) -> tuple[list[str], str]:
        """Returns the launch's arguments, and the statement that chooses between reducers."""
        arguments, choice = [], ""
        kinds = [(self.pick(*REDUCTIONS), 1 if self.chance(0.7) else self.pick(4, 16, LONG_SPAN))]
        chooses = self.has("choices") or self.chance(0.3)
        if chooses:
            kinds *= self.pick(2, 3, 3, 3)
        elif self.chance(0.5):
            kinds.append((self.pick(*REDUCTIONS), 1))
        for (kind, operation, contents), count in kinds:
            variables = self.pointer("totals", kind, str(count), contents)
            arguments.append(f"trial.template reduction<{count}>({variables}, {operation})")
            self.reducers.append(Reducer(f"r{len(self.reducers)}", kind, count))
        if chooses:
            names = [reducer.name for reducer in self.reducers]
            chain = f"a % 3 == 0 ? {names[0]} : a % 3 == 1 ? {names[1]} : {names[-1]}"
            listed = f"*std::array{{{', '.join('&' + name for name in names)}}}[a % {len(names)}]"
            alternating = f"x % 2 ? {names[0]} : {names[1]}"
            choice = f"auto& chosen = {self.pick(chain, chain, chain, alternating, listed)};"
            chosen = Reducer("chosen", self.reducers[0].type, self.reducers[0].count)
            self.reducers = [chosen, *self.reducers[: self.pick(0, 0, 1)]]
        return arguments, choice

    def release(self) -> str:
        published, released = "published", "released"
        for name, count, placement in ((published, "total", "watched"), (released, "1", "flag")):
            self.declarations[name] = (
                f'const auto {name} = trial.template array<unsigned>("{name}", {count}, '
                f"Contents::zeros, Placement::{placement});"
            )
        order, scope = "sycl::memory_order::release", "sycl::memory_scope::system"
        flag = f"relaxed<{scope}>(*{released})"
        signal = self.pick(
            f"{flag}.store(at + 1, {order});",
            f"{{ sycl::atomic_fence({order}, {scope}); {flag}.store(at + 1); }}",
        )
        return f"{published}[at] = a | 1;\nif (at % {self.pick(16, 64)} == 15) {signal}"

    def body(self) -> str:
        return self.group_block(0) if self.cooperates else self.block(0)

    def kernel(self) -> Kernel:
        reduces = self.has("reductions") or self.chance(0.08)
        reductions, choice = self.add_reductions() if reduces else ([], "")
        first = reducible(self.loaded_value(), "unsigned(at)")
        body = self.body()
        if self.has("sweeps") and not self.cooperates and not self.sweeps:
            body = reducible(self.sweep(0)) + body
        ending = [reducible(self.fill(output)) for output in self.outputs]
        last = self.pick(*self.outputs[0].slots)
        summary = "a + 3 * b + 5 * c + 7 * d + unsigned(wide >> 20) + narrow + bits_of(f)"
        ending.append(
            reducible(f"{last.text} = {last.type}({summary});") if self.chance(0.8) else ""
        )
        ending.append(self.release() if self.publishes else "")
        start_of_b = self.pick("unsigned(at)", "unsigned(at)", "2", "unsigned(x)")
        lines = [
            f"unsigned a = at, b = {start_of_b}, c = k, d = 1, own[6] = {{a, b, 3}};",
            f"a = {first};",
            "std::uint64_t wide = a * 0x9e3779b97f4a7c15;",
            "std::uint8_t narrow = at; float f = 1.5F;",
            choice,
            body,
            "done:;",
            *ending,
        ]
        if self.cooperates:
            self.sub_group = self.pick(1, 4, 8, 16, 32, 32, 32, 32)
        return self.framed(lines, reductions, "sweep" if self.sweeps else "any")


class IdiomWriter(Idioms, Writer):
    def body(self) -> str:
        idiom = self.idiom(self.seed // 10)
        return idiom + super().body() if self.chance(0.4) else idiom


class WarpWriter(Writer):
    """Idioms that a GPU treats specially."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.launch, self.cooperates = "groups", True
        self.is_one_row = self.dimensions == 1
        self.is_transposed = self.publishes = False

    def body(self) -> str:
        element, length = self.pick(("unsigned", 16), ("std::uint16_t", 13), ("std::uint64_t", 5))
        term = f"{self.input('unsigned', 'total + 6400')}[std::int64_t(at) + 64 * j]"
        rounds = "for (std::int64_t j = 0; j < 90 + k % 2; ++j)"
        count = self.pick("++{0};", "b += {0}++;", "{0} = b += j;")
        counters = (
            f"{{ {element} counts[{length}] = {{}}; "
            f"{rounds} {count.format(f'counts[{term} % {length}]')} "
            f"for (int j = 0; j < {length}; ++j) c = 3 * c + counts[j]; }}"
        )
        scan = f"{rounds} a = group.sub_scan(a + {term});"
        return reducible(counters) + reducible(scan) + "d += group.sub_read(a);" + super().body()


class NestWriter(Nests, Frame):
    def kernel(self) -> Kernel:
        self.launch = self.pick("range", "range", "nd_range")
        self.is_one_row = self.kind in ("rows", "runs")
        self.dimensions = 1 if self.is_one_row else self.pick(1, 2, 2, 3)
        self.is_transposed = self.dimensions > 1 and self.chance(0.2)
        start = "unsigned a = at, b = 2; std::uint64_t wide = 1; float f = 1.5F;"
        return self.framed([start, self.nest()], [], "nest")


def random_kernel(seed: int) -> Kernel:
    if seed % 5 == 4:
        return NestWriter(seed).kernel()
    if seed % 96 == 6:
        return WarpWriter(seed).kernel()
    return (IdiomWriter if seed % 10 == 7 else Writer)(seed).kernel()


def program(kernels: Iterable[Kernel]) -> str:
    sources, entries = [], []
    for kernel in kernels:
        sources.append(kernel.source())
        entries.append(f"{{{kernel.entry}, seed{kernel.seed}, seed{kernel.seed}}},")
    table = "\n".join(["const std::vector<RandomKernel> random_kernels = {", *entries, "};\n"])
    return "\n".join(['#include "trial.hpp"\n', *sources, table])
