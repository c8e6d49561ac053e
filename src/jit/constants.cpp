#include "jit/constants.hpp"

#include "compiler/interface/constants.hpp"
#include "jit/derived_image.hpp"
#include "jit/encoding.hpp"
#include "jit/once_map.hpp"
#include "support/arithmetic.hpp"
#include "support/kernel_parts.hpp"

#include <set>

namespace cliffless {
namespace {

using Parts = std::span<const KernelImage* const>;
/// The bytes of each constant of each part, in order. Empty for one that is not set.
using Values = std::vector<std::string>;

Values values_for(Parts parts, const ConstantValues& all) {
  Values values;
  for (const KernelImage* part : parts)
    for (const void* id : std::span(part->constants, part->constant_count)) {
      const ConstantValue value = value_of(all, id);
      values.emplace_back(
          std::string_view(static_cast<const char*>(value.object.get()), value.size));
    }
  return values;
}

std::vector<bool> always_passed(Parts parts, const ConstantValues& all) {
  std::vector<bool> passes;
  for (const KernelImage* part : parts)
    for (const void* id : std::span(part->constants, part->constant_count))
      passes.push_back(value_of(all, id).is_passed);
  return passes;
}

/// Which constants of a launch are to be passed. Empty while the kernel has had few sets of values.
std::vector<bool> constants_to_pass(Parts parts, const Values& values) {
  struct History {
    std::set<Values> compiled;
    std::vector<bool> has_changed;
  };
  static auto& histories = *new OnceMap<std::string, History>;
  std::string key;
  for (const KernelImage* part : parts) key += encode(std::to_array(part->hash));
  const auto [history, lock] = histories.lock(key);
  if (history.compiled.contains(values)) return {};
  history.has_changed.resize(values.size());
  if (!history.compiled.empty())
    for (std::size_t i = 0; i < values.size(); ++i)
      if (values[i] != (*history.compiled.begin())[i]) history.has_changed[i] = true;
  if (history.compiled.size() == most_compiled_sets) return history.has_changed;
  history.compiled.insert(values);
  return {};
}

std::string bind_all(Parts parts, std::span<const ConstantBinding> bindings) {
  std::vector<std::string> bound;
  for (const KernelImage* part : parts) {
    bound.push_back(bind_constants(bitcode_of(*part), bindings.first(part->constant_count)));
    bindings = bindings.subspan(part->constant_count);
  }
  return link_images(std::vector<std::string_view>(bound.begin(), bound.end()));
}

} // namespace

BoundKernel with_constants(KernelImage& kernel, const ConstantValues& values,
                           std::span<const std::byte> closure, bool may_pass) {
  const std::vector<const KernelImage*> parts = reached_images(kernel);
  Values set = values_for(parts, values);
  BoundKernel bound{&kernel};
  if (std::ranges::all_of(set, &std::string::empty)) return bound;

  const std::vector<bool> passes = may_pass ? constants_to_pass(parts, set) : std::vector<bool>();
  const std::vector<bool> always = always_passed(parts, values);
  std::vector<ConstantBinding> bindings(set.size());
  std::string parameters;
  for (std::size_t i = 0; i < set.size(); ++i) {
    auto& [bytes, offset] = bindings[i];
    const bool is_passed = may_pass && (always[i] || (!passes.empty() && passes[i]));
    if (!is_passed || set[i].empty()) {
      bytes = std::move(set[i]);
    } else {
      if (bound.closure.empty()) bound.closure.assign(closure.begin(), closure.end());
      offset = round_up(std::max<std::size_t>(bound.closure.size(), 1), passed_constant_alignment);
      bound.closure.resize(offset + set[i].size());
      std::ranges::copy(std::as_bytes(std::span(set[i])), bound.closure.data() + offset);
    }
    parameters += encode(bytes, offset);
  }
  bound.image = &derived_image(kernel, Derivation::constants, std::move(parameters),
                               [&] { return bind_all(parts, bindings); });
  return bound;
}

} // namespace cliffless
