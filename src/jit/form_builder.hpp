// From a variant's facts to loaded code: in the form that earlier runs found fastest, and with a
// tuner if choices are left to settle.
#pragma once

#include "jit/compiler.hpp"

namespace cliffless {

/// Serves one attempt. All its arguments must live as long as the process.
class FormBuilder {
public:
  FormBuilder(const CachingCompiler& compiler, const KernelSource& source, const Facts& facts,
              Device& device)
      : compiler_(compiler), source_(source), facts_(facts), device_(device) {}

  /// Returns whether build() will need no compilation.
  bool look_in_cache() noexcept;
  /// If a tiled or tuned form fails, this gives the plain one.
  std::unique_ptr<Executable> build(const KernelImage& image) const;

private:
  class Challengers;

  Facts facts_with(Alternatives alternatives) const;
  std::unique_ptr<Executable> load(const CompiledKernel& code, const Facts& facts,
                                   const KernelImage& image) const;

  const CachingCompiler& compiler_;
  const KernelSource& source_;
  const Facts& facts_;
  Device& device_;
  std::optional<TuningProgress> progress_;
  std::optional<CompiledKernel> cached_;
};

} // namespace cliffless
