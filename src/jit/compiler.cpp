#include "jit/compiler.hpp"

#include "jit/dump.hpp"
#include "jit/encoding.hpp"
#include "os/libraries.hpp"
#include "record/recorder.hpp"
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
      policy_(settings.passes), build_(os::own_build_id()), dump_folder_(settings.dump_folder),
      // Without a build id, the entries of another build could not be told from ours.
      cache_(build_.empty() ? "" : settings.cache_folder, max_cache_bytes) {}

KernelSource CachingCompiler::prepare(const KernelImage& image) const {
  KernelSource kernel{{image.hash[0], image.hash[1]}, image.name, {}, readable_name(image)};
  const std::string key = encode(build_, kernel.hash);
  if (auto cached = find_in<PreparedKernel>(cache_, key)) {
    kernel.prepared = std::move(*cached);
    return kernel;
  }
  const record::Scope recorded(record::Activity::preparation);
  kernel.prepared =
      naming_kernel_in_errors(kernel.name, [&] { return cliffless::prepare(bitcode_of(image)); });
  cache_.store(key, encode(kernel.prepared));
  return kernel;
}

Facts CachingCompiler::as_compiled(Facts facts) const {
  if (policy_ == PassPolicy::eager) facts.volume = Facts::largest_volume;
  return facts;
}

CompiledKernel CachingCompiler::compile(const KernelSource& kernel, const Facts& of_launch,
                                        Device& device) const {
  const Facts facts = as_compiled(of_launch);
  const TargetDescription& target = device.target();
  const std::string key = encode(build_, kernel.hash, kernel.readable_name, facts, target,
                                 device.properties().driver_version, disabled_.bits(),
                                 file_identity(target.math_library));
  // A dump shows the code before it is assembled, which the cache does not hold.
  if (dump_folder_.empty())
    if (auto cached = find_in<CompiledKernel>(cache_, key)) return std::move(*cached);

  const record::Scope recorded(record::Activity::compilation);
  return naming_kernel_in_errors(kernel.name, [&] {
    CompiledKernel compiled = cliffless::compile(kernel.prepared, facts, target, disabled_);
    if (!dump_folder_.empty())
      dump_variant(dump_folder_, kernel.name, key, kernel.prepared.signature, facts, target,
                   compiled);
    compiled.code = device.assemble(std::move(compiled.code), kernel.readable_name);
    cache_.store(key, encode(compiled));
    return compiled;
  });
}

std::string CachingCompiler::encoded_inputs(const KernelSource& kernel, const Facts& facts,
                                            const Device& device) const {
  return encode(build_,
                CompilationInputs{kernel.prepared, as_compiled(facts), device.target(), disabled_});
}

} // namespace cliffless
