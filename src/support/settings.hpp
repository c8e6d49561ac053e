// The CLIFFLESS_* environment variables. The user's guide describes them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace cliffless {

/// Names the file in which `cliffless check` collects events. Kernels are checked if it is set.
inline constexpr const char* check_log_variable = "CLIFFLESS_CHECK_LOG";

/// `gpu` stands for those of every back end.
enum class DeviceKind : std::uint8_t { cpu, gpu, cuda, hip, opencl };
enum class SimdLevel : std::uint8_t { sse2, avx2, avx512 };
enum class SharedPlacement : std::uint8_t { automatic, host };
enum class LayoutPolicy : std::uint8_t { automatic, eager };
enum class PassPolicy : std::uint8_t { automatic, eager };
enum class TuningPolicy : std::uint8_t { automatic, off, fewer_lanes, more_lanes };

struct Settings {
  /// Gives a variable's value, which is empty if it is not set.
  using Environment = std::function<std::string(const char* name)>;

  /// A bad value is an Error that names the variable and what it accepts.
  static Settings read(const Environment& environment);

  std::optional<DeviceKind> device;
  std::optional<unsigned> threads;
  SimdLevel simd_limit = SimdLevel::avx512;
  SharedPlacement shared_memory = SharedPlacement::automatic;
  LayoutPolicy layout = LayoutPolicy::automatic;
  PassPolicy passes = PassPolicy::automatic;
  TuningPolicy tuning = TuningPolicy::automatic;
  bool debug = false;          ///< CPU kernels are compiled for a debugger.
  bool perf_map = false;       ///< perf is told the names of CPU kernels.
  std::string disabled_passes; ///< For PassSet::parse.
  std::string cache_folder;    ///< Empty: no disk cache.
  std::string dump_folder;     ///< Empty: no dumps.
  std::string libdevice, ocml; ///< Files. Empty: search for it.
};

/// A variable of this process. Empty if it is not set, or if the program runs set-user-id.
std::string environment_variable(const char* name);

/// The settings of this process, read on the first call.
const Settings& settings();

} // namespace cliffless
