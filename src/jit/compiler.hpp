#pragma once

#include "devices/device.hpp"
#include "jit/disk_cache.hpp"
#include "jit/once_map.hpp"
#include "jit/tuner.hpp"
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

  /// Whether the cache, if there is one, has never been asked this of the kernel.
  bool is_first_run_with(const KernelImage& image) const;
  /// Does the work of a later prepare(), unless the cache has it. It opens no file, as the program
  /// is not waiting and may be closing descriptors.
  void prepare_ahead(const KernelImage& image) const;
  /// The result of compile(), if the cache has it.
  std::optional<CompiledKernel> find_cached(const KernelSource& kernel, const Facts& facts,
                                            const Device& device) const noexcept;

  KernelSource prepare(const KernelImage& image) const;
  /// Returns code that is ready for Device::load.
  CompiledKernel compile(const KernelSource& kernel, const Facts& facts, Device& device) const;
  /// All that compile() depends on, as the build's identity and CompilationInputs.
  std::string encoded_inputs(const KernelSource& kernel, const Facts& facts,
                             const Device& device) const;

  bool tunes_on(const Device& device) const;
  /// What remember() was last told of a variant, by any run with as many threads.
  std::optional<TuningProgress> find_progress(const KernelSource& kernel, const Facts& facts,
                                              const Device& device) const;
  void remember(const KernelSource& kernel, const Facts& facts, const Device& device,
                TuningProgress progress) const;

private:
  struct Ahead {
    std::optional<PreparedKernel> prepared;
    bool is_too_late = false;
  };

  /// With eager passes, every launch counts as one of the largest. The settings may choose the
  /// lanes.
  Facts as_compiled(Facts facts) const;
  std::string key_of(const KernelImage& image) const;
  std::string key_of(const KernelSource& kernel, const Facts& facts, const Device& device) const;
  std::string progress_key(const KernelSource& kernel, const Facts& facts,
                           const Device& device) const;

  const PassSet disabled_;
  const PassPolicy policy_;
  const TuningPolicy tuning_;
  const std::string build_, dump_folder_;
  const DiskCache cache_;
  mutable OnceMap<std::array<std::uint64_t, 2>, Ahead> ahead_;
};

} // namespace cliffless
