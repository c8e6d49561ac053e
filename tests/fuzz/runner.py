"""Builds programs of random kernels, and runs them."""

import os
import random
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from kernels import Kernel, program

HERE = Path(__file__).resolve().parent
#: Without contraction a kernel's floats have the host's bits.
FLAGS = ["-std=c++17", "-w", "-ffp-contract=off", f"-I{HERE}"]
#: The kernels of one program. Their seeds decide its flags and settings, so each can run alone.
BATCH = 20
#: With optimisation, Clang's IR also says which types may alias and how long variables live.
LEVELS = ("-O0", "-O0", "-O1", "-O0", "-O0")
SECONDS_FOR_A_PROGRAM = 300
PASSES = (
    "specialize narrow split widen math stream axes tile coarsen interleave privatize atomics all"
).split()
#: A pass and what it did. To leave work-items scalar is a choice too.
REMARK = re.compile(r"^  (\w+)(?: \(not applied\)(?=.* one by one))?: (?:\S+:\d+: )?(.*)", re.M)
#: The value of CLIFFLESS_DEVICE for each mock driver.
MOCKS = {"mock": "cuda", "amd-mock": "hip"}
AMD_CHIPS = (
    "gfx906:sramecc+:xnack- gfx90a:sramecc+:xnack+ gfx942:sramecc+:xnack- gfx1030 gfx1100 gfx1200"
).split()


@dataclass(frozen=True)
class Setup:
    """Where a program runs. The devices in MOCKS compile for a GPU, and execute nothing."""

    device: str
    settings: dict[str, str]

    def __str__(self) -> str:
        return " ".join(
            [self.device, *(f"{name}={value}" for name, value in self.settings.items())]
        )


def setup_for(device: str, batch: int) -> Setup:
    choices = random.Random(batch)
    settings = {}
    if batch % 4 != 3:
        settings["CLIFFLESS_PASSES"] = "eager"
    if batch % 3 == 1:
        settings["CLIFFLESS_LAYOUT"] = "eager"
    if batch % 7 == 6:
        settings["CLIFFLESS_DISABLE"] = choices.choice(PASSES)
    if device == "cpu":
        settings["CLIFFLESS_SIMD"] = choices.choice(("avx512", "avx512", "avx2", "avx2", "sse2"))
        settings["CLIFFLESS_THREADS"] = choices.choice(("1", "2", "3"))
        settings["CLIFFLESS_TUNE"] = ("auto", "more-lanes", "auto", "fewer-lanes", "auto")[
            (batch + batch // len(LEVELS)) % 5
        ]
    if device == "amd-mock":
        settings["MOCK_HIP_ARCH"] = AMD_CHIPS[(batch + batch // 12) % len(AMD_CHIPS)]
    return Setup(device, settings)


@dataclass(frozen=True)
class Failure:
    kernel: Kernel
    setup: Setup
    message: str


@dataclass
class Outcome:
    checked: Counter[str] = field(default_factory=Counter)
    #: For each device and remark, how many variants got it.
    transformations: Counter[tuple[str, str]] = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)

    def add(self, other: "Outcome") -> None:
        self.checked += other.checked
        self.transformations += other.transformations
        self.failures += other.failures


def transformations_in(dumps: Path) -> list[str]:
    """The remarks of passes that did something, without their lines and numbers."""
    found = []
    for path in dumps.glob("*.txt"):
        text = path.read_text()
        if path.name == "layout.txt":
            found += ["layout: fields are kept in columns"] * text.count("of each record's")
            continue
        remarks = REMARK.findall(text.partition("\nremarks\n")[2])
        found += {f"{name}: {re.sub(r'[0-9]+', 'N', message)}" for name, message in remarks}
    return found


def in_brief(errors: str) -> str:
    return " ".join(errors.split())[:600]


class BuildError(Exception):
    pass


class Runner:
    """Thread-safe. All that it writes is under `folder`."""

    def __init__(self, build: Path, folder: Path) -> None:
        self.compiler = [str(build / "bin" / "cliffless++"), *FLAGS]
        self.folder = folder
        self.ocml = build / "rocm/lib/amdgcn/bitcode/ocml.bc"
        self.headers = {level: folder / f"trial{level}.pch" for level in LEVELS}
        self.objects = [folder / f"{name}.o" for name in ("arrays", "checker")]
        (folder / "libcuda.so.1").symlink_to(build / "tests" / "devices" / "libmock_cuda.so")
        (folder / "libamdhip64.so.6").symlink_to(build / "tests/devices/hip/libamdhip64.so.6")
        for level, header in self.headers.items():
            self.compile(level, "-fpch-instantiate-templates", HERE / "trial.hpp", "-o", header)
        for path in self.objects:
            self.compile("-O1", "-c", HERE / f"{path.stem}.cpp", "-o", path)

    def compile(self, *arguments: str | Path) -> None:
        built = subprocess.run([*self.compiler, *arguments], capture_output=True, text=True)
        if built.returncode != 0:
            raise BuildError(built.stderr)

    def build(self, kernels: list[Kernel], folder: Path) -> Path:
        source, binary = folder / "kernels.cpp", folder / "kernels"
        source.write_text(program(kernels))
        level = LEVELS[kernels[0].seed // BATCH % len(LEVELS)]
        header = self.headers[level]
        self.compile(level, "-include-pch", header, source, *self.objects, "-o", binary)
        return binary

    def check(self, kernels: list[Kernel], setups: list[Setup]) -> Outcome:
        outcome = Outcome()
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            try:
                binary = self.build(kernels, Path(name))
            except BuildError as error:
                if len(kernels) == 1:
                    return Outcome(failures=[Failure(kernels[0], setups[0], in_brief(str(error)))])
                for kernel in kernels:
                    outcome.add(self.check([kernel], setups))
                return outcome
            for setup in setups:
                left = kernels
                while left:
                    left = self.run(binary, left, setup, outcome)
        return outcome

    def run(
        self, binary: Path, kernels: list[Kernel], setup: Setup, outcome: Outcome
    ) -> list[Kernel]:
        """Returns the kernels that a crash has kept from running."""
        dumps = binary.with_name("dumps")
        environment = os.environ | setup.settings
        environment |= {"CLIFFLESS_CACHE": "off", "CLIFFLESS_DUMP": str(dumps)}
        environment["CLIFFLESS_DEVICE"] = MOCKS.get(setup.device, setup.device)
        if self.ocml.exists():
            environment["CLIFFLESS_OCML"] = str(self.ocml)
        command = ["timeout", str(SECONDS_FOR_A_PROGRAM), str(binary)]
        if setup.device in MOCKS:
            environment["LD_LIBRARY_PATH"] = str(self.folder)
            command.append("--compile-only")
        ran = subprocess.run(
            [*command, str(kernels[0].seed)],
            env=environment,
            capture_output=True,
            text=True,
            cwd=binary.parent,
        )

        by_seed = {str(kernel.seed): kernel for kernel in kernels}
        started = [by_seed[seed] for seed in re.findall(r"^seed (\d+) starts", ran.stdout, re.M)]
        outcome.checked[setup.device] += len(started)
        outcome.transformations.update((setup.device, name) for name in transformations_in(dumps))
        forms = dumps / "forms.txt"
        if forms.exists() and "failed to build" in forms.read_text():
            outcome.failures.append(Failure(started[-1], setup, in_brief(forms.read_text())))
        shutil.rmtree(dumps, ignore_errors=True)
        for seed, message in re.findall(r"^seed (\d+) differs: (.*)", ran.stdout, re.M):
            outcome.failures.append(Failure(by_seed[seed], setup, message))
        if ran.stdout.endswith("done\n") and ran.returncode in (0, 1):
            return []
        crash = f"status {ran.returncode}: {in_brief(ran.stderr)}"
        if not started:
            raise RuntimeError(f"no kernel ran on {setup}: {crash}")
        outcome.failures.append(Failure(started[-1], setup, crash))
        return [kernel for kernel in kernels if kernel.seed > started[-1].seed]
