#pragma once

#include "devices/device.hpp"
#include "jit/disk_cache.hpp"
#include "support/settings.hpp"

namespace cliffless {

/// What is kept of a KernelImage, whose library may be unloaded.
struct KernelSource {
  std::array<std::uint64_t, 2> hash{};
  std::string name;
  PreparedKernel prepared;
  std::string readable_name{};
};

/// The optimizer behind the disk cache. Thread-safe.
class CachingCompiler {
public:
  explicit CachingCompiler(const Settings& settings);

  PassSet disabled_passes() const { return disabled_; }

  KernelSource prepare(const KernelImage& image) const;
  /// Returns code that is ready for Device::load.
  CompiledKernel compile(const KernelSource& kernel, const Facts& facts, Device& device) const;
  /// All that compile() depends on, as the build's identity and CompilationInputs.
  std::string encoded_inputs(const KernelSource& kernel, const Facts& facts,
                             const Device& device) const;

private:
  /// With eager passes, every launch counts as one of the largest.
  Facts as_compiled(Facts facts) const;

  const PassSet disabled_;
  const PassPolicy policy_;
  const std::string build_, dump_folder_;
  const DiskCache cache_;
};

} // namespace cliffless
