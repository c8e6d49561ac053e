#include "runtime/kernel_registry.hpp"

#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"
#include "support/kernel_parts.hpp"

#include <algorithm>
#include <list>

namespace cliffless {
namespace {

struct Registry {
  os::LeafMutex mutex;
  std::list<KernelRecord> all;
  std::list<const KernelRecord*> loaded;
};

/// It is never destroyed, since registrations are globals.
Registry& registry() { return os::immortal<Registry>(); }

} // namespace

KernelRegistration::KernelRegistration(const KernelImage& image, const void* name) {
  KernelImage facts{};
  std::ranges::copy(image.work_group_size, facts.work_group_size);
  facts.sub_group_size = image.sub_group_size;
  facts.aspects = image.aspects;
  std::vector<const void*> constants;
  for (const KernelImage* part : reached_images(image))
    constants.insert(constants.end(), part->constants, part->constants + part->constant_count);

  const std::lock_guard lock(registry().mutex);
  record_ = &registry().all.emplace_back(facts, image.name, name, std::move(constants));
  registry().loaded.push_back(record_);
}

KernelRegistration::~KernelRegistration() {
  const std::lock_guard lock(registry().mutex);
  // Globals are destroyed in reverse order, so it is near the end.
  std::list<const KernelRecord*>& loaded = registry().loaded;
  loaded.erase(std::next(std::find(loaded.rbegin(), loaded.rend(), record_)).base());
}

std::vector<const KernelRecord*> registered_kernels() {
  const std::lock_guard lock(registry().mutex);
  return {registry().loaded.begin(), registry().loaded.end()};
}

} // namespace cliffless
