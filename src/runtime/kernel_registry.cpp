#include "runtime/kernel_registry.hpp"

#include "jit/derived_image.hpp"
#include "jit/jit.hpp"
#include "os/cores.hpp"
#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"
#include "support/kernel_parts.hpp"

#include <algorithm>
#include <list>
#include <ranges>
#include <utility>

namespace cliffless {
namespace {

using std::ranges::subrange;

struct Loaded {
  const KernelRecord* record;
  const KernelImage* image;
  bool is_foreseen = false; ///< It has been launched, or passed to prepare_ahead().
};

struct Registry {
  os::Mutex<os::Rank::kernel_registry> mutex;
  std::list<KernelRecord> all;
  std::list<Loaded> loaded;
};

/// It is never destroyed, since registrations are globals.
Registry& registry() { return os::immortal<Registry>(); }

/// Needs the mutex, which keeps the images loaded.
void prepare_outwards(std::ranges::range auto before, std::ranges::range auto after,
                      unsigned count) {
  const auto prepare_next = [](auto& side) {
    if (side.empty()) return;
    if (!std::exchange(side.front().is_foreseen, true)) prepare_ahead(*side.front().image);
    side.advance(1);
  };
  for (; count > 0; --count) {
    prepare_next(before);
    prepare_next(after);
  }
}

} // namespace

KernelRegistration::KernelRegistration(const KernelImage& image, const void* name) {
  KernelImage facts{};
  std::ranges::copy(image.work_group_size, facts.work_group_size);
  facts.sub_group_size = image.sub_group_size;
  facts.aspects = image.aspects;
  std::vector<const void*> constants;
  for (const KernelImage* part : reached_images(image))
    constants.insert(constants.end(), part->constants,
                     part->constants + part->constant_count - part->device_value_count);

  const std::lock_guard lock(registry().mutex);
  record_ = &registry().all.emplace_back(facts, image.name, name, std::move(constants));
  registry().loaded.push_back({record_, &image});
}

KernelRegistration::~KernelRegistration() {
  const std::lock_guard lock(registry().mutex);
  // Globals are destroyed in reverse order, so it is near the end.
  std::list<Loaded>& loaded = registry().loaded;
  const auto found = std::ranges::find(loaded.rbegin(), loaded.rend(), record_, &Loaded::record);
  loaded.erase(std::next(found).base());
}

std::vector<const KernelRecord*> registered_kernels() {
  const std::lock_guard lock(registry().mutex);
  std::vector<const KernelRecord*> records;
  for (const Loaded& kernel : registry().loaded) records.push_back(kernel.record);
  return records;
}

KernelImage& image_of(const KernelRecord& record) {
  const std::lock_guard lock(registry().mutex);
  const auto found = std::ranges::find(registry().loaded, &record, &Loaded::record);
  if (found == registry().loaded.end())
    throw Error(Error::Kind::invalid, "the library of " + record.description + " is unloaded");
  return linked_image(*found->image);
}

void prepare_first_kernels() {
  static constinit std::atomic<bool> is_done = false;
  if (is_done.exchange(true)) return;
  const unsigned spare_cores = os::usable_cores() - 1;
  const std::lock_guard lock(registry().mutex);
  std::list<Loaded>& loaded = registry().loaded;
  if (!loaded.empty() && is_first_run_with(*loaded.front().image))
    prepare_outwards(subrange(loaded.rbegin(), loaded.rend()), subrange(loaded), spare_cores);
}

void prepare_kernels_around(const KernelImage& launched) {
  const unsigned spare_cores = os::usable_cores() - 1;
  const std::lock_guard lock(registry().mutex);
  std::list<Loaded>& loaded = registry().loaded;
  const auto found = std::ranges::find(loaded, &launched, &Loaded::image);
  if (found == loaded.end()) return;
  found->is_foreseen = true;
  prepare_outwards(subrange(std::reverse_iterator(found), loaded.rend()),
                   subrange(std::next(found), loaded.end()), spare_cores);
}

} // namespace cliffless
