#include "devices/cpu/device.hpp"

#include "os/process.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <algorithm>
#include <fstream>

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
  return llvm::join(names, ",");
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
  properties.selects_forms = true;
  properties.interleaves_launches = true;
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
  properties.memory_bytes = os::machine_memory().physical;
  properties.local_memory_bytes = local_memory_bytes;
  properties.max_work_group_size = 1024;
  properties.max_work_item_sizes = {1024, 1024, 1024};
  properties.sub_group_sizes = {1, 2, 4, 8, 16, 32};
  return properties;
}

} // namespace cliffless::cpu
