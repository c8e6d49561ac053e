#include "devices/cpu/host.hpp"

#include "support/arithmetic.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <algorithm>
#include <fstream>

#include <sched.h>
#include <unistd.h>

namespace cliffless::cpu {
namespace {

using Features = llvm::StringMap<bool>;

SimdLevel simd_level(const Features& features) {
  const auto has = [&](const char* name) { return features.lookup(name); };
  if (has("avx512f") && has("avx512bw") && has("avx512dq") && has("avx512vl"))
    return SimdLevel::avx512;
  return has("avx2") ? SimdLevel::avx2 : SimdLevel::sse2;
}

/// Sorted, as it is part of the cache's key. That also lets each "-" overrule every "+".
std::string feature_string(const Features& features) {
  std::vector<std::string> names;
  for (const auto& feature : features)
    names.push_back((feature.getValue() ? "+" : "-") + feature.getKey().str());
  std::ranges::sort(names);
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ",") + name;
  return text;
}

std::uint64_t last_level_cache_bytes() {
  for (const char* index : {"index3", "index2"}) {
    std::ifstream file(std::string("/sys/devices/system/cpu/cpu0/cache/") + index + "/size");
    if (std::uint64_t size = 0; file >> size && size > 0) return size * kibibyte;
  }
  return 8 * mebibyte;
}

/// The fields of the first processor in /proc/cpuinfo.
llvm::StringMap<std::string> processor_description() {
  llvm::StringMap<std::string> fields;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const auto [key, value] = llvm::StringRef(line).split(':');
    fields[key.trim()] = value.trim().str();
  }
  return fields;
}

/// Reads either version of control groups. "max" and -1 stand for no quota.
std::optional<unsigned> quota_of_group(const std::string& folder) {
  std::int64_t quota = 0, period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return divide_up(quota, period);
}

/// Zero if the file lacks the key.
std::uint64_t value_after(const std::string& path, std::string_view key) {
  std::ifstream file(path);
  std::uint64_t value = 0;
  for (std::string word; file >> word;)
    if (word == key) file >> value;
  return value;
}

/// Files that nobody has read lately count as used, but are given up on demand.
std::optional<std::uint64_t> memory_left_in_group(const std::string& folder) {
  for (const auto& [limit_file, usage_file] :
       {std::pair{"max", "current"}, {"limit_in_bytes", "usage_in_bytes"}}) {
    std::uint64_t limit = 0, usage = 0;
    if (!(std::ifstream(folder + "/memory." + limit_file) >> limit)) continue;
    std::ifstream(folder + "/memory." + usage_file) >> usage;
    usage -= std::min(usage, value_after(folder + "/memory.stat", "inactive_file"));
    return limit - std::min(limit, usage);
  }
  return std::nullopt;
}

/// The least limit of a process's control groups and of their ancestors.
template <typename Limit>
std::optional<Limit> tightest_limit(const std::string& membership, const std::string& root,
                                    const std::string& controller,
                                    std::optional<Limit> (*limit_of)(const std::string&)) {
  std::optional<Limit> tightest;
  const std::string own_hierarchy = root + "/" + controller;
  std::ifstream file(membership);
  for (std::string line; std::getline(file, line);) {
    // "0::/path" in version 2, and "4:cpu,cpuacct:/path" in version 1.
    auto [controllers, path] = llvm::StringRef(line).split(':').second.split(':');
    if (!controllers.empty() && !llvm::is_contained(llvm::split(controllers, ','), controller))
      continue;
    for (;; path = path.rsplit('/').first) {
      if (const auto limit = limit_of((controllers.empty() ? root : own_hierarchy) + path.str()))
        tightest = std::min(*limit, tightest.value_or(*limit));
      if (!path.contains('/')) break;
    }
  }
  return tightest;
}

} // namespace

TargetDescription host_target(SimdLevel limit) {
  Features features = llvm::sys::getHostCPUFeatures();
  // Intel's cores with AVX-512 gather quickly, and so do AMD's from Zen 4 on, its first with it.
  const bool gathers_quickly = simd_level(features) == SimdLevel::avx512;
  if (limit < SimdLevel::avx512) llvm::X86::updateImpliedFeatures("avx512f", false, features);
  if (limit < SimdLevel::avx2) llvm::X86::updateImpliedFeatures("sse3", false, features);
  const SimdLevel level = simd_level(features);

  TargetDescription target;
  target.model = TargetDescription::Model::simd;
  target.triple = "x86_64-unknown-linux-gnu";
  target.cpu = llvm::sys::getHostCPUName().str();
  if (llvm::X86::parseArchX86(target.cpu, /*Only64Bit=*/true) == llvm::X86::CK_None)
    target.cpu = "x86-64";
  target.features = feature_string(features);
  target.vector_bytes = level == SimdLevel::avx512 ? 64 : level == SimdLevel::avx2 ? 32 : 16;
  target.cache_bytes = last_level_cache_bytes();
  target.has_fma = features.lookup("fma");
  target.fast_gather = gathers_quickly && level >= SimdLevel::avx2;
  return target;
}

DeviceProperties host_properties(unsigned threads) {
  auto description = processor_description();
  DeviceProperties properties;
  properties.shares_host_memory = true;
  properties.name = description.try_emplace("model name", "x86-64 processor").first->second;
  properties.vendor = description["vendor_id"];
  if (properties.vendor == "GenuineIntel") {
    properties.vendor = "Intel";
    properties.vendor_id = 0x8086;
  } else if (properties.vendor == "AuthenticAMD") {
    properties.vendor = "AMD";
    properties.vendor_id = 0x1022;
  }
  properties.driver_version = CLIFFLESS_VERSION;
  properties.platform_name = "Cliffless CPU";
  properties.compute_units = threads;
  llvm::StringRef(description["cpu MHz"]).consumeInteger(10, properties.clock_mhz);
  properties.memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  properties.local_memory_bytes = local_memory_bytes;
  properties.max_work_group_size = 1024;
  properties.max_work_item_sizes = {1024, 1024, 1024};
  properties.sub_group_sizes = {1, 2, 4, 8, 16, 32};
  return properties;
}

unsigned usable_cores() {
  std::array<cpu_set_t, 8> mask{}; // Room for the 8192 processors that Linux allows.
  const unsigned allowed = sched_getaffinity(0, sizeof mask, mask.data()) == 0
                               ? CPU_COUNT_S(sizeof mask, mask.data())
                               : sysconf(_SC_NPROCESSORS_ONLN);
  return std::min(allowed, quota_in_cores("/proc/self/cgroup", "/sys/fs/cgroup").value_or(allowed));
}

std::optional<unsigned> quota_in_cores(const std::string& membership, const std::string& root) {
  return tightest_limit(membership, root, "cpu", quota_of_group);
}

std::uint64_t available_memory() {
  const std::uint64_t of_machine = value_after("/proc/meminfo", "MemAvailable:") * kibibyte;
  return std::min(of_machine,
                  memory_left("/proc/self/cgroup", "/sys/fs/cgroup").value_or(of_machine));
}

std::optional<std::uint64_t> memory_left(const std::string& membership, const std::string& root) {
  return tightest_limit(membership, root, "memory", memory_left_in_group);
}

} // namespace cliffless::cpu
