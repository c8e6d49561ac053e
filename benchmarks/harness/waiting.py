"""What a user waits for besides kernels, on the CPU: compilation, first launches, and memory."""

import statistics
import tempfile
import time
from pathlib import Path

from .programs import CLIFFS, FOOTPRINT, Device, Peer, Tree, dpcpp_prefix, execute
from .report import Table, Timing, number, parse, verdict

COPY = CLIFFS[0]

SPEED_UP = 3
WARM_LAUNCH_MS = 5
MEMORY_MB = 100
MEMORY_GROWTH_MB = 1


def _compile_seconds(tree: Tree, peer: Peer, output: Path) -> float:
    start = time.perf_counter()
    execute(tree.sycl_command(peer, COPY, output))
    return time.perf_counter() - start


def _first_kernel(tree: Tree, peer: Peer, folder: Path) -> Timing:
    environment = tree.environment(peer, Device.CPU) | {"CLIFFLESS_CACHE": str(folder / "cache")}
    return parse(execute([folder / peer], environment))["copy.u32"]


def _measure(tree: Tree, peer: Peer) -> tuple[float, float, float]:
    """Seconds to compile; ms for a cold first launch; ms that a warm one adds to a later one."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds = _compile_seconds(tree, peer, folder / peer)
        cold = _first_kernel(tree, peer, folder)
        warm = _first_kernel(tree, peer, folder)
        return seconds, cold.first, warm.first - warm.median


def measure_waiting(tree: Tree, rounds: int) -> Table:
    peers = [Peer.CLIFFLESS] + ([Peer.DPCPP] if dpcpp_prefix() else [])
    samples = [{peer: _measure(tree, peer) for peer in peers} for _ in range(rounds)]

    def median(peer: Peer, index: int) -> float:
        return statistics.median(sample[peer][index] for sample in samples)

    def compared(label: str, index: int) -> list[str]:
        ours, target = median(Peer.CLIFFLESS, index), f"{SPEED_UP}x faster"
        if Peer.DPCPP not in peers:
            return [label, number(ours), "", target, ""]
        theirs = median(Peer.DPCPP, index)
        return [label, number(ours), number(theirs), target, verdict(ours * SPEED_UP <= theirs)]

    def bounded(label: str, value: float, limit: float) -> list[str]:
        return [label, number(value), "", f"under {limit}", verdict(value < limit)]

    environment = tree.environment(Peer.CLIFFLESS, Device.CPU)
    output = execute([tree.binary(Peer.CLIFFLESS, FOOTPRINT.name)], environment)
    early, late = (float(line.split()[1]) for line in output.splitlines())

    lines = [
        compared("compiling copy.cpp at -O2 (s)", 0),
        compared("first launch of copy.u32, cold cache (ms)", 1),
        bounded("warm cache, over a later launch (ms)", median(Peer.CLIFFLESS, 2), WARM_LAUNCH_MS),
        bounded("memory with one small kernel (MB)", late, MEMORY_MB),
        bounded("its growth over a million launches (MB)", late - early, MEMORY_GROWTH_MB),
    ]
    return Table("Waiting", ["<what", "Cliffless", "DPC++", "<target", "<"], lines)
