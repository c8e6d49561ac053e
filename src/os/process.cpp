#include "os/process.hpp"

#include "support/arithmetic.hpp"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

namespace cliffless::os {
namespace {

/// Zero if the file lacks the key.
std::uint64_t value_after(const std::string& path, std::string_view key,
                          std::ios_base& (*base)(std::ios_base&) = std::dec) {
  std::ifstream file(path);
  std::uint64_t value = 0;
  for (std::string word; file >> word;)
    if (word == key) file >> base >> value;
  return value;
}

std::uint64_t soft_limit(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

/// "max" and -1 stand for no quota.
std::optional<unsigned> quota_of_group(const std::string& folder) {
  std::int64_t quota = 0, period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return divide_up(quota, period);
}

/// The first number in the file of version 2, or else in that of version 1.
std::optional<std::uint64_t> memory_figure(const std::string& folder, const char* unified,
                                           const char* legacy) {
  for (const char* file : {unified, legacy})
    if (std::uint64_t value = 0; std::ifstream(folder + "/memory." + file) >> value) return value;
  return std::nullopt;
}

std::optional<std::uint64_t> memory_limit_of_group(const std::string& folder) {
  return memory_figure(folder, "max", "limit_in_bytes");
}

/// Inactive pages of the file cache count as used, but are reclaimed on demand.
std::optional<std::uint64_t> memory_left_in_group(const std::string& folder) {
  const std::optional<std::uint64_t> limit = memory_limit_of_group(folder);
  if (!limit) return std::nullopt;
  std::uint64_t usage = memory_figure(folder, "current", "usage_in_bytes").value_or(0);
  usage -= std::min(usage, value_after(folder + "/memory.stat", "inactive_file"));
  return *limit - std::min(*limit, usage);
}

template <typename Limit>
std::optional<Limit> tightest_limit(const ControlGroups& groups, const std::string& controller,
                                    std::optional<Limit> (*limit_of)(const std::string&)) {
  std::optional<Limit> tightest;
  std::ifstream file(groups.membership);
  // "0::/path" in version 2, and "4:cpu,cpuacct:/path" in version 1.
  for (std::string number, controllers, path; std::getline(file, number, ':') &&
                                              std::getline(file, controllers, ':') &&
                                              std::getline(file, path);) {
    const bool is_unified = controllers.empty();
    if (!is_unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
      continue;
    const std::string hierarchy = is_unified ? groups.root : groups.root + "/" + controller;
    for (;; path.erase(path.rfind('/'))) {
      if (const auto limit = limit_of(hierarchy + path))
        tightest = std::min(*limit, tightest.value_or(*limit));
      if (path.find('/') == std::string::npos) break;
    }
  }
  return tightest;
}

} // namespace

int process_id() { return getpid(); }

unsigned user_id() { return geteuid(); }

bool is_debugger_attached() { return value_after("/proc/self/status", "TracerPid:") != 0; }

bool any_thread_blocks_faults() {
  // Only the C library can block its signal for setuid, as it does for a moment to start a thread.
  // The mask that counts is the next one.
  constexpr std::uint64_t fault = std::uint64_t{1} << (SIGSEGV - 1);
  constexpr std::uint64_t internal = std::uint64_t{1} << __SIGRTMIN;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  std::error_code error;
  for (std::filesystem::directory_iterator thread("/proc/self/task", error), end; thread != end;
       thread.increment(error)) {
    const auto mask = [&] { return value_after(thread->path() / "status", "SigBlk:", std::hex); };
    std::uint64_t blocked = mask();
    for (; (blocked & internal) != 0 && std::chrono::steady_clock::now() < deadline;
         blocked = mask())
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    if ((blocked & (fault | internal)) == fault) return true;
  }
  return false;
}

std::uint64_t address_space_limit() { return soft_limit(RLIMIT_AS); }

std::uint64_t file_size_limit() { return soft_limit(RLIMIT_FSIZE); }

MachineMemory machine_memory() {
  struct sysinfo system{};
  sysinfo(&system);
  static const std::uint64_t limit = ControlGroups().memory_limit().value_or(UINT64_MAX);
  return {std::min<std::uint64_t>(system.totalram * system.mem_unit, limit),
          system.totalswap * system.mem_unit};
}

std::uint64_t available_memory() {
  const std::uint64_t of_machine = value_after("/proc/meminfo", "MemAvailable:") * kibibyte;
  return std::min(of_machine, ControlGroups().memory_left().value_or(of_machine));
}

std::optional<unsigned> ControlGroups::quota_in_cores() const {
  return tightest_limit(*this, "cpu", quota_of_group);
}

std::optional<std::uint64_t> ControlGroups::memory_limit() const {
  return tightest_limit(*this, "memory", memory_limit_of_group);
}

std::optional<std::uint64_t> ControlGroups::memory_left() const {
  return tightest_limit(*this, "memory", memory_left_in_group);
}

} // namespace cliffless::os
