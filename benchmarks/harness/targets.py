"""What each row must reach."""

from dataclasses import dataclass

from .programs import Device, Peer


@dataclass(frozen=True)
class Target:
    """Each row that matches `rows` takes at most `limit` times as long as its yardstick."""

    #: A pattern, as for file names.
    rows: str
    limit: float
    peer: Peer
    #: The fastest of the peer's rows that match this pattern. "{}" is the row's own name.
    yardstick: str = "{}"


@dataclass(frozen=True)
class MeanTarget:
    """The geometric mean of the speed-ups over the peer is at least `least`."""

    label: str
    rows: tuple[str, ...]
    peer: Peer
    least: float


def beside_tuned(limit: float, *names: str) -> tuple[Target, ...]:
    """For pairs of rows that are called NAME.plain and NAME.tuned."""
    return tuple(Target(f"{name}.plain", limit, Peer.CLIFFLESS, f"{name}.tuned") for name in names)


# A row's limit beside DPC++ where no other is given.
DPCPP_LIMIT = 1.05

# The layouts of cliffs/vectors.cpp other than "separate".
INTERLEAVED = ("packed", "struct", "table")
LOOPS = ("barrier.*", "loop.*")


def beside_copy(limit: float, *kinds: str) -> tuple[Target, ...]:
    return tuple(Target(f"{kind}.*", limit, Peer.CLIFFLESS, f"{kind}.copy") for kind in kinds)


TRANSPOSES = ("transpose", "transpose_odd", "transpose_u8")
POWERS = "literal captured pown promoted half negative_half potential"
ATOMICS = (
    "sum guarded_maximum row_sums histogram_256 histogram_4096 histogram_floats span_256 span_4096 "
    "span_floats"
)
SMALL_TYPES = "uchar4 uchar16 marray3 marray16 rgb uint8 uint16 as scan_ladder sum_ladder"

RUNTIME_TARGETS = (
    *beside_tuned(1.1, "scratch"),
    *beside_tuned(1.3, "object", "independent", "new_queue", "new_buffers"),
    *beside_tuned(1.3, "face.to_buffer", "face.to_host", "face.fill"),
    *beside_tuned(1.3, "fill.12_bytes", "fill.double"),
    *beside_tuned(1.2, "layer", "solver", "steps"),
)

SPELLING_TARGETS = (
    *beside_tuned(1.3, *(f"powers.{name}" for name in POWERS.split())),
    *beside_tuned(1.3, *(f"atomics.{name}" for name in ATOMICS.split())),
    *beside_tuned(1.3, *(f"small_types.{name}" for name in SMALL_TYPES.split())),
    *beside_tuned(1.3, "hierarchy.reverse", "hierarchy.center"),
)

#: The most that a row may take, in ms.
TIME_LIMITS: dict[Device, dict[str, float]] = {Device.CPU: {}, Device.GPU: {"start.first": 300}}

TARGETS: dict[Device, tuple[Target, ...]] = {
    Device.CPU: (
        Target("copy.u*", 1.15, Peer.BY_HAND, "copy.by_hand"),
        Target("slope.clamped", 1.15, Peer.BY_HAND, "slope.by_hand"),
        Target("slope.clamped", 1.1, Peer.CLIFFLESS, "slope.padded"),
        Target("slope.padded", 1, Peer.DPCPP),
        Target("slope.padded", 1, Peer.BY_HAND, "slope.ispc_padded"),
        Target("fdtd.device", 1, Peer.DPCPP),
        Target("vectors.separate.x", 1, Peer.DPCPP),
        *(
            Target(f"vectors.{layout}.x", 1.15, Peer.CLIFFLESS, "vectors.separate.x")
            for layout in INTERLEAVED
        ),
        Target("vectors.*.xyz", 1.1, Peer.DPCPP, "vectors.*.xyz"),
        Target("cells.arrays", 1 / 8, Peer.DPCPP),
        Target("cells.structs_*", 1.2, Peer.CLIFFLESS, "cells.arrays"),
        Target("particles.structs_*", 1.25, Peer.CLIFFLESS, "particles.arrays"),
        Target("launch.*", 1 / 5, Peer.DPCPP),
        Target("stream.triad", 1.1, Peer.BY_HAND),
        Target("stream.dot", 1, Peer.CLIFFLESS, "stream.triad"),
        *(Target(rows, 1, Peer.DPCPP) for rows in LOOPS),
        Target("kernels.*", 1.1, Peer.ISPC),
        *RUNTIME_TARGETS,
        *beside_copy(2, *TRANSPOSES),
        *beside_copy(1.3, "runs"),
        *beside_tuned(1.05, "transfer"),
        *beside_tuned(3, "1000_host_tasks"),
        Target("start.first", 1 / 4, Peer.DPCPP),
        *SPELLING_TARGETS,
    ),
    Device.GPU: (
        Target("copy.u*", 1.05, Peer.CUDA, "copy.by_hand"),
        Target("slope.clamped", 1.2, Peer.CUDA, "slope.by_hand"),
        Target("fdtd.device", 1.05, Peer.CUDA, "{}.cuda"),
        Target("fdtd.shared", 1.03, Peer.CLIFFLESS, "fdtd.device"),
        Target("fdtd.shared_probe", 1.25, Peer.CLIFFLESS, "fdtd.device"),
        Target("vectors.separate.x", 1.1, Peer.CUDA, "vectors.x.by_hand"),
        *(
            Target(f"vectors.{layout}.x", 1.15, Peer.CUDA, "vectors.x.by_hand")
            for layout in INTERLEAVED
        ),
        Target("vectors.*.xyz", 1.05, Peer.CUDA, "vectors.*.xyz.cuda"),
        Target("cells.arrays", 1.3, Peer.CUDA, "cells.by_hand"),
        Target("cells.structs_*", 1.2, Peer.CLIFFLESS, "cells.arrays"),
        Target("particles.structs_*", 1.25, Peer.CLIFFLESS, "particles.arrays"),
        *beside_copy(1.15, *TRANSPOSES),
        *beside_copy(1.3, "runs"),
        Target("launch.*", 1.2, Peer.CUDA, "{}.cuda"),
        *(Target(rows, 1.02, Peer.CUDA, "{}.cuda") for rows in ("stream.*", *LOOPS)),
        *RUNTIME_TARGETS,
        *beside_tuned(1.5, "transfer"),
        *beside_tuned(1.2, "1000_host_tasks"),
        *SPELLING_TARGETS,
    ),
}

CLIFF_ROWS = ("copy.*", "slope.*", "fdtd.*", "vectors.*", "cells.*", "launch.*", "stream.*", *LOOPS)

MEAN_TARGETS = (
    MeanTarget("cliffs", CLIFF_ROWS, Peer.DPCPP, 2),
    MeanTarget("matmul, nbody, mandelbrot", LOOPS, Peer.DPCPP, 1.3),
    MeanTarget("kernels", ("kernels.*",), Peer.ISPC, 1),
)
