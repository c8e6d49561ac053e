"""Random statements. The result of a launch does not depend on the order of its work-items."""

from dataclasses import dataclass

from drafts import reducible
from memory import REALS, Output, Slot, as_unsigned, contents_of
from values import VARIABLES, Values


@dataclass(frozen=True)
class Reducer:
    name: str
    type: str
    count: int


class Statements(Values):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.reducers: list[Reducer] = []
        self.cooperates = self.sweeps = False
        #: How many of the enclosing loops the whole work-group goes round together.
        self.group_loops = 0
        self.tally_type = self.pick(
            "unsigned", "unsigned", "int", "std::uint64_t", "float", "double"
        )
        # One kind of update for each element, so that their order does not matter.
        bitwise = ("and", "or", "xor") * (self.tally_type not in REALS)
        self.tally_updates = [self.pick("add", "add", "sub", "max", "min", *bitwise)]
        if self.chance(0.3):
            self.tally_updates.append(self.pick("add", "max", "min", *bitwise))
        self.tally_unit = self.pick("1", "1", "0x1p-149F", "0x1p-127F", "0x1p-102F")
        contents = "zeros" if self.tally_type in REALS else "integers"
        self.tallies = self.pointer("tallies", self.tally_type, "6000", contents)

    def store(self, slot: Slot, is_read: bool) -> str:
        updates = ("+=", "^=") * (is_read and slot.type not in REALS)
        return f"{slot.text} {self.pick('=', *updates)} {self.value_for(slot.type)};"

    def any_store(self) -> str:
        output = self.pick(*self.outputs)
        return self.store(self.pick(*output.slots), output.is_read)

    def fill(self, output: Output) -> str:
        """Stores that are neighbours, or nearly all of them."""
        slots = [slot for slot in output.slots if self.chance(0.93)]
        if self.chance(0.3):
            self.random.shuffle(slots)
        return "\n".join(reducible(self.store(slot, output.is_read)) for slot in slots)

    def copy(self) -> str:
        def of_record() -> str:
            whole = self.pick(*records)
            source = self.pick(whole.text, f"{self.input(whole.type, 'total')}[{self.place()}]")
            field = self.pick(*self.records[whole.type])
            change = self.store(Slot(f"record{field.text}", field.type), is_read=True)
            return (
                f"{{ {whole.type} record = {source}; {reducible(change)} {whole.text} = record; }}"
            )

        def of_bytes() -> str:
            length = self.pick(3, 12, 24, 40)
            source = (
                f"&{self.input('std::uint8_t', f'{length} * total')}[{length} * {self.place()}]"
            )
            target = f"&{self.arrays('out', 'std::uint8_t', f'{length} * total')[0]}[{length} * at]"
            count = self.pick(length, length, f"{self.pick('a', 'k')} % {length}")
            return self.pick(
                f"std::{self.pick('memcpy', 'memmove')}({target}, {source}, {count});",
                f"std::memset({target}, {self.pick('0', 'a')}, {count});",
                f"std::{self.pick('memcpy', 'memmove')}(own, {source}, ({count}) % 25);",
            )

        def of_many_bytes() -> str:
            """More short copies than a CPU unrolls."""
            source = f"&{self.input('std::uint8_t', '48 * total')}[48 * {self.place()}]"
            target = f"&{self.arrays('out', 'std::uint8_t', '48 * total')[0]}[48 * at]"
            function, start = self.pick(("memcpy", source), ("memmove", target))
            call = f"std::{function}({target} + step, {start} + 24 - step, 24);"
            return f'_Pragma("unroll") for (int step = 0; step < 24; ++step) {call}'

        records = [output.whole for output in self.outputs if output.whole]
        return self.one_of((3 * bool(records), of_record), (1, of_bytes), (0.05, of_many_bytes))

    def vector_update(self) -> str:
        element, width = self.pick("unsigned", "std::uint8_t", "std::uint16_t"), self.pick(
            2, 4, 4, 8
        )
        vector = f"sycl::vec<{element}, {width}>"
        source = f"{self.input(vector, 'total')}[{self.place()}]"
        target = f"{self.arrays('out', vector, 'total')[0]}[at]"
        swizzle = ", ".join(str(self.random.randrange(width)) for _ in range(width))
        other = self.pick(
            f"{vector}({self.value(1)})", f"{vector}(v.template swizzle<{swizzle}>())", target
        )
        combined = self.pick(f"v {self.pick(*'+-^')} {other}", f"sycl::max(v, {other})")
        lane = self.pick("1", f"a % {width}")
        return f"{{ const {vector} v = {source}; {target} = {combined}; b += v[{lane}]; }}"

    def small_struct(self) -> str:
        element = self.pick("std::uint8_t", "std::uint8_t", "std::uint16_t", "unsigned")
        record = f"std::array<{element}, {self.pick(3, 3, 5, 6, 7, 12, 16, 24)}>"
        target = f"{self.arrays('out', record, 'total')[0]}[at]"
        source = self.pick(target, f"{self.input(record, 'total')}[{self.place()}]")
        return f"{target} = rotated({source}, {element}({self.value(1)}));"

    def atomic_update(self) -> str:
        scattered = f"{self.value(2)} % {self.pick(256, 6000)}"
        shared = self.pick("row % 6000", "x / 100 % 6000")
        index = self.pick("0", "5", "k", "x % 6000", shared, scattered, scattered)
        scope = f"sycl::memory_scope::{self.pick('device', 'device', 'system')}"
        kinds = len(self.tally_updates)
        kind = self.random.randrange(kinds)
        element = f"{self.tallies}[({index}) / {kinds} * {kinds} + {kind}]"
        update = f"relaxed<{scope}>({element}).fetch_{self.tally_updates[kind]}"
        if self.tally_type not in REALS:
            return f"{update}({self.pick('1', self.value(1))});"
        # So few terms, and so small, that every sum is exact.
        rarely = " && ".join(["at < 2000", *(f"{counter} == 1" for counter in self.counters)])
        term = f"{self.tally_type}(int({self.value(1)} % 5) - 1) * {self.tally_unit}"
        return f"if ({rarely}) {update}({term});"

    def other_atomic(self) -> str:
        """On an array of its own, in which every second element is updated."""
        array = self.pointer("counts", "unsigned", "2 * total", "integers")
        variable = f"relaxed<sycl::memory_scope::device>({array}[2 * {self.place()}])"
        order = f"sycl::memory_order::{self.pick('relaxed', 'relaxed', 'acq_rel', 'seq_cst')}"
        return self.pick(
            f"{variable}.fetch_add({self.value(1)}, {order});",
            f"if (at < 200) add_by_exchange({variable}, {self.value(1)});",
        )

    def claim(self) -> str:
        """Of all that set a bit, just one finds it clear."""
        bits = self.pointer("bits", "unsigned", "1", "zeros")
        firsts = self.pointer("firsts", "unsigned", "32", "zeros")
        return (
            f"{{ const unsigned bit = {self.value(2)} % 32, old = "
            f"relaxed<sycl::memory_scope::device>({bits}[0]).fetch_or(1U << bit); "
            f"if (!(old >> bit & 1)) ++{firsts}[bit]; }}"
        )

    def ticket(self) -> str:
        """Each work-item draws other numbers, but the same are drawn in all."""
        counter = self.pointer("counter", "unsigned", "1", "zeros")
        drawn = self.pointer("drawn", "std::uint8_t", "4096", "zeros")
        count = self.pick("1", f"{self.value(2)} % 3")
        return (
            f"{{ const unsigned count = {count}, first = "
            f"relaxed<sycl::memory_scope::device>({counter}[0]).fetch_add(count); "
            f"for (unsigned t = first; t < first + count && t < 4096; ++t) ++{drawn}[t]; }}"
        )

    def reduce(self, term: str | None = None) -> str:
        reducer = self.pick(*self.reducers)
        index = f"[{self.pick(self.value(2), 'x', 'k')} % {reducer.count}]" * (reducer.count > 1)
        term = (term or self.value(1)) + " % 16" * (reducer.type in REALS)
        return f"{reducer.name}{index}.combine({reducer.type}({term}));"

    def assignment(self) -> str:
        return self.one_of(
            (4, lambda: f"{self.pick(*VARIABLES)} {self.pick('=', '+=', '^=')} {self.value()};"),
            (
                2 * self.has("wide"),
                lambda: f"{self.pick('wide += ', 'wide = wide * 3 + ', 'narrow ^= ')}"
                f"{self.value(1)};",
            ),
            (2 * self.has("floats"), lambda: f"f {self.pick('=', '+=', '*=')} {self.real(0)};"),
            (
                3 * self.has("private"),
                lambda: f"own[{self.pick(self.value(2), self.uniform())} % 6] = {self.value(1)};",
            ),
        )

    def stencil(self) -> str:
        element = self.element_type()
        array = self.input(element, "(lines + 2) * (n + 16)")
        taps = self.random.sample([(down, right) for down in range(3) for right in range(3)], 5)
        places = [f"{array}[(row + {down}) * (n + 16) + x + {right}]" for down, right in taps]
        loads = [as_unsigned(Slot(place, element)) for place in places]
        return f"a += {' + '.join(loads)};"

    def counted(self, counter: str, depth: int) -> str:
        self.counters.append(counter)
        body = self.block(depth + 1)
        self.counters.pop()
        return body

    def loop(self, depth: int) -> str:
        counter, kind = self.name("i"), self.pick("int", "int", "unsigned", "std::size_t")
        end = self.pick("k", "k + 4", "3", "24", f"{self.pick(*VARIABLES)} % 5", "x % 4")
        also = self.pick("", "", f" && {self.pick(*VARIABLES)} % 16 != 0")
        body = self.counted(counter, depth)
        if self.chance(0.15):
            return f"for (int {counter} = {end}; {counter} >= 0{also}; {counter} -= 2) {body}"
        return f"for ({kind} {counter} = 0, end = {end}; {counter} < end{also}; ++{counter}) {body}"

    def sweep(self, depth: int) -> str:
        """A loop in which the work-items stride through an array side by side."""
        self.sweeps = True
        counter, kind = self.name("i"), self.pick("int", "unsigned", "std::size_t")
        step = self.pick("total", "std::size_t(total)", "leap")
        test = self.pick("< 3 * total + k", "<= 3 * total - 2", "< 2 * total + 37")
        # An unsigned counter may pass the sign bit on its way.
        start = "std::size_t(0x7fffff00)" if kind != "int" and self.chance(0.4) else "0"
        element = self.element_type()
        loaded = f"{self.input(element, '3 * total + 64')}[j - {start}]"
        work = [f"a = 3 * a + {as_unsigned(Slot(loaded, element))};"]
        # Only in a loop that touches nothing else does LLVM keep a reduction in a register.
        is_bare = bool(self.reducers) and self.chance(0.6)
        if not is_bare and self.chance(0.4):
            work.append(f"{self.arrays('out', 'unsigned', '3 * total + 64')[0]}[j - {start}] = a;")
        if self.reducers:
            self.counters.append(counter)
            work.append(self.reduce("a" if is_bare else None))
            self.counters.pop()
        if not is_bare and self.chance(0.5):
            work.append(self.counted(counter, depth))
        body = "\n".join(reducible(line) for line in work)
        return (
            f"for ({kind} j = at + {start}, round = 0; j {test} + {start}; j += {step}, ++round) "
            f"{{ const int {counter} = round % 5;\n{body}\n}}"
        )

    def own_row(self) -> str:
        element, length = self.pick("unsigned", "std::uint8_t"), self.pick("40", "(8 * k + 1)")
        source = self.input(element, "40 * total")
        target = self.arrays("out", element, "40 * total")[0]
        index = f"{length} * at + j"
        return f"for (I j = 0; j < {length}; ++j) {target}[{index}] = {source}[{index}] + a;"

    def walk(self) -> str:
        """A loop over records, by a pointer or by an index that steps through their fields."""
        record = self.record_type()
        field, array = self.pick(*self.records[record]), self.input(record, "(total + 8)")
        words, stride = self.input("unsigned", "3 * (total + 8)"), self.pick(2, 3)
        return self.pick(
            f"for (auto *p = &{array}[at], *end = p + 2 * k; p != end; ++p) "
            f"b += {as_unsigned(Slot(f'(*p){field.text}', field.type))};",
            f"for (I j = {stride} * at + 1; j < {stride} * (at + k); j += {stride}) "
            f"b += {words}[a % 2 ? j : j + {stride}];",
        )

    def window(self) -> str:
        """Neighbours that a loop of a bounded number of rounds reads."""
        kind, radius = self.pick("int", "S"), self.pick("S(k)", "20", "63", "64", "65", "72")
        index = self.fitted(f"S(x) {self.pick(*'+-')} offset", "n")
        return (
            f"for ({kind} offset = -{radius}; offset <= {radius}; ++offset) "
            f"a = 3 * a + {self.input('unsigned', 'total')}[row * n + {index}];"
        )

    def search(self) -> str:
        """A loop that counts its rounds, and whose two tests are made together."""
        return (
            f"{{ int steps = 0; for (; steps < {self.pick(70, 256)} && a % 16 != 0; ++steps) "
            "a = (a >> 3) * 0x9e3779b1U + 5; b += steps; }"
        )

    def named_index(self, depth: int) -> str:
        name, value = self.name("j"), self.small(1)
        self.named_indices.append(name)
        body = self.pick("", f"if ({self.index_test(0)}) ") + self.block(depth + 1)
        self.named_indices.pop()
        return f"{{ const S {name} = {value} % 100000;\n{body} }}"

    def exit(self) -> str:
        ways = [] if self.cooperates else ["return;", "goto done;"]
        if len(self.counters) > self.group_loops:
            ways += ["break;", "continue;", "break;"]
        return f"if ({self.condition()}) {self.pick(*ways or ['++d;'])}"

    def branch(self, depth: int) -> str:
        other = f" else {self.block(depth + 1)}" if self.chance(0.5) else ""
        return f"if ({self.condition()}) {self.block(depth + 1)}{other}"

    def switch(self, depth: int) -> str:
        cases = " ".join(
            f"case {i}: {self.block(depth + 2)} {self.pick('break;', ';')}" for i in range(3)
        )
        return f"switch ({self.value(2)} % 4) {{ {cases} }}"

    def loop_with_two_entries(self, depth: int) -> str:
        counter, label = self.name("i"), self.name("inside")
        return (
            f"{{ int {counter} = 0; if ({self.condition()}) goto {label}; "
            f"for (; {counter} < 3; ++{counter}) "
            f"{{ b += a; {label}: {self.counted(counter, depth)} }} }}"
        )

    def statement(self, depth: int) -> str:
        nests = depth < 3
        loops = nests * (len(self.counters) < 2)
        written = self.one_of(
            (4, self.assignment),
            (2, self.any_store),
            (0.5, lambda: self.fill(self.pick(*self.outputs))),
            (0.5 + 8 * self.has("stencils"), self.stencil),
            (4 * bool(self.reducers), self.reduce),
            (3 * self.has("copies"), self.copy),
            (3 * self.has("vectors"), self.vector_update),
            (self.has("vectors") + self.has("records"), self.small_struct),
            (4 * self.has("atomics"), self.atomic_update),
            (0.5 * self.has("atomics"), self.ticket),
            (0.5 * self.has("atomics"), self.claim),
            (self.has("atomics"), self.other_atomic),
            (self.has("records") + 0.5 * self.has("strides"), self.walk),
            (self.has("borders") * loops, self.window),
            (self.has("loops") * loops, self.search),
            (0.1, lambda: f"b += *(const volatile unsigned*)&{self.input('unsigned', 'n')}[x];"),
            (0.1, lambda: "__builtin_assume(x < n);"),
            (3 * self.has("exits"), self.exit),
            (4 * self.has("branches") * nests, lambda: self.branch(depth)),
            (0.7 * self.has("branches") * nests, lambda: self.switch(depth)),
            (
                2 * (self.has("borders") + self.has("wraps")) * nests,
                lambda: self.named_index(depth),
            ),
            (4 * self.has("loops") * loops, lambda: self.loop(depth)),
            (0.5 * self.has("exits") * loops, lambda: self.loop_with_two_entries(depth)),
            (8 * self.has("sweeps") * (depth == 0), lambda: self.sweep(depth)),
            (self.has("sweeps") * (depth == 0), self.own_row),
        )
        return reducible(written)

    def block(self, depth: int) -> str:
        count = self.random.randint(1, self.depth_limit + 1 if depth == 0 else 2)
        return "{\n" + "\n".join(self.statement(depth) for _ in range(count)) + "\n}"

    def group_statement(self, depth: int) -> str:
        """One that the whole work-group reaches together."""
        shared = self.pick("k", "group.id()", "3", *self.counters)

        def sweep() -> str:
            element = self.pick("unsigned", "std::uint8_t")
            array = self.pointer("in", element, "2 * total", contents_of(element))
            also = self.reduce() if self.reducers else ""
            end = self.pick("total", "S(total) - S(k)")
            return (
                f"for (int j = group.place(); j < {end}; j += group.size()) "
                f"{{ a = 3 * a + {array}[group.id() + j]; {also} }}"
            )

        def exchange() -> str:
            source = f"group.place() + {self.pick('1', 'k', self.value(2))}"
            how = self.pick("exchange", "exchange", "move")
            return f"{self.pick(*VARIABLES)} += group.{how}({self.value(2)}, {source});"

        def algorithm() -> str:
            names = "count first sum scan any "
            names += "sub_any sub_first sub_read sub_sum sub_scan sub_shift sub_select"
            return f"{self.pick(*VARIABLES)} ^= group.{self.pick(*names.split())}({self.value(2)});"

        def branch() -> str:
            other = f" else {self.group_block(depth + 1)}" if self.chance(0.5) else ""
            return f"if ({shared} % 2 == 0) {self.group_block(depth + 1)}{other}"

        def loop() -> str:
            counter = self.name("i")
            self.counters.append(counter)
            self.group_loops += 1
            leave = self.pick(
                "", f"if ({counter} == group.id() % 3) {self.pick('break', 'continue')};"
            )
            body = f"{self.group_block(depth + 1)} {leave} {self.group_statement(depth + 1)}"
            self.group_loops -= 1
            self.counters.pop()
            return (
                f"for (int {counter} = 0; {counter} < {shared} % 4 + 1; ++{counter}) {{ {body} }}"
            )

        written = self.one_of(
            (2, lambda: self.statement(depth + 1)),
            (0.3 + 3 * self.has("sweeps"), sweep),
            (2, exchange),
            (2, algorithm),
            (depth < 2, branch),
            (1.5 * (depth < 2), loop),
        )
        return reducible(written)

    def group_block(self, depth: int) -> str:
        count = self.random.randint(1, 3 if depth == 0 else 1)
        return "{\n" + "\n".join(self.group_statement(depth) for _ in range(count)) + "\n}"
