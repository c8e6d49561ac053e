#include "jit/fused_kernels.hpp"

#include "jit/derived_image.hpp"
#include "jit/encoding.hpp"
#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"
#include "support/kernel_parts.hpp"
#include "support/settings.hpp"

#include <llvm/ADT/STLExtras.h>

#include <map>

namespace cliffless {
namespace {

/// The first fused kernel is compiled once it would have saved this much. That doubles for each
/// further one, up to about what a compilation takes, so a program loses the time of a few at most.
constexpr double first_price_ns = 1e6;
constexpr unsigned most_doublings = 5;

constinit std::atomic<unsigned> due_kernels = 0;

struct Registry {
  os::LeafMutex mutex;
  std::map<std::string, FusedKernel> kernels;
};

std::string key_of(std::span<KernelImage* const> images, std::span<const FusedPart> parts,
                   std::span<const EqualPointers> equal) {
  std::string key = encode(equal);
  for (const auto [image, part] : llvm::zip_equal(images, parts))
    key += encode(std::to_array(image->hash), part.placement, part.closure_size);
  return key;
}

} // namespace

bool may_fuse() {
  static const bool may = !PassSet::parse(settings().disabled_passes).contains(Pass::fuse);
  return may;
}

FusedKernel* FusedKernel::of(std::span<KernelImage* const> images, std::vector<FusedPart> parts,
                             std::vector<EqualPointers> equal) {
  auto& [mutex, kernels] = os::immortal<Registry>();
  const std::string key = key_of(images, parts, equal);
  const std::lock_guard lock(mutex);
  if (kernels.size() == most_kernels && !kernels.contains(key)) return nullptr;
  return &kernels.try_emplace(key, images, std::move(parts), std::move(equal)).first->second;
}

FusedKernel::FusedKernel(std::span<KernelImage* const> images, std::vector<FusedPart> parts,
                         std::vector<EqualPointers> equal)
    : parts(std::move(parts)), images_(images.begin(), images.end()), equal_(std::move(equal)) {}

bool FusedKernel::earn(double nanoseconds) {
  if (is_due_) return false;
  const double price = settings().passes == PassPolicy::eager
                           ? 0
                           : first_price_ns * (1 << std::min(due_kernels.load(), most_doublings));
  const double earned = earned_ += nanoseconds;
  if (earned < price || is_due_.exchange(true)) return false;
  ++due_kernels;
  return true;
}

/// It takes the place of the first of the program's own kernels, and its title names the others.
KernelImage& FusedKernel::build() const {
  const auto has_source = [](const KernelImage* image) { return *image->sources != '\0'; };
  const auto own = std::ranges::find_if(images_, has_source);
  const KernelImage* leader = own != images_.end() ? *own : images_.front();
  std::string title = "fusion of", sources;
  for (const auto [image, part] : llvm::zip_equal(images_, parts)) {
    title += (&part == &parts.front() ? " " : ", ") + part.name;
    if (has_source(image)) sources.append(image->sources).append("\n");
  }
  KernelImage names{};
  names.name = leader->name;
  names.title = title.c_str();
  names.sources = sources.c_str();
  return derived_image(names, Derivation::fusion, key_of(images_, parts, equal_),
                       [&] { return fuse_kernels(parts, equal_); });
}

} // namespace cliffless
