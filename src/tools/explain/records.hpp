// What the processes of one run have recorded.
#pragma once

#include "compiler/interface/survey.hpp"
#include "record/activity.hpp"

#include <filesystem>

namespace cliffless::explain {

using record::Activity;

struct Cost {
  std::uint64_t count = 0;
  std::uint64_t amount = 0; ///< Work-items or bytes.
  double seconds = 0;
  std::uint64_t timed = 0;      ///< If it is less than `count`, the seconds are an estimate.
  std::uint64_t unfinished = 0; ///< Of those that were to be timed.
  std::uint64_t repeats = 0;    ///< After how many launches it moved the same data again.

  Cost& operator+=(const Cost& other);
  friend Cost operator+(Cost left, const Cost& right) { return left += right; }
};

class Costs {
public:
  Cost& operator[](Activity activity) { return all_[static_cast<std::size_t>(activity)]; }
  const Cost& operator[](Activity activity) const {
    return all_[static_cast<std::size_t>(activity)];
  }
  Costs& operator+=(const Costs& other);

private:
  std::array<Cost, record::activity_count> all_;
};

struct DeviceRecord {
  std::string name;
  bool is_gpu = false;
  std::uint32_t compute_units = 0;
  std::uint64_t cache_bytes = 0;

  bool operator==(const DeviceRecord&) const = default;
};

/// The host accessors of one line that had their data copied.
struct HostAccessorRecord {
  std::string place;
  bool writes = false;
  std::uint64_t count = 0, bytes = 0;
};

struct VariantRecord {
  std::array<std::uint64_t, 2> hash{};
  bool is_on_columns = false;
  std::string title, place, encoded_inputs;
  std::vector<std::filesystem::path> sources;
  std::uint32_t registers = 0, stack_bytes = 0;
  DeviceRecord device;
  SampleLaunch sample;
  Costs costs;
  std::uint64_t awaited = 0;
  std::vector<HostAccessorRecord> host_accessors;
  std::string unfused;
  /// The mean of its largest launches, without the slowest if there are others.
  double items_each = 0, seconds_each = 0;
  bool was_launched_last = false;
};

struct SpanRecord {
  double start = 0, end = 0; ///< In seconds since the run began.
  std::uint64_t amount = 0;
  std::uint32_t process = 0, track = 0;
  Activity activity = Activity::kernel;
  bool is_on_host = false;
  std::optional<std::size_t> variant;
};

struct Records {
  std::size_t processes = 0;
  std::vector<VariantRecord> variants;
  Costs costs;                   ///< Of all, with what came before any kernel.
  std::vector<SpanRecord> spans; ///< By their starts.
  std::uint64_t dropped_spans = 0;
  std::vector<std::string> remarks;
};

/// A program may have overwritten its record, so nothing in one is trusted. `start` is when the run
/// began, in nanoseconds of std::chrono::steady_clock.
Records read_records(const std::filesystem::path& folder, std::uint64_t start);

} // namespace cliffless::explain
