#include "jit/constants.hpp"

#include "compiler/interface/constants.hpp"
#include "jit/derived_image.hpp"
#include "jit/encoding.hpp"
#include "support/kernel_parts.hpp"

namespace cliffless {
namespace {

/// The bytes of each constant of one image. Empty for one that is not set.
using PartValues = std::vector<std::string>;

PartValues values_for(const KernelImage& part, const ConstantValues& all) {
  PartValues values(part.constant_count);
  for (std::size_t i = 0; i < values.size(); ++i)
    if (const auto [object, size] = value_of(all, part.constants[i]); object)
      values[i].assign(static_cast<const char*>(object.get()), size);
  return values;
}

} // namespace

KernelImage& with_constants(KernelImage& kernel, const ConstantValues& values) {
  const std::vector<const KernelImage*> parts = reached_images(kernel);
  std::vector<PartValues> set;
  bool any_is_set = false;
  for (const KernelImage* part : parts) {
    set.push_back(values_for(*part, values));
    any_is_set |= !std::ranges::all_of(set.back(), &std::string::empty);
  }
  if (!any_is_set) return kernel;

  return derived_image(kernel, Derivation::constants, encode(set), [&] {
    std::vector<std::string> bound;
    bound.reserve(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i)
      bound.push_back(bind_constants(bitcode_of(*parts[i]), set[i]));
    return link_images(std::vector<std::string_view>(bound.begin(), bound.end()));
  });
}

} // namespace cliffless
