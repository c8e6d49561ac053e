"""Random loop nests: products, transpositions, rows, runs and tables, and their near misses.

Beside the names of indices.py, a nest has `depth`, the number of rounds of its loops.
"""

from drafts import reducible
from memory import REALS, Memory, Slot, as_unsigned, contents_of

KINDS = ("product",) * 3 + ("transposition", "rows", "rows", "runs", "table", "digits")


class Nests(Memory):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.features = {"floats"} if self.chance(0.6) else set()
        self.favourite_type = self.number_type()
        self.kind = self.pick(*KINDS)
        self.is_triangular = self.kind == "product" and self.chance(0.4)
        self.skips_zeros = self.kind == "product" and self.chance(0.3)
        depth = self.pick("k * 8", "k * 16", "k * 23 + 3", "k + 64", "100", "k * 5")
        self.declarations["depth"] = f"const I depth = {depth};"
        self.own_rows = [self.writable("total * depth") for _ in range(self.pick(1, 1, 2))]

    def writable(self, count: str) -> Slot:
        element = self.element_type()
        return Slot(self.pointer("out", element, f"{count} + 1", contents_of(element)), element)

    def element(self, count: str, index: str) -> Slot:
        kind = self.element_type()
        return Slot(f"{self.input(kind, count)}[{index}]", kind)

    def in_own_row(self, counter: str) -> str:
        return f"at * depth + {self.pick(*[counter] * 5, f'(depth - 1 - {counter})')}"

    def operand(self, side: str, counter: str) -> Slot:
        """An element that depends on the round, and on `side` of the work-item's place."""
        if side == "none":
            return self.element("2 * depth", self.pick(counter, counter, f"2 * {counter} + 1"))
        if side == "at":
            if self.chance(0.25):
                row = self.pick(*self.own_rows)
                return Slot(f"{row.text}[{self.in_own_row(counter)}]", row.type)
            return self.element("total * depth", self.in_own_row(counter))
        extent = {"x": "n", "row": "lines"}[side]
        if self.chance(0.1):
            side = f"I({self.pointer('order', 'unsigned', extent, 'permutation')}[{side}])"
        index = self.pick(
            *[f"{side} * depth + {counter}", f"{counter} * {extent} + {side}"] * 3,
            f"{side} * depth + depth - 1 - {counter}",
            f"{side} + {counter}",
            f"({side} + {counter}) % {extent}",
        )
        return self.element(f"{extent} * depth + depth", index)

    def update(self, first: Slot, second: Slot) -> str:
        """Its result depends on the order of the rounds."""
        left, right = as_unsigned(first), as_unsigned(second)
        if self.skips_zeros and self.chance(0.7):
            term = self.pick(f"{left} * {right}", f"{right} / ({left} % 3)", f"({right} >> 2)")
            return f"if ({left} % 3 != 0) a = a * 3 + {term};"
        real = f"f = f * 0.5F + float({first.text}) * float({second.text});"
        return self.one_of(
            (3, lambda: f"a = a * 3 + {left} * {right};"),
            (4 * (first.type in REALS), lambda: real),
            (1, lambda: f"wide += std::uint64_t({left}) * {right} + (wide >> 9);"),
            (1, lambda: f"if ({left} < {right}) b += a ^ {left}; else a += {right};"),
            (0.5, lambda: f"if ({self.index_test()}) a = a * 5 + {left} + {right};"),
            (0.5, lambda: f"a += x >= row ? unsigned(x - row) % 7 * {left} : {right};"),
        )

    def store_in_row(self, counter: str, value: str) -> str:
        row = self.pick(*self.own_rows)
        place = self.pick(*[self.in_own_row(counter)] * 6, f"at * depth + {counter} / 2")
        guard = f"if ({value} % 5 != 0) " * self.chance(0.15)
        return f"{guard}{row.text}[{place}] = {row.type}({value});"

    def loop(self, body: str, counter: str, may_leave: bool = True) -> str:
        upward = f"for (I {counter} = {self.pick(0, 0, 0, 1)}; {counter} < depth; ++{counter})"
        if self.is_triangular:
            edge = self.pick("row", "row", "row + 1", "row % 5 * 9", "2 * row", "std::min(row, x)")
            edge = f"std::min<I>({edge}, depth)"
            begin, end = self.pick(("0", edge), ("0", edge), (edge, "depth"))
            guard = f"if ({self.index_test()}) " * self.chance(0.15)
            head = f"for (I {counter} = {begin}; {counter} < {end}; ++{counter})"
            return f"{guard}{head} {{ {body} }}"
        return self.one_of(
            (6, lambda: f"{upward} {{ {body} }}"),
            (1, lambda: f"for (S {counter} = depth - 1; {counter} >= 0; --{counter}) {{ {body} }}"),
            (
                2,
                lambda: f"for (I i = at * depth; i < (at + 1) * depth; ++i) "
                f"{{ const I {counter} = i - at * depth; {body} }}",
            ),
            (
                may_leave,
                lambda: f"for (I {counter} = 0; {counter} < depth; ++{counter}) "
                f"{{ if (at * depth + {counter} + 7 >= total * depth) break; {body} }}",
            ),
        )

    def summing_loop(self, sides: tuple[str, str]) -> str:
        updates = [
            reducible(self.update(self.operand(sides[0], "j"), self.operand(sides[1], "j")))
            for _ in range(self.pick(1, 1, 1, 2))
        ]
        if sides[0] == "at" and self.chance(0.5):
            store = reducible(self.store_in_row("j", "(a + bits_of(f))"))
            updates.insert(self.pick(0, *[len(updates)] * 4), store)
        loop = self.loop(" ".join(updates), "j", may_leave=self.chance(0.3))
        return f"for (I again = 0; again < k; ++again) {loop}" if self.chance(0.15) else loop

    def run(self) -> str:
        """A loop whose rounds are mostly independent, and nothing else."""
        value = f"({as_unsigned(self.operand('at', 'j'))} + {self.pick('1', 'a', 'unsigned(j)')})"
        body = " ".join(reducible(self.store_in_row("j", value)) for _ in range(self.pick(1, 1, 2)))
        if self.chance(0.1):
            return (
                f"int pass = 0; if ({self.index_test()}) goto next;\n"
                f"again: {self.loop(body, 'j')}\n"
                "next: if (++pass < 3) { a += pass; goto again; }"
            )
        if self.chance(0.6):
            return self.loop(body, "j")
        if self.chance(0.4):
            row, source = self.own_rows[0], self.element("total * depth", "i")
            return (
                "const I count = total * depth - 3 * k;\n"
                "for (I i = count * at / total; i < count * (at + 1) / total; ++i) "
                f"{row.text}[i] = {row.type}({as_unsigned(source)} + a);"
            )
        ends = self.pick(
            "begin = at * depth, end = std::min<I>(begin + depth, total * depth - 3 * k)",
            "begin = at * depth, end = std::min<I>(begin + depth, total * depth - 3 * depth)",
        )
        return (
            f"const I {ends};\n"
            f"for (I i = begin; i < end; ++i) {{ const I j = i - begin; {body} }}"
        )

    def permuted(self) -> str:
        return self.pick(
            *["x * lines + row"] * 3,
            "x * lines + lines - 1 - row",
            "(n - 1 - x) * lines + row",
            "(x * planes + row / rows) * rows + row % rows",
            "(row / rows * n + x) * rows + row % rows",
        )

    def three_bytes(self, index: str) -> Slot:
        self.declarations["Packed"] = "struct [[gnu::packed]] Packed { unsigned bits : 24; };"
        array = self.input("unsigned", "total")
        return Slot(f"reinterpret_cast<const Packed*>(&{array}[0])[{index}].bits", "unsigned")

    def digits(self) -> str:
        """An index that is made of the parts of another."""
        if self.chance(0.4):
            return self.described_index()
        divisor = self.pick("n", "n", "2", "16", "64", "(2 * n)", "rows")
        low, high = f"at % {divisor}", f"at / {divisor}"
        return self.pick(low, high, f"{high} + {low}", f"(at + 1) % {divisor}", f"{high} % 3 + x")

    def described_index(self) -> str:
        """As a tensor library computes it, from captured arrays and a rank."""
        name = self.name("offset")
        strides = self.pick("1, n, n * rows", "1, 0, n", "lines, 1, rows", "0, 1, k - 1", "2, 0, 1")
        self.declarations[name] = (
            f"const auto {name} = [rank = int(k % 2 + 2),"
            " size = std::array<I, 4>{n, rows, planes},"
            f" stride = std::array<I, 4>{{{strides}}}](I rest) {{ I sum = 0;"
            " for (int d = 0; d < rank; ++d) sum += rest % size[d] * stride[d], rest /= size[d];"
            " return sum; };"
        )
        return f"{name}(at)"

    def nest(self) -> str:
        if self.kind == "runs":
            return self.run()
        sides = {"product": ("row", "x"), "rows": ("at", "none"), "table": ("none", "none")}
        if self.kind in sides:
            steps = [self.summing_loop(sides[self.kind]) for _ in range(self.pick(1, 1, 1, 2, 3))]
            if self.kind == "rows" and self.chance(0.3):
                steps.insert(self.pick(0, 0, len(steps)), self.store_in_row("I(at % depth)", "b"))
        else:
            index = self.permuted if self.kind == "transposition" else self.digits
            loads = [self.element("4 * total + 64", index()) for _ in range(self.pick(1, 1, 2))]
            if self.kind == "transposition" and self.chance(0.1):
                loads[0] = self.three_bytes(index())
            steps = [f"a = a * 3 + {as_unsigned(load)};" for load in loads]
        out = self.writable("total")
        turned = self.kind in ("product", "transposition") and self.chance(0.3)
        slot = Slot(f"{out.text}[{'x * lines + row' if turned else 'at'}]", out.type)
        summary = "a + 3 * b + unsigned(wide >> 20) + bits_of(f)"
        if self.chance(0.3):
            summary += f" + {as_unsigned(slot)}"
        guard = self.pick(*[""] * 6, "if (a % 4 != 0) ", f"if ({self.index_test()}) ")
        return "\n".join([*map(reducible, steps), f"{guard}{slot.text} = {slot.type}({summary});"])
