#include "jit/constants.hpp"

#include "compiler/interface/constants.hpp"
#include "jit/linked_image.hpp"
#include "support/kernel_parts.hpp"

#include <algorithm>
#include <mutex>

namespace cliffless {
namespace {

/// The bytes of each constant of one image. Empty for one that is not set.
using PartValues = std::vector<std::string>;

/// The hashes are there because another library may be loaded at the same address.
struct Key {
  const KernelImage* kernel;
  std::vector<std::uint64_t> hashes{};
  std::vector<PartValues> values{};

  auto operator<=>(const Key&) const = default;
};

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
  Key key{&kernel};
  bool any_is_set = false;
  for (const KernelImage* part : parts) {
    key.hashes.insert(key.hashes.end(), std::begin(part->hash), std::end(part->hash));
    key.values.push_back(values_for(*part, values));
    any_is_set |= !std::ranges::all_of(key.values.back(), &std::string::empty);
  }
  if (!any_is_set) return kernel;

  static auto& mutex = *new std::mutex;
  static auto& images = *new std::map<Key, LinkedImage>;
  const std::lock_guard lock(mutex);
  if (const auto known = images.find(key); known != images.end()) return known->second.image();
  std::vector<std::string> bound;
  bound.reserve(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i)
    bound.push_back(bind_constants(bitcode_of(*parts[i]), key.values[i]));
  return images.try_emplace(std::move(key), kernel, bound).first->second.image();
}

} // namespace cliffless
