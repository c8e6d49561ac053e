#include "runtime/api/device_values.hpp"

#include "os/lifecycle.hpp"
#include "runtime/api/hardware.hpp"
#include "support/kernel_parts.hpp"

#include <sycl/usm.hpp>
#include <sycl/usm_allocator.hpp>

namespace cliffless {
namespace {

using sycl::detail::Internals;

/// A library that is loaded again may have its variables where they were, but they are new ones.
std::uint64_t identity_of(const DeviceValue& variable) {
  static constinit std::atomic<std::uint64_t> last = 0;
  const std::atomic_ref slot(*reinterpret_cast<std::uint64_t*>(
      pointer_to(address_of(variable.variable) + variable.bytes - sizeof(std::uint64_t))));
  if (std::uint64_t none = 0; slot == none) slot.compare_exchange_strong(none, ++last);
  return slot;
}

/// A copy lasts as long as its context, and is freed when the next copy is made after that.
class DeviceCopies {
public:
  using Key = std::tuple<std::uint64_t, ContextId, const Device*>;

  void* find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = copies_.find(key);
    return found != copies_.end() ? found->second.address : nullptr;
  }

  /// Returns another address if another thread was first.
  void* add(const Key& key, void* address, const std::shared_ptr<Context>& context) {
    const std::lock_guard lock(mutex_);
    return copies_.try_emplace(key, address, context).first->second.address;
  }

  std::vector<void*> take_orphans() {
    std::vector<void*> orphans;
    const std::lock_guard lock(mutex_);
    std::erase_if(copies_, [&](const auto& entry) {
      if (!entry.second.context.expired()) return false;
      orphans.push_back(entry.second.address);
      return true;
    });
    return orphans;
  }

private:
  struct Entry {
    void* address;
    std::weak_ptr<Context> context;
  };

  os::LeafMutex mutex_;
  std::map<Key, Entry> copies_;
};

void* initialized_copy(const DeviceValue& variable, sycl::queue queue) {
  void* copy = sycl::aligned_alloc_device(variable.alignment, variable.bytes, queue);
  if (!copy) sycl::detail::throw_usm_exhausted(1, variable.bytes);
  queue.memcpy(copy, variable.variable, variable.bytes - sizeof(std::uint64_t)).wait();
  return copy;
}

} // namespace

void* device_copy_of(const DeviceValue& variable, const Queue& queue) {
  DeviceCopies& copies = os::immortal<DeviceCopies>();
  const DeviceCopies::Key key{identity_of(variable), queue.context->id, &queue.device};
  if (void* known = copies.find(key)) return known;

  const auto context = Internals::wrap<sycl::context>(queue.context);
  for (void* orphan : copies.take_orphans()) sycl::free(orphan, context);
  // The program's queue may be waiting for the very thread that is here.
  void* made = initialized_copy(variable,
                                sycl::queue(context, Internals::wrap<sycl::device>(&queue.device)));
  void* chosen = copies.add(key, made, queue.context);
  if (chosen != made) sycl::free(made, context);
  return chosen;
}

ConstantValues device_values_of(const KernelImage& kernel, const Queue& queue) {
  using sycl::detail::constant_value;
  ConstantValues values;
  if (kernel.device_value_count == 0 && kernel.import_count == 0) return values;
  for (const KernelImage* part : reached_images(kernel))
    for (const void* id :
         std::span(part->constants, part->constant_count).last(part->device_value_count)) {
      const auto& wanted = *static_cast<const DeviceValue*>(id);
      values[id] = wanted.variable ? constant_value(device_copy_of(wanted, queue))
                                   : constant_value(architecture_of(queue.device.properties()));
      // So that the optimizer knows of it what it does of any pointer.
      values[id].is_passed = wanted.variable != nullptr;
    }
  return values;
}

} // namespace cliffless
