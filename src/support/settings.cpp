#include "support/settings.hpp"

#include "support/error.hpp"

#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <initializer_list>

namespace cliffless {
namespace {

namespace fs = std::filesystem;

constexpr unsigned max_threads = 1024;

struct Variable {
  Variable(const Settings::Environment& environment, const char* name)
      : name(name), value(environment(name)) {}

  [[noreturn]] void reject(const std::string& expected) const {
    throw Error(Error::Kind::invalid, name + " is \"" + value + "\", but must be " + expected);
  }

  std::string name, value;
};

/// `names` are in the order of the enumerators.
template <typename Enum>
std::optional<Enum> choice(const Variable& variable, std::initializer_list<const char*> names) {
  if (variable.value.empty()) return std::nullopt;
  std::string expected;
  std::size_t index = 0;
  for (const char* name : names) {
    if (variable.value == name) return static_cast<Enum>(index);
    if (index > 0) expected += index + 1 == names.size() ? " or " : ", ";
    expected += name;
    ++index;
  }
  variable.reject(expected);
}

std::optional<unsigned> thread_count(const Variable& variable) {
  if (variable.value.empty()) return std::nullopt;
  const char* end = variable.value.data() + variable.value.size();
  unsigned count = 0;
  if (std::from_chars(variable.value.data(), end, count).ptr != end || count < 1 ||
      count > max_threads)
    variable.reject("a number from 1 to " + std::to_string(max_threads));
  return count;
}

/// The program may change its working folder later.
std::string absolute_path(const std::string& path) {
  std::error_code error;
  return path.empty() ? path : fs::absolute(path, error).string();
}

std::string cache_folder(const Settings::Environment& environment) {
  const std::string chosen = environment("CLIFFLESS_CACHE");
  if (chosen == "off") return {};
  if (!chosen.empty()) return absolute_path(chosen);
  if (const auto base = environment("XDG_CACHE_HOME"); base.starts_with('/'))
    return base + "/cliffless";
  if (const auto home = environment("HOME"); home.starts_with('/'))
    return home + "/.cache/cliffless";
  return {};
}

std::string math_library(const Variable& variable, const std::string& file) {
  if (variable.value.empty()) return {};
  std::error_code error;
  fs::path path = variable.value;
  if (fs::is_directory(path, error)) path /= file;
  if (!fs::is_regular_file(path, error))
    variable.reject("the file " + file + " or the folder that holds it");
  return absolute_path(path.string());
}

} // namespace

Settings Settings::read(const Environment& environment) {
  const auto variable = [&](const char* name) { return Variable(environment, name); };
  const auto flag = [&](const char* name) { return choice<bool>(variable(name), {"0", "1"}); };
  const auto device =
      choice<DeviceKind>(variable("CLIFFLESS_DEVICE"), {"cpu", "gpu", "cuda", "hip", "opencl"});
  const bool is_checked = !environment(check_log_variable).empty();
  const bool debug = flag("CLIFFLESS_DEBUG").value_or(false) && !is_checked;
  return {
      .device = debug ? device.value_or(DeviceKind::cpu) : device,
      .threads = thread_count(variable("CLIFFLESS_THREADS")),
      .simd_limit = choice<SimdLevel>(variable("CLIFFLESS_SIMD"), {"sse2", "avx2", "avx512"})
                        .value_or(SimdLevel::avx512),
      .shared_memory = choice<SharedPlacement>(variable("CLIFFLESS_SHARED"), {"auto", "host"})
                           .value_or(SharedPlacement::automatic),
      .layout = choice<LayoutPolicy>(variable("CLIFFLESS_LAYOUT"), {"auto", "eager"})
                    .value_or(LayoutPolicy::automatic),
      .passes = choice<PassPolicy>(variable("CLIFFLESS_PASSES"), {"auto", "eager"})
                    .value_or(PassPolicy::automatic),
      .tuning = choice<TuningPolicy>(variable("CLIFFLESS_TUNE"),
                                     {"auto", "off", "fewer-lanes", "more-lanes"})
                    .value_or(TuningPolicy::automatic),
      .debug = debug,
      // perf sets that variable for the programs that it starts.
      .perf_map = flag("CLIFFLESS_PERF_MAP").value_or(!environment("PERF_BUILDID_DIR").empty()),
      .disabled_passes = environment("CLIFFLESS_DISABLE") + (debug || is_checked ? ",all" : ""),
      .cache_folder = cliffless::cache_folder(environment),
      .dump_folder = absolute_path(environment("CLIFFLESS_DUMP")),
      .libdevice = math_library(variable("CLIFFLESS_LIBDEVICE"), "libdevice.10.bc"),
      .ocml = math_library(variable("CLIFFLESS_OCML"), "ocml.bc"),
  };
}

std::string environment_variable(const char* name) {
  const char* value = secure_getenv(name);
  return value ? value : "";
}

const Settings& settings() {
  // Never destroyed, as the destructors of a program's globals may still launch kernels.
  static const auto* const instance = new Settings(Settings::read(environment_variable));
  return *instance;
}

} // namespace cliffless
