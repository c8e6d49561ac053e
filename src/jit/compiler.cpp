#include "jit/compiler.hpp"

#include "jit/dump.hpp"
#include "jit/encoding.hpp"
#include "os/libraries.hpp"
#include "record/recorder.hpp"
#include "support/clock.hpp"
#include "support/error.hpp"
#include "support/kernel_parts.hpp"

#include <llvm/Support/FileSystem.h>

namespace cliffless {
namespace {

constexpr std::uint64_t max_cache_bytes = 512 * mebibyte;

template <typename T> std::optional<T> find_in(const DiskCache& cache, std::string_view key) {
  const auto bytes = cache.find(key);
  return bytes ? decode<T>(*bytes) : std::nullopt;
}

/// Of the processes that miss one key at the same time, only the first makes its value.
template <typename Make>
auto find_or_make(const DiskCache& cache, std::string_view key, Make make) {
  using Value = decltype(make());
  if (auto cached = find_in<Value>(cache, key)) return std::move(*cached);
  const os::FileLock lock = cache.lock(key);
  if (auto cached = find_in<Value>(cache, key)) return std::move(*cached);
  Value value = make();
  cache.store(key, encode(value));
  return value;
}

/// Changes when the file is replaced. Empty if there is no such file.
std::string file_identity(const std::string& path) {
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(path, status)) return {};
  return encode(status.getSize(), status.getLastModificationTime());
}

/// Puts the kernel's name before the message of any Error.
template <typename Work> auto naming_kernel_in_errors(const std::string& kernel_name, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.kind(), "kernel " + kernel_name + ": " + error.what());
  }
}

} // namespace

CachingCompiler::CachingCompiler(const Settings& settings)
    : disabled_(settings.disabled_passes.empty() ? PassSet{}
                                                 : PassSet::parse(settings.disabled_passes)),
      policy_(settings.passes), tuning_(settings.tuning), build_(os::own_build_id()),
      dump_folder_(settings.dump_folder),
      // Without a build id, the entries of another build could not be told from ours.
      cache_(build_.empty() ? "" : settings.cache_folder, max_cache_bytes) {}

std::string CachingCompiler::key_of(const KernelImage& image) const {
  return encode(build_, std::to_array(image.hash));
}

std::string CachingCompiler::key_of(const KernelSource& kernel, const Facts& facts,
                                    const Device& device) const {
  const TargetDescription& target = device.target();
  return encode(build_, kernel.hash, kernel.readable_name, as_compiled(facts), target,
                device.properties().driver_version, disabled_.bits(),
                file_identity(target.math_library));
}

bool CachingCompiler::is_first_run_with(const KernelImage& image) const {
  const std::string key = key_of(image) + "has run";
  if (cache_.find(key)) return false;
  cache_.store(key, {});
  return true;
}

void CachingCompiler::prepare_ahead(const KernelImage& image) const {
  const auto [ahead, lock] = ahead_.lock(std::to_array(image.hash));
  if (!ahead.prepared && !ahead.is_too_late && !cache_.contains(key_of(image)))
    ahead.prepared = cliffless::prepare(bitcode_of(image));
}

std::optional<CompiledKernel> CachingCompiler::find_cached(const KernelSource& kernel,
                                                           const Facts& facts,
                                                           const Device& device) const noexcept
    try {
  if (!dump_folder_.empty()) return std::nullopt;
  return find_in<CompiledKernel>(cache_, key_of(kernel, facts, device));
} catch (const std::exception&) {
  return std::nullopt;
}

KernelSource CachingCompiler::prepare(const KernelImage& image) const {
  PreparedKernel prepared = find_or_make(cache_, key_of(image), [&] {
    const auto [ahead, lock] = ahead_.lock(std::to_array(image.hash));
    ahead.is_too_late = true;
    if (ahead.prepared) return *std::exchange(ahead.prepared, std::nullopt);
    const record::Scope recorded(record::Activity::preparation);
    return naming_kernel_in_errors(image.name,
                                   [&] { return cliffless::prepare(bitcode_of(image)); });
  });
  return {std::to_array(image.hash), image.name, std::move(prepared), readable_name(image)};
}

Facts CachingCompiler::as_compiled(Facts facts) const {
  if (tuning_ == TuningPolicy::fewer_lanes) facts.alternatives.insert(Alternative::fewer_lanes);
  if (tuning_ == TuningPolicy::more_lanes) facts.alternatives.insert(Alternative::more_lanes);
  if (policy_ != PassPolicy::eager) return facts;
  facts.volume = Facts::largest_volume;
  facts.is_hot = true;
  return facts;
}

CompiledKernel CachingCompiler::compile(const KernelSource& kernel, const Facts& of_launch,
                                        Device& device) const {
  const Facts facts = as_compiled(of_launch);
  const TargetDescription& target = device.target();
  const std::string key = key_of(kernel, facts, device);
  const auto make = [&] {
    const record::Scope recorded(record::Activity::compilation);
    return naming_kernel_in_errors(kernel.name, [&] {
      const std::uint64_t start = now_ns();
      CompiledKernel compiled = cliffless::compile(kernel.prepared, facts, target, disabled_);
      if (!dump_folder_.empty())
        dump_variant(dump_folder_, kernel.name, key, kernel.prepared.signature, facts, target,
                     compiled);
      compiled.code = device.assemble(std::move(compiled.code), kernel.readable_name);
      compiled.build_ns = now_ns() - start;
      return compiled;
    });
  };
  // A dump shows the code before it is assembled, which the cache does not hold.
  return dump_folder_.empty() ? find_or_make(cache_, key, make) : make();
}

std::string CachingCompiler::encoded_inputs(const KernelSource& kernel, const Facts& facts,
                                            const Device& device) const {
  return encode(build_,
                CompilationInputs{kernel.prepared, as_compiled(facts), device.target(), disabled_});
}

bool CachingCompiler::tunes_on(const Device& device) const {
  return tuning_ == TuningPolicy::automatic && device.properties().selects_forms;
}

std::string CachingCompiler::progress_key(const KernelSource& kernel, const Facts& facts,
                                          const Device& device) const {
  return key_of(kernel, facts, device) + encode(device.properties().compute_units) + "tuned";
}

std::optional<TuningProgress> CachingCompiler::find_progress(const KernelSource& kernel,
                                                             const Facts& facts,
                                                             const Device& device) const {
  if (!tunes_on(device)) return std::nullopt;
  return find_in<TuningProgress>(cache_, progress_key(kernel, facts, device));
}

void CachingCompiler::remember(const KernelSource& kernel, const Facts& facts, const Device& device,
                               TuningProgress progress) const {
  cache_.store(progress_key(kernel, facts, device), encode(progress));
}

} // namespace cliffless
