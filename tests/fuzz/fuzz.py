#!/usr/bin/env python3
"""Checks random kernels against their own runs on the host, and shrinks the first that fails."""

import argparse
import itertools
import os
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kernels import program, random_kernel
from runner import BATCH, Failure, Outcome, Runner, setup_for
from shrink import shrink

#: With --require-transformations, a remark that contains each of these must occur.
ON_ANY_DEVICE = (
    "are constants",
    "in N bits",
    "run as one",
    "walked as one",
    "an earlier index",
    "columns",
    "from objects",
    "by products",
    "run as a reduction",
    "collects these atomic",
    "has a thread",
    "walked as N dimensions",
    "a work-item of its own",
    "shares its loads",
    "captured arrays",
)
ON_A_CPU: tuple[str, ...] = (
    "skip this clamp",
    "bypasses the cache",
    "is interleaved",
    "packed in a panel",
    "transposed in registers",
    "have in common",
    "have reciprocals",
    "runs as scalar code",
    "cleared at once",
    "take turns with a private array",
    "is prefetched",
    "tested for being contiguous",
    "do little but gather",
    "no lane waits for another",
    "is read in place",
    "with more lanes",
    "with fewer lanes",
)
if "avx512bw" in Path("/proc/cpuinfo").read_text():
    ON_A_CPU += ("each may skip",)
ON_A_GPU = (
    "runs N rows",
    "staged in local memory",
    "reduced in place",
    "in flight at once",
    "kept in registers",
)
#: A run that is interrupted still says how far it got.
PROGRESS_STEP = 500


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument(
        "--device",
        nargs="+",
        choices=("cpu", "gpu", "opencl", "hip", "mock", "amd-mock"),
        default=["cpu", "mock"],
        help="mock compiles each kernel for an NVIDIA GPU, and amd-mock for one of six AMD chips",
    )
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**9), help="of the first kernel"
    )
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--count", type=int, help="how many kernels")
    length.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--keep-going", action="store_true", help="list all failures, and shrink none"
    )
    parser.add_argument(
        "--require-transformations",
        action="store_true",
        help="check up to twice as many kernels until each has fired, and fail if one has not",
    )
    parser.add_argument(
        "--thin-cooperation",
        type=int,
        default=1,
        metavar="N",
        help="check one in N of the kernels with groups or reductions, which are slow to compile",
    )
    parser.add_argument(
        "--thin-amd",
        type=int,
        default=1,
        metavar="N",
        help="give amd-mock one in N of the programs",
    )
    return parser.parse_args()


def check_all(options: argparse.Namespace, runner: Runner) -> Outcome:
    end = options.seed + (sys.maxsize if options.count is None else options.count)
    deadline = time.monotonic() + (60 * options.minutes if options.count is None else float("inf"))
    batches = itertools.count(options.seed // BATCH)
    total, lock = Outcome(), threading.Lock()

    def work() -> None:
        while time.monotonic() < deadline and (options.keep_going or not total.failures):
            with lock:
                batch = next(batches)
                is_missing = options.require_transformations and missing_transformations(total)
            last = end + (end - options.seed if is_missing and batch * BATCH >= end else 0)
            seeds = range(max(batch * BATCH, options.seed), min((batch + 1) * BATCH, last))
            if not seeds:
                return
            setups = [
                setup_for(device, batch)
                for device in options.device
                if device != "amd-mock" or batch % options.thin_amd == 0
            ]
            kernels = [
                kernel
                for kernel in map(random_kernel, seeds)
                if not kernel.cooperates or kernel.seed % options.thin_cooperation == 0
            ]
            outcome = runner.check(kernels, setups) if kernels and setups else Outcome()
            with lock:
                before = total.checked.total()
                total.add(outcome)
                if before // PROGRESS_STEP < total.checked.total() // PROGRESS_STEP:
                    print(f"{total.checked.total()} kernels so far", flush=True)
                for failure in outcome.failures:
                    print(describe(failure), flush=True)

    with ThreadPoolExecutor(options.jobs) as pool:
        for worker in [pool.submit(work) for _ in range(options.jobs)]:
            worker.result()
    return total


def describe(failure: Failure) -> str:
    return f"seed {failure.kernel.seed} on {failure.setup}: {failure.message}"


def report(outcome: Outcome) -> None:
    for device, count in outcome.checked.items():
        failed = sum(failure.setup.device == device for failure in outcome.failures)
        print(f"{device}: {count} kernels, of which {failed} failed. Variants in which")
        for (where, remark), times in sorted(outcome.transformations.items()):
            if where == device:
                print(f"{times:8}  {remark}")


def missing_transformations(outcome: Outcome) -> list[str]:
    return [
        f"{device}: {wanted}"
        for device in outcome.checked
        if device != "amd-mock"
        for wanted in ON_ANY_DEVICE + (ON_A_CPU if device == "cpu" else ON_A_GPU)
        if not any(
            where == device and wanted in remark for where, remark in outcome.transformations
        )
    ]


def main() -> int:
    options = parse_arguments()
    print(f"Kernels from seed {options.seed} on", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(options.build.resolve(), Path(folder))
        outcome = check_all(options, runner)
        report(outcome)
        if outcome.failures and not options.keep_going:
            smallest = shrink(outcome.failures[0], runner)
            path = options.build / f"seed{smallest.kernel.seed}.cpp"
            path.write_text(f"// {describe(smallest)}\n{program([smallest.kernel])}")
            print(f"\n{path}:\n{path.read_text()}")
    missing = missing_transformations(outcome) if options.require_transformations else []
    for name in missing:
        print(f"never fired on {name}")
    return int(bool(outcome.failures or missing))


if __name__ == "__main__":
    sys.exit(main())
