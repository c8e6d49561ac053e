"""A random kernel's arrays. Inputs are only read. Each work-item owns its part of an output."""

from dataclasses import dataclass

from indices import Indices

SIZES = {
    "std::uint64_t": 8,
    "double": 8,
    "unsigned": 4,
    "float": 4,
    "std::int16_t": 2,
    "std::uint8_t": 1,
}
REALS = ("float", "double")


@dataclass(frozen=True)
class Slot:
    """An expression for one number in memory."""

    text: str
    type: str


@dataclass(frozen=True)
class Output:
    slots: list[Slot]
    is_read: bool
    #: The struct that holds all the slots, if they are its fields.
    whole: Slot | None = None


class Memory(Indices):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        #: By name. Only those that the kernel comes to use are written out.
        self.declarations: dict[str, str] = {}
        self.inputs: dict[tuple[str, str], list[str]] = {}
        self.records: dict[str, list[Slot]] = {}
        self.favourite_type = self.number_type()
        self.has_far_output = False
        self.declarations[
            "limits"
        ] = 'const auto limits = trial.template array<unsigned>("limits", 5, Contents::integers);'

    def number_type(self) -> str:
        integers = ("unsigned", "unsigned", "std::uint8_t", "std::int16_t", "std::uint64_t")
        return self.pick(*integers, *REALS * 2 * self.has("floats"))

    def element_type(self) -> str:
        return self.favourite_type if self.chance(0.7) else self.number_type()

    def record_type(self) -> str:
        if self.records and self.chance(0.6):
            return self.pick(*self.records)
        name, is_packed = self.name("Record"), self.chance(0.2)
        types = [self.element_type() for _ in range(self.random.randint(2, 8))]
        if not is_packed:
            # Padding would not have to be copied.
            types.sort(key=lambda field: -SIZES[field])
            types += ["std::uint8_t"] * (-sum(SIZES[field] for field in types) % SIZES[types[0]])
        self.records[name] = [Slot(f".f{i}", field) for i, field in enumerate(types)]
        members = " ".join(f"{field} f{i};" for i, field in enumerate(types))
        self.declarations[name] = f"struct {'[[gnu::packed]] ' * is_packed}{name} {{ {members} }};"
        return name

    def declare(self, prefix: str, maker: str, count: str, contents: str, *more: str) -> str:
        name = self.name(prefix)
        arguments = ", ".join([f'"{name}"', count, f"Contents::{contents}", *more])
        self.declarations[name] = f"const auto {name} = trial.{maker}({arguments});"
        return name

    def pointer(self, prefix: str, element: str, count: str, contents: str, *more: str) -> str:
        return self.declare(prefix, f"template array<{element}>", count, contents, *more)

    def arrays(self, prefix: str, element: str, count: str, how_many: int = 1) -> list[str]:
        """Of one C++ type, so that a kernel can choose between them."""
        maker = self.one_of(
            (2, lambda: f"template array<{element}>"),
            (3 * self.has("shifts"), lambda: f"template shifted<{element}>"),
            (6 * self.has("accessors") * (element == "unsigned"), lambda: "accessor"),
        )
        return [self.declare(prefix, maker, count, contents_of(element)) for _ in range(how_many)]

    def either(self, first: str, second: str) -> str:
        test = self.pick(self.index_test(), "k % 2 == 0", "row % 2 == 0", "x % 3 == 0")
        if self.has("private") and self.chance(0.3):
            return f"std::array{{{first}, {second}}}[{test}]"
        by_value = f"either({test}, {first}, {second})"
        return self.pick(by_value, by_value, f"({test} ? {first} : {second})")

    def input(self, element: str, count: str) -> str:
        known = self.inputs.setdefault((element, count), [])
        if known and self.chance(0.75):
            return self.pick(*known)
        first, second = self.arrays("in", element, count, 2)
        known.append(self.either(first, second) if self.may_choose() else first)
        return known[-1]

    def may_choose(self) -> bool:
        """An array that is chosen once is used anywhere, so its test may name no local variable."""
        return (
            bool(self.has("choices"))
            and not (self.counters or self.named_indices)
            and self.chance(0.6)
        )

    def owned_place(self) -> tuple[str, str]:
        """An index that no other work-item has, and its limit."""
        width, pad = self.pick("16", "64", "100", "1024", "n"), self.pick("1", "3", "4", "16", "k")
        pitched = (f"(row * (n + {pad}) + x + {self.pick(0, 1)})", f"(lines * (n + {pad}) + 1)")
        odd = self.has("layouts")
        return self.one_of(
            (4, lambda: ("at", "total")),
            (1 + 2 * odd, lambda: pitched),
            (1 + 3 * odd, lambda: (f"(at + at / {width})", "(2 * total)")),
            (odd, lambda: (f"(at + (at / {width}) * 3 + 1)", "(4 * total + 1)")),
            (odd, lambda: ("(total - 1 - at)", "total")),
            (odd, lambda: ("(row * n + n - 1 - x)", "total")),
            (odd, lambda: ("(x * lines + row)", "total")),
            (odd, lambda: (f"(at ^ {self.pick(1, 5, 16)})", "(total + 32)")),
            (odd, lambda: (f"((at + {self.pick('1', '37', 'k')}) % total)", "total")),
            (self.has("gathers"), lambda: (f"{self.permutation()}[at]", "total")),
        )

    def permutation(self) -> str:
        return self.pointer("order", "unsigned", "total", "permutation")

    def output(self) -> Output:
        if self.has("streams"):
            element, (place, limit) = self.element_type(), self.owned_place()
            name = self.arrays("out", element, limit)[0]
            return Output([Slot(f"{name}[{place}]", element)], is_read=False)
        return self.one_of(
            (2, self.output_of_numbers),
            (3 * self.has("records"), self.output_of_records),
            (6 * self.has("far") * (not self.has_far_output), self.far_output),
        )

    def output_of_numbers(self) -> Output:
        element, (place, limit) = self.element_type(), self.owned_place()
        fields = self.pick(1, 2, 2, 3, 4, 5) if self.has("strides") or self.chance(0.2) else 1
        count, is_interleaved = f"{fields} * {limit}", self.chance(0.75)
        names = self.arrays("out", element, count, 2)
        if self.may_choose():
            names = [self.either(names[0], names[1])]
        elif self.has("aliases") and "template array" in self.declarations[names[0]]:
            maker = f"template alias<{element}>"
            names[1] = self.declare("alias", maker, count, contents_of(element), names[0])
        else:
            del names[1]
        indices = [
            f"{fields} * {place} + {field}" if is_interleaved else f"{field} * {limit} + {place}"
            for field in range(fields)
        ]
        slots = [Slot(f"{name}[{index}]", element) for name in names for index in indices]
        return Output(slots, is_read=len(names) > 1 or self.chance(0.4))

    def output_of_records(self) -> Output:
        record, (place, limit) = self.record_type(), self.owned_place()
        whole = f"{self.arrays('out', record, limit)[0]}[{place}]"
        slots = [Slot(whole + field.text, field.type) for field in self.records[record]]
        return Output(slots, is_read=self.chance(0.7), whole=Slot(whole, record))

    def far_output(self) -> Output:
        """Its elements lie gigabytes apart."""
        self.has_far_output = True
        element, fields = self.pick("std::uint8_t", self.element_type()), self.pick(1, 2, 2, 3, 4)
        count = f"{fields} * total + 256"
        name = self.pointer("far", element, count, contents_of(element), "Placement::far")
        step = f"std::int64_t({2**31 // SIZES[element]})"
        if self.chance(0.5):
            value, step = step, self.name("step")
            self.declarations[step] = f"std::int64_t {step} = {value};"
        pattern = self.one_of(
            (2, lambda: f"{name}[{{index}} + {{steps}} * {step}]"),
            (SIZES[element] == 1, lambda: f"{name}[unsigned({{index}}) - 101U]"),
            (
                SIZES[element] == 1,
                lambda: f"({name} + {step})[int(unsigned({{index}}) + 0x7fffff83U)]",
            ),
        )
        texts = [
            pattern.format(index=f"{fields} * at + {field}", steps=self.pick(0, 1, 2, 2))
            for field in range(fields)
        ]
        return Output([Slot(text, element) for text in texts], is_read=self.chance(0.4))


def contents_of(element: str) -> str:
    return f"{element}s" if element in REALS else "integers"


def as_unsigned(slot: Slot) -> str:
    return f"{'bits_of' if slot.type in REALS else 'unsigned'}({slot.text})"
