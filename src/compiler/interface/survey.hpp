// What a variant of a kernel does in one launch, and what still holds it back. It is worked out
// after the program has ended, by compiling the variant again. Nothing here needs LLVM's headers.
#pragma once

#include "compiler/interface/compile.hpp"

#include <map>

namespace cliffless {

/// A launch that the variant ran.
struct SampleLaunch {
  /// An allocation. It has no bytes if it is unknown.
  struct Array {
    std::uint64_t start = 0, bytes = 0;
    bool is_shared = false;
    bool is_remote = false; ///< The device reaches it over a bus.
  };

  Geometry geometry;
  std::string closure;
  std::vector<Array> arrays; ///< For each pointer of the signature.
};

/// Both are "file:line" in the user's code.
struct SourceLine {
  std::string line;
  std::string called_from; ///< In the kernel itself, if `line` is in a function that it calls.
};

/// A way in which a kernel wastes its device. The numbers are those of the costliest line.
struct Obstacle {
  enum class Kind : std::uint8_t {
    unused_fields, ///< Of each `stride` bytes, it uses `bytes`.
    transposed,    ///< Lanes are `stride` apart, and along another index all would be neighbours.
    crossed,       ///< The same, but other accesses need the index that it has.
    own_rows,      ///< Each work-item goes through a row or a record of `stride` bytes.
    strided,       ///< Lanes are `stride` apart.
    gather,        ///< Lanes lie anywhere in `bytes`, which is zero if unknown.
    clamp,         ///< A clamp, a wrap or a division hides that lanes are neighbours.
    wrapping,      ///< Index arithmetic that may overflow hides it.
    scalar,        ///< No SIMD, for `reason`.
    scalar_math,
    narrow, ///< Each thread moves only `bytes` at once, for `reason`.
    doubles,
    contention, ///< `count` atomic updates meet in `bytes`.
    spills,     ///< `count` in 100 instructions save or restore a register.
    pinned_shared,
    host_memory, ///< As the last, it moves `bytes` over the bus.
  };

  Kind kind;
  std::vector<SourceLine> lines{}; ///< The costliest first. Empty if it is the whole kernel.
  bool writes = false;
  std::uint64_t stride = 0, bytes = 0, count = 0;
  std::string reason{};
};

/// The kind of instruction that probably takes the most time.
struct Hotspot {
  enum class Kind : std::uint8_t {
    latency, ///< Arithmetic on floats, which is only slow if each step waits for the last.
    untiled, ///< The variant would be tiled if it ran for longer.
    math,
    divisions,
    atomics,
    cooperation,
    accesses,
    branches,
    doubles,
    integers,
    indices,
  };

  Kind kind = Kind::latency;
  double share = 1;
  SourceLine line{};
};

/// All figures are estimates, for the sample launch.
struct Survey {
  /// What it must read and write if each byte moves once. Unknown if it follows pointers, or reads
  /// memory of unknown size, for as long as its data says.
  std::optional<double> needed_bytes;
  double touched_bytes = 0; ///< The size of the cache that would hold all that it uses.
  /// Arithmetic on data, as opposed to indices. Unknown if data decides how long a loop runs.
  std::optional<double> operations;
  std::uint64_t private_bytes = 0;           ///< Of a thread's arrays.
  std::map<std::string, double> line_shares; ///< Of the instructions that run, by "file:line".
  std::vector<std::string> disabled_passes;
  std::vector<Remark> remarks;
  std::vector<Obstacle> obstacles;
  Hotspot hotspot;
  std::string ir, assembly; ///< Of the finished code.
};

enum class SurveyDepth : std::uint8_t {
  brief,    ///< Stops before any code is generated, and so sees no spills.
  complete, ///< Takes as long as a compilation.
};

Survey survey(const PreparedKernel& kernel, const Facts& facts, const TargetDescription& target,
              PassSet disabled, const SampleLaunch& launch, SurveyDepth depth);

} // namespace cliffless
