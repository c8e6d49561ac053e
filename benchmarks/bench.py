#!/usr/bin/env python3
"""Builds and runs the benchmarks with Cliffless and with the peers whose compilers are on PATH.

steps:
  build  builds the programs into BUILD_DIR/benchmarks
  run    runs what is built there; only "waiting" needs a compiler
  all    does both
  demo   builds and runs the cliff programs once, with Cliffless alone, on the default device
"""

import argparse
import datetime
import shlex
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from harness import report, results_page
from harness.programs import (
    CLIFFS,
    FOOTPRINT,
    HAND_TUNED_ON_CPU,
    KERNELS,
    LIMITS,
    PARTICLES,
    RUNTIME,
    SOURCES,
    BenchmarkError,
    Command,
    Device,
    Peer,
    Program,
    Tree,
    empty_caches,
    execute,
)
from harness.waiting import measure_waiting

PROGRAMS = (*CLIFFS, *RUNTIME, KERNELS, PARTICLES)
WAITING = "waiting"

#: Who built it, its name, and its arguments.
Run = tuple[Peer, str, list[str]]


def plan(tree: Tree, programs: Sequence[Program], device: Device, shared: bool) -> list[Run]:
    """The runs of one round. A program's peers follow it at once, as machines drift."""
    runs: list[Run] = []
    for program in programs:
        if device is Device.GPU:
            skip = ["0"] if program.can_skip_shared and not shared else []
            runs.append((Peer.CLIFFLESS, program.name, program.gpu_arguments.split() + skip))
        else:
            runs += [(peer, program.name, []) for peer in (Peer.CLIFFLESS, Peer.DPCPP, Peer.ISPC)]
            if program.name in HAND_TUNED_ON_CPU:
                runs.append((Peer.BY_HAND, LIMITS, []))
    if device is Device.GPU and any(program in CLIFFS for program in programs):
        runs.append((Peer.CUDA, LIMITS, []))
    return [run for run in runs if run[0] is Peer.CLIFFLESS or tree.binary(*run[:2]).exists()]


def measure(tree: Tree, runs: Sequence[Run], device: Device | None, rounds: int) -> report.Results:
    samples: dict[Peer, dict[str, list[report.Timing]]] = defaultdict(lambda: defaultdict(list))
    for index in range(rounds):
        for peer, name, arguments in runs:
            print(f"round {index + 1} of {rounds}: {peer}/{name}", *arguments, file=sys.stderr)
            environment = tree.environment(peer, device)
            with tempfile.TemporaryDirectory() as cache:
                if any(program.is_cold for program in PROGRAMS if program.name == name):
                    environment |= empty_caches(cache)
                output = execute([tree.binary(peer, name), *arguments], environment)
            for row, timing in report.parse(output).items():
                samples[peer][row].append(timing)
    return {
        peer: {row: report.median_of(timings) for row, timings in rows.items()}
        for peer, rows in samples.items()
    }


def demo(tree: Tree, programs: Sequence[Program]) -> None:
    for program in programs:
        tree.build_sycl(Peer.CLIFFLESS, program)
    results = measure(tree, [(Peer.CLIFFLESS, program.name, []) for program in programs], None, 1)
    print("\n" + execute([tree.root / "bin/cliffless", "devices"]), end="")
    report.print_tables([report.timings(results)])
    print("\nEvery result was checked. A first call includes the kernel's compilation.")


def default_device(tree: Tree) -> Device:
    lines = execute([tree.root / "bin/cliffless", "devices"]).splitlines()
    return next(Device(line.split()[0]) for line in lines if line.endswith("(default)"))


def describe_machine(tree: Tree, device: Device) -> str:
    """From the two lines that `cliffless devices` prints for the device that programs get."""
    command: Command = [tree.root / "bin/cliffless", "devices"]
    lines = execute(command, tree.environment(Peer.CLIFFLESS, device)).splitlines()
    name, details = next(pair for pair in zip(lines, lines[1:]) if pair[0].endswith(" (default)"))
    return f"{name.removeprefix(device).removesuffix(' (default)').strip()}, {details.strip()}"


def parse_arguments() -> argparse.Namespace:
    names = [program.name for program in PROGRAMS] + [WAITING]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["build", "run", "all", "demo"])
    parser.add_argument("programs", nargs="*", help=f"any of: {', '.join(names)} (default: all)")
    parser.add_argument("--build-dir", type=Path, default=SOURCES.parent / "build")
    parser.add_argument("--device", type=Device, choices=list(Device))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--shared", action="store_true", help="on a GPU, shared allocations too")
    parser.add_argument("--cuda-arch", default="sm_90", help="for nvcc (default: %(default)s)")
    parser.add_argument(
        "--results",
        metavar="SECTION",
        help="also write the tables into docs/results.md, between <!-- bench: SECTION --> and "
        "<!-- end -->",
    )
    options = parser.parse_intermixed_args()
    if unknown := set(options.programs) - set(names):
        parser.error(f"unknown program {', '.join(unknown)}: choose from {', '.join(names)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.results is not None and options.step not in ("run", "all"):
        parser.error("--results needs the step run or all")
    return options


def repeatable_command(options: argparse.Namespace, device: Device) -> str:
    """This run's command, with its defaults spelled out and without this machine's paths."""
    words = ["benchmarks/bench.py", "all", *options.programs]
    words += ["--device", device, "--rounds", str(options.rounds)]
    if device is Device.GPU:
        words += ["--cuda-arch", options.cuda_arch] + (["--shared"] if options.shared else [])
    return shlex.join(words)


def main() -> None:
    options = parse_arguments()
    tree = Tree(options.build_dir.resolve())
    names = options.programs
    programs = [program for program in PROGRAMS if not names or program.name in names]
    if options.step == "demo":
        demo(tree, [program for program in programs if program in CLIFFS])
        return

    if options.results is not None:
        # A missing section must not show only after the measurements.
        results_page.find_section(results_page.PAGE, options.results)
    device = options.device or default_device(tree)
    with_waiting = WAITING in names or (not names and device is Device.CPU)
    if options.step != "run":
        for program in programs + ([FOOTPRINT] if with_waiting else []):
            tree.build_sycl(Peer.CLIFFLESS, program)
        tree.build_peers(programs, device, options.cuda_arch)
    if options.step == "build":
        return

    tables = []
    if programs:
        runs = plan(tree, programs, device, options.shared)
        tables += report.tables(measure(tree, runs, device, options.rounds), device)
        report.print_tables(tables)
    if with_waiting:
        tables.append(measure_waiting(tree, options.rounds))
        report.print_tables(tables[-1:])
    if options.results is not None:
        method = results_page.Method(
            describe_machine(tree, device),
            datetime.date.today(),
            options.rounds,
            repeatable_command(options, device),
        )
        results_page.replace_section(results_page.PAGE, options.results, method, tables)


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, OSError) as error:
        sys.exit(f"bench.py: {error}")
