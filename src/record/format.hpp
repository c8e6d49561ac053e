// The file in which a process leaves its record for `cliffless explain`.
//
// The process maps the file and counts in place, so the record survives any end. The file starts
// with a Header. All else is appended, never moves, and is named by its offset. Only a new variant,
// remark or line of a host accessor makes it grow. A forked child shares its parent's file.
#pragma once

#include "record/activity.hpp"

#include <cliffless/kernel_image.hpp>

#include <array>
#include <atomic>

namespace cliffless::record {

/// Names the folder for the files. Without it nothing is recorded.
inline constexpr const char* folder_variable = "CLIFFLESS_EXPLAIN_FOLDER";
/// If it is set, every command is timed, whatever that costs.
inline constexpr const char* time_all_variable = "CLIFFLESS_EXPLAIN_TIME_ALL";

using Counter = std::atomic<std::uint64_t>;
/// Zero is nothing.
using Offset = std::uint32_t;

struct Extent {
  Offset offset = 0;
  std::uint32_t bytes = 0;
};

/// Commands of about one size. If they are so short that timing would slow them, only some are
/// timed.
struct Bin {
  Counter count, amount; ///< The amount is in work-items or in bytes.
  Counter sampled;       ///< How many were to be timed.
  Counter timed, nanoseconds;
  Counter longest; ///< It is often the first, which pays for page faults.
};

inline constexpr std::size_t size_classes = 14;

struct ActivityStats {
  std::array<Bin, size_classes> bins;
  /// After how many launches it came back to an address that it had moved before.
  Counter repeats;
  Counter launches_at_last_visit;
  std::array<Counter, 32> addresses;
};

/// A variant's launches, and all else that happened while it was the latest to be submitted.
struct VariantStats {
  std::array<ActivityStats, activity_count> activities;
  Counter awaited; ///< Launches after which the host waited before it launched again.
};

/// An allocation that a launch points into.
struct Array {
  std::uint64_t start = 0, bytes = 0;
  bool is_shared = false;
  bool is_remote = false; ///< It is in the host's memory, and the device has memory of its own.
};

/// A line whose host accessors had their data copied to the host.
struct HostAccessor {
  Offset next;
  Extent place; ///< "file:line"
  bool writes;
  Counter count, bytes;
};

enum class Role : std::uint8_t { as_written, on_columns, internal };

struct Variant {
  Offset next;
  Role role;
  std::array<std::uint64_t, 2> hash; ///< Of the kernel as it was written.
  Extent title, place, sources;      ///< As in KernelImage.
  Extent encoded_inputs;             ///< What the optimizer needs to compile it again.
  std::uint32_t registers, stack_bytes;

  Extent device_name;
  bool is_gpu;
  std::uint32_t compute_units;
  std::uint64_t cache_bytes;

  // One of its largest launches.
  std::atomic<bool> is_being_sampled;
  Counter sampled_items;
  Geometry geometry;
  Extent closure, arrays;

  std::atomic<bool> has_unfused;
  Extent unfused; ///< Why it is not fused with the kernel before it.

  VariantStats stats;
  std::atomic<Offset> host_accessors; ///< Made while it was the latest to be submitted.
};

struct Remark {
  Offset next;
  Extent text;
};

struct Span {
  std::uint64_t start, end; ///< As in Timing.
  std::uint64_t amount;
  std::uint32_t process;
  std::uint32_t track; ///< Tells the streams, or the threads, of a process apart.
  Offset variant;
  Activity activity;
  bool is_on_host;
};

/// The first half keeps the earliest spans, and the second half the latest.
using Timeline = std::array<Span, 32768>;

struct Header {
  /// It changes with the layout of the file.
  static constexpr std::uint64_t expected_magic = 0xc11ff1e5'00000000 + sizeof(Variant);

  Counter magic;
  Counter used_bytes;
  std::atomic<bool> is_incomplete; ///< There was no room for something.
  std::atomic<Offset> variants, remarks, timeline, latest_launched;
  Counter span_count;
  VariantStats before_any_kernel;
};

} // namespace cliffless::record
