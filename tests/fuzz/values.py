"""Random expressions without undefined behaviour, whose bits are the same on every device."""

from drafts import reducible
from indices import COMPARISONS, INTEGERS
from memory import REALS, Memory, Output, Slot, as_unsigned

#: Variables of type unsigned. There are also `wide`, `narrow`, the float `f` and the array `own`.
VARIABLES = ("a", "b", "c", "d")


class Values(Memory):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.depth_limit = self.pick(1, 2, 2, 3)
        count = 1 if self.has("streams") else self.pick(1, 1, 1, 2, 3)
        self.outputs: list[Output] = [self.output() for _ in range(count)]

    def load(self) -> Slot:
        element = self.element_type()

        def indexed(count: str, index: str) -> Slot:
            return Slot(f"{self.input(element, count)}[{index}]", element)

        def strided() -> Slot:
            stride = self.pick(2, 3, 4, 7)
            field = self.pick(
                self.random.randrange(stride), *(f"{c} % {stride}" for c in self.counters)
            )
            return indexed(f"{stride} * total", f"{stride} * {self.place()} + {field}")

        def scaled() -> Slot:
            """Indices of one array that differ only by a factor."""
            array = self.input(element, "8 * total")
            first, second = (f"{array}[{self.pick(1, 2, 4, 8)} * at]" for _ in range(2))
            return Slot(f"({first} < {second} ? {second} : {first})", element)

        def padded() -> Slot:
            down, right = self.random.randrange(3), self.random.randrange(3)
            return indexed("(lines + 2) * (n + 16)", f"(row + {down}) * (n + 16) + x + {right}")

        def guarded() -> Slot:
            index, kind = self.any_index(), self.pick("unsigned", "std::size_t")
            inside = indexed("total", f"{kind}({index})").text
            return Slot(f"({kind}({index}) < total ? {inside} : {element}(5))", element)

        def narrowly_indexed() -> Slot:
            bits, index = self.pick(8, 16), self.wrapping()
            signed = f"std::int{bits}_t({index}) + {2 ** (bits - 1)}"
            return indexed(str(2**bits), self.pick(signed, f"std::uint{bits}_t({index})"))

        def field() -> Slot:
            record = self.record_type()
            chosen = self.pick(*self.records[record])
            return Slot(f"{self.input(record, 'total')}[{self.place()}]{chosen.text}", chosen.type)

        def either_field() -> Slot:
            first = field()
            others = [other for other in (field() for _ in range(3)) if other.type == first.type]
            second = self.pick(*others or [first])
            return Slot(f"({self.index_test()} ? {first.text} : {second.text})", first.type)

        def of_table() -> Slot:
            table, index = self.pick(
                "table", "captured.data()", *["own"] * self.has("private")
            ), self.fitted(self.any_index(), "6")
            self.declarations[
                "captured"
            ] = "const std::array<unsigned, 8> captured = {1, 7, unsigned(n)};"
            if self.has("choices"):
                array = self.pointer("in", "unsigned", "8", "integers")
                test = self.index_test()
                if self.chance(0.5):
                    return Slot(f"({test} ? {table}[{index}] : {array}[x % 8])", "unsigned")
                table = f"({test} ? {table} : {array})"
            return Slot(f"{table}[{index}]", "unsigned")

        def of_own_row() -> Slot:
            return indexed("8 * total", f"8 * at + {self.pick(*self.counters)} % 8")

        readable = [slot for output in self.outputs if output.is_read for slot in output.slots]
        return self.one_of(
            (4, lambda: indexed("total", self.place())),
            (1, padded),
            (3 * self.has("strides"), strided),
            (0.2 + self.has("strides"), scaled),
            (self.has("borders") + 2 * self.has("wraps"), guarded),
            (self.has("wraps"), narrowly_indexed),
            (4 * self.has("records"), field),
            (self.has("records") * (0.5 + 2 * self.has("choices")), either_field),
            (self.has("gathers") + 2 * self.has("choices"), of_table),
            (self.has("gathers"), lambda: indexed("total", f"{self.permutation()}[at]")),
            (len(self.counters), of_own_row),
            (2 * bool(readable), lambda: self.pick(*readable)),
        )

    def loaded_value(self) -> str:
        return as_unsigned(self.load())

    def value(self, depth: int = 0) -> str:
        """Of type unsigned."""
        if depth >= self.depth_limit or self.chance(0.2):
            leaf = self.one_of(
                (3, lambda: self.pick(*VARIABLES)),
                (4, self.loaded_value),
                (0.5, lambda: f"unsigned({self.pick('at', 'x', self.uniform())})"),
                (self.has("borders") + self.has("wraps"), lambda: f"unsigned({self.any_index()})"),
            )
            return reducible(leaf, "a")

        def part() -> str:
            return self.value(depth + 1)

        distance, signedness = self.pick("1", "5", "k", "(b & 31)"), self.pick("int", "unsigned")
        function = self.pick("min", "max", "add_sat", "mul_hi", "rotate")
        written = self.one_of(
            (6, lambda: f"({part()} {self.pick('+', '+', '-', '*', '^', '&', '|')} {part()})"),
            (1, lambda: f"({part()} {self.pick('>>', '<<')} {distance})"),
            (1, lambda: f"sycl::{function}({part()}, {part()})"),
            (0.5, lambda: f"sycl::{self.pick('clz', 'popcount')}({part()})"),
            (1, lambda: f"unsigned({self.pick('std::int8_t', 'std::uint16_t')}({part()}))"),
            (
                2 * self.has("branches"),
                lambda: f"({self.condition(depth + 1)} ? {part()} : {part()})",
            ),
            (3 * self.has("private"), lambda: f"own[{self.pick(part(), self.uniform())} % 6]"),
            (self.has("private"), lambda: self.captured_element(depth + 1)),
            (0.7 * self.has("private"), lambda: f"unsigned(((std::uint8_t*)own)[{part()} % 24])"),
            (self.has("wide"), lambda: f"checked_product<{signedness}>({part()}, {part()} >> 16)"),
            (5 * self.has("divisions"), lambda: self.quotient(depth + 1)),
            (3 * self.has("vectors"), lambda: self.narrow_value(depth + 1)),
            (3 * self.has("wide"), lambda: self.wide_value(depth + 1)),
            (5 * self.has("floats"), lambda: self.from_real(depth + 1)),
            (self.has("floats"), lambda: self.power(depth + 1)),
        )
        return reducible(written, "a")

    def captured_element(self, depth: int) -> str:
        """Of a table in the closure, which the work-item copies and may change."""
        table, length = self.name("table"), self.pick(5, 24, 70)
        self.declarations[table] = (
            f"const auto {table} = multiples<{self.pick(*INTEGERS)}, {length}>(k);"
        )
        index = self.pick(self.value(depth), f"unsigned({self.uniform()})")
        return self.pick(
            f"element_of({table}, {index})",
            f"element_of({table}, {index})",
            f"element_after_clearing({table}, {index}, {self.value(depth)})",
        )

    def quotient(self, depth: int) -> str:
        kind = self.pick("int", "unsigned", "std::int64_t", "std::uint64_t", "std::uint8_t")
        dividend = self.pick(self.value(depth), self.value(depth), self.small(2), "wide")
        operator = self.pick("/", "%")
        if self.chance(0.25):
            dividend, divisor = self.pick(dividend, "n"), f"{self.uniform()} % 3"
            return f"guarded_division<{kind}, '{operator}'>({dividend}, {divisor})"
        if self.chance(0.4):
            divisor = self.pick("7", "1000", "64", "-3", "3000000000U", "n", "k")
            divisor += " | 1" * (kind == "std::uint8_t")
            return f"unsigned({kind}({dividend}) {operator} {kind}({divisor}))"
        divisor = self.pick(
            self.value(depth), f"{self.value(depth)} % 7", f"int({self.value(depth)})"
        )
        return f"guarded_division<{kind}, '{operator}'>({dividend}, {divisor})"

    def narrow_value(self, depth: int) -> str:
        kind = self.pick("std::int8_t", "std::uint8_t", "std::int16_t", "std::uint16_t", "int")
        if self.chance(0.2):
            signs = ", ".join(self.pick("std::int8_t", "std::uint8_t") for _ in range(2))
            words = f"{self.value(depth)}, {self.value(depth)}"
            turn, mask = self.pick(0, 0, 4, 8, 21), self.pick(255, 255, 15, 0x3C)
            return f"dot_product<{signs}>({words}, {turn}, {mask}, {self.pick(0, 0, 8)})"
        if self.chance(0.4):
            # Fixed-point arithmetic, which code generators match to instructions of their own.
            wide, element = self.pick("int", "std::int64_t"), self.pick(
                "std::int16_t", "std::uint8_t"
            )
            left, right = (f"{self.input(element, 'total')}[at]" for _ in range(2))
            longest = 31 if wide == "int" else 32
            exact = f"({wide}({left}) {self.pick(*'**+-')} {right} + {self.pick(0, 0, 1, 16384)})"
            return f"unsigned({kind}({exact} >> {self.pick(1, 8, 15, 16, 20, 31, longest)}))"
        function = self.pick("min", "max", "add_sat", "sub_sat", "hadd", "rhadd", "mul_hi")
        return (
            f"unsigned(sycl::{function}({kind}({self.value(depth)}), {kind}({self.value(depth)})))"
        )

    def wide_value(self, depth: int) -> str:
        kind = self.pick("__int128", "__uint128_t")
        product = (
            f"{kind}(__uint128_t(wide) * (wide ^ {self.value(depth)}) >> {self.pick(0, 0, 9, 70)})"
        )
        real = self.pick(*REALS)
        return self.pick(
            f"unsigned((wide * {self.value(depth)} + {self.value(depth)}) >> {self.pick(7, 32)})",
            f"unsigned({product} >> {self.pick(60, 64, 96)})",
            f"unsigned({product} {self.pick('/', '%')} ({self.pick('wide | 1', '1000', 'k')}))",
            f"bits_of({real}({product}))",
            f"unsigned(convert<{kind}, {real}>({self.real(depth)} * 1e20F, 1e38F) >> 50)",
        )

    def real(self, depth: int) -> str:
        """Of type float or double."""
        if depth >= self.depth_limit + 1 or self.chance(0.3):
            constant = self.pick(
                "0.0F", "-0.0F", "1.0F", "0.1F", "0.1", "1e-39F", "INFINITY", "NAN"
            )
            converted = (
                f"{self.pick(*REALS)}({self.pick('int', 'unsigned')}({self.value(depth + 1)}))"
            )
            element = self.pick("float", *REALS)
            loaded = f"{self.input(element, 'total')}[{self.place()}]"
            return reducible(self.pick("f", constant, converted, loaded, loaded), "f")
        kind = self.pick("float", *REALS)

        def part() -> str:
            return f"{kind}({self.real(depth + 1)})"

        def half() -> str:
            return f"sycl::half(float({part()}))"

        exact = self.pick("sqrt", "fabs", "floor", "ceil", "trunc", "rint", "round")
        written = self.one_of(
            (6, lambda: f"({part()} {self.pick('+', '-', '*', '/')} {part()})"),
            (1, lambda: f"(-{part()})"),
            (3 * self.has("vectors"), lambda: f"float({half()} {self.pick(*'+-*/')} {half()})"),
            (2, lambda: f"sycl::{exact}({part()})"),
            (1, lambda: f"sycl::fma({part()}, {part()}, {part()})"),
            # Which of two zeros these return is left open.
            (1, lambda: f"(sycl::{self.pick('fmin', 'fmax')}({part()}, {part()}) + 0.0F)"),
            (1, lambda: f"sycl::copysign({part()}, canonical({part()}))"),
            (2, lambda: f"({part()} {self.pick(*COMPARISONS)} {part()} ? {part()} : {part()})"),
        )
        return reducible(written, "f")

    def power(self, depth: int) -> str:
        kind = self.pick(*REALS)
        if self.chance(0.5):
            # Each of these powers is exact.
            varying = f"int({self.value(depth)} % 9) - 4"
            exponent = self.pick("3", "-2", "1.5", "-0.5", "k", "k - 2.5", varying)
            base = f"{kind}(1 << {self.value(depth)} % 4 * 2)"
            return f"bits_of(sycl::pow({base}, {kind}({exponent})))"
        # No cube leaves 2 when divided by 7, but LLVM does not know.
        literal, zero = self.random.randint(-29, 29) / 2, "((a % 7) * (a % 7) * (a % 7) % 7 == 2)"
        return f"power_mismatch<{kind}>({self.real(depth)}, {literal}, {literal} + {zero})"

    def from_real(self, depth: int) -> str:
        real = self.real(depth)
        kind, limit = self.pick(
            ("int", "2e9"), ("unsigned", "4e9"), ("std::int64_t", "9e18"), ("std::uint8_t", "255")
        )
        return self.pick(
            f"bits_of({real})",
            f"bits_of({real})",
            f"unsigned(convert<{kind}>(float({real}), float({limit})))",
            f"bits_of(float(sycl::half(float({real}))))",
            f"unsigned(sycl::{self.pick('isnan', 'isinf', 'isfinite')}({real}))",
        )

    def value_for(self, kind: str) -> str:
        if kind in REALS:
            return f"canonical({kind}({self.real(1)}))"
        return f"{kind}({self.value()}{self.pick('', ' * wide') * self.has('wide')})"

    def condition(self, depth: int = 1) -> str:
        joint = self.pick("&&", "||")
        written = self.one_of(
            (2, lambda: f"{self.value(depth + 1)} % {self.random.randint(2, 6)} == 0"),
            (1, lambda: f"{self.pick(*VARIABLES)} < {self.value(depth + 1)}"),
            (1, lambda: f"{self.uniform()} % 2 == 0"),
            (3, self.index_test),
            (2 * self.has("floats"), lambda: f"{self.real(depth + 1)} {self.pick(*COMPARISONS)} f"),
            (0.7, lambda: f"({self.index_test()} {joint} {self.condition(depth + 1)})"),
        )
        return reducible(written, "true")
