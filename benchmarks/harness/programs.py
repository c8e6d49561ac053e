"""The benchmark programs, and how each implementation builds and runs them."""

import enum
import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent

Command = Sequence[str | Path]


class BenchmarkError(Exception):
    """A program could not be built, failed, or gave a wrong result."""


class Device(enum.StrEnum):
    CPU = "cpu"
    GPU = "gpu"


class Peer(enum.StrEnum):
    """Who built a program. The value names its folder."""

    CLIFFLESS = "cliffless"
    DPCPP = "dpc++"
    ISPC = "ispc"
    BY_HAND = "by-hand"
    CUDA = "cuda"


@dataclass(frozen=True)
class Program:
    """A SYCL program. On the CPU it takes no arguments."""

    name: str
    source: str
    gpu_arguments: str = ""
    #: It has one more argument, which is 0 to use no shared allocations.
    can_skip_shared: bool = False
    #: Each run starts with no kernel in any cache.
    is_cold: bool = False


CLIFFS = (
    Program("copy", "cliffs/copy.cpp", "1048576 512", can_skip_shared=True),
    Program("slope", "cliffs/slope.cpp", "16384"),
    Program("fdtd", "cliffs/fdtd.cpp", "257", can_skip_shared=True),
    Program("vectors", "cliffs/vectors.cpp", "67108864"),
    Program("cells", "cliffs/cells.cpp", "67108864", can_skip_shared=True),
    Program("everyday", "cliffs/everyday.cpp", "8"),
    Program("spellings", "cliffs/spellings.cpp", "16384"),
    Program("nests", "cliffs/nests.cpp", "4"),
    Program("powers", "cliffs/powers.cpp", "67108864"),
    Program("atomics", "cliffs/atomics.cpp", "134217728"),
    Program("hierarchy", "cliffs/hierarchy.cpp", "67108864"),
    Program("small_types", "cliffs/small_types.cpp", "384"),
)
RUNTIME = (
    Program("habits", "runtime/habits.cpp", "4", can_skip_shared=True),
    Program("per_call", "runtime/per_call.cpp"),
    Program("strided_copies", "runtime/strided_copies.cpp", "16"),
    Program("chains", "runtime/chains.cpp", "67108864"),
    Program("start", "runtime/start.cpp", is_cold=True),
)
KERNELS = Program("kernels", "kernels/with_sycl.cpp", "8192")
PARTICLES = Program("particles", "particles.cpp", "33554432", can_skip_shared=True)
FOOTPRINT = Program("footprint", "footprint.cpp")

#: The program that holds a device's yardsticks for all the cliffs.
LIMITS = "limits"
#: The cliffs that have a row in limits/cpu.cpp.
HAND_TUNED_ON_CPU = ("copy", "slope", "everyday")


def execute(command: Command, environment: Mapping[str, str] | None = None) -> str:
    """Returns what the command prints."""
    result = subprocess.run(
        command, env=os.environ | dict(environment or {}), capture_output=True, text=True
    )
    if result.returncode != 0:
        words = " ".join(map(str, command))
        output = result.stdout + result.stderr
        raise BenchmarkError(f"{words} failed with status {result.returncode}:\n{output}")
    return result.stdout


def empty_caches(folder: str) -> dict[str, str]:
    """The settings for a cold run. NVIDIA's driver and DPC++ have caches of their own."""
    return {"CLIFFLESS_CACHE": folder, "CUDA_CACHE_DISABLE": "1", "SYCL_CACHE_PERSISTENT": "0"}


def dpcpp_prefix() -> Path | None:
    compiler = shutil.which("icpx")
    return Path(compiler).parent.parent if compiler else None


@dataclass(frozen=True)
class Tree:
    """Cliffless's build folder, in which the benchmarks are built too."""

    root: Path

    def binary(self, peer: Peer, name: str) -> Path:
        return self.root / "benchmarks" / peer / name

    def sycl_command(self, peer: Peer, program: Program, output: Path) -> Command:
        files: Command = [SOURCES / program.source, "-o", output]
        if peer is Peer.CLIFFLESS:
            return [self.root / "bin/cliffless++", "-O2", *files]
        # The default of icpx is fast math, which ours is not.
        flags = ["-fsycl", "-O2", "-fp-model=precise", "-ffp-contract=fast"]
        return ["icpx", *flags, f"-Wl,-rpath,{dpcpp_prefix()}/lib", *files]

    def environment(self, peer: Peer, device: Device | None) -> dict[str, str]:
        if peer is Peer.CLIFFLESS:
            # The tree may have been built in another place.
            folders = filter(None, [str(self.root / "lib"), os.environ.get("LD_LIBRARY_PATH")])
            chosen = {"CLIFFLESS_DEVICE": str(device)} if device else {}
            return {"LD_LIBRARY_PATH": os.pathsep.join(folders)} | chosen
        if peer is Peer.DPCPP:
            # Never a GPU, where DPC++'s shared allocations are managed memory.
            variables = {"ONEAPI_DEVICE_SELECTOR": "opencl:cpu"}
            if (prefix := dpcpp_prefix()) and (vendors := prefix / "etc/OpenCL/vendors").is_dir():
                variables["OCL_ICD_VENDORS"] = str(vendors)
            return variables
        return {}

    def build_sycl(self, peer: Peer, program: Program) -> None:
        output = self.binary(peer, program.name)
        inputs = [SOURCES / program.source]
        if peer is Peer.CLIFFLESS:
            inputs += [self.root / "bin/cliffless++", self.root / "lib/cliffless-extract.so"]
            inputs += (self.root / "include").rglob("*.hpp")
        _make(output, inputs, [self.sycl_command(peer, program, output)])

    def build_peers(self, programs: Sequence[Program], device: Device, cuda_arch: str) -> None:
        """Builds what the programs are compared with, as far as the compilers are on PATH."""
        if device is Device.GPU:
            if _has("nvcc"):
                source, output = SOURCES / "limits/gpu.cu", self.binary(Peer.CUDA, LIMITS)
                flags = ["-O3", f"-arch={cuda_arch}", "--extended-lambda"]
                _make(output, [source], [["nvcc", *flags, source, "-o", output]])
            return

        if _has("icpx"):
            for program in programs:
                self.build_sycl(Peer.DPCPP, program)
        if _has("ispc"):
            if any(program.name in HAND_TUNED_ON_CPU for program in programs):
                output = self.binary(Peer.BY_HAND, LIMITS)
                _make_ispc(output, "limits/cpu.cpp", "limits/slope.ispc", ["--opt=fast-math"])
            if KERNELS in programs:
                output = self.binary(Peer.ISPC, KERNELS.name)
                _make_ispc(output, "kernels/with_ispc.cpp", "kernels/kernels.ispc", [])


def _has(compiler: str) -> bool:
    found = shutil.which(compiler) is not None
    if not found:
        print(f"{compiler} is not on PATH, so its programs are not built")
    return found


def _make(output: Path, inputs: Iterable[Path], commands: Iterable[Command]) -> None:
    """Runs the commands, unless the output is newer than its inputs and the shared headers."""
    newest = max(path.stat().st_mtime for path in [*inputs, *SOURCES.rglob("*.hpp")])
    if output.exists() and output.stat().st_mtime > newest:
        return
    print(f"building {output.parent.name}/{output.name}", flush=True)
    output.parent.mkdir(parents=True, exist_ok=True)
    for command in commands:
        execute(command)


def _make_ispc(output: Path, host: str, kernels: str, flags: Sequence[str]) -> None:
    # ISPC writes an object for each target, and one that chooses among them at run time.
    targets = "--target=avx2-i32x8,avx512skx-i32x16"
    objects = [f"{output}{suffix}.o" for suffix in ("", "_avx2", "_avx512skx")]
    compiler = shutil.which("g++") or "clang++-22"
    host_flags = ["-std=c++17", "-O3", "-march=x86-64-v3", "-fopenmp"]
    commands: list[Command] = [
        ["ispc", "-O2", "--pic", targets, *flags, SOURCES / kernels, "-o", objects[0]],
        [compiler, *host_flags, SOURCES / host, *objects, "-o", output],
    ]
    _make(output, [SOURCES / host, SOURCES / kernels], commands)
