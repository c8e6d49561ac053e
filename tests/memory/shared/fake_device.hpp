// A device with memory of its own, for testing the protocol with real faults and without a GPU.
//
// Its memory lies apart from the addresses that it hands out, as a GPU's does. A stream runs
// nothing until somebody waits for it, which exposes a missing wait at once.
#pragma once

#include "memory/shared/shared_memory.hpp"
#include "model.hpp"

#include <dlfcn.h>
#include <functional>

namespace fake {

using model::Word;

/// In bytes, between the host's memory and a device's.
struct Traffic {
  std::atomic<std::size_t> up = 0, down = 0, transfers = 0;

  void reset() { up = down = transfers = 0; }
};
inline Traffic traffic;
/// Is called within each upload, unless it is null.
inline void (*on_upload)() = nullptr;

/// While set, every command fails.
inline std::atomic<bool> is_broken = false;
inline std::atomic<bool> can_move_to_host = true;
/// For the two devices together.
inline std::atomic<std::size_t> device_bytes_in_use = 0, device_capacity = SIZE_MAX;

/// Work of another user of the driver, on the first device. It runs once it is waited for.
void start_native_work(std::function<void()> work);
void finish_native_work();
/// How often the runtime has waited for that.
inline std::atomic<std::size_t> native_waits = 0;

/// Loads one of the libraries of plugin.cpp.
void* load(const std::string& plugin);
template <typename Function> Function* function_of(const std::string& plugin, const char* name) {
  return reinterpret_cast<Function*>(dlsym(load(plugin), name));
}

/// Expects a word that has fallen back for this reason alone.
void expect_on_host(const Word* word, Word value, const std::string& reason);

/// Where a kernel finds what the program has at an address.
Word* as_seen_by_device(const void* address);

/// Commands for one of two devices, as model::Actor wants them.
class Queue {
public:
  struct Event {
    cliffless::Stream* stream = nullptr;
    cliffless::Ticket ticket{};
  };
  using After = const std::vector<Event>&;

  explicit Queue(int device_index = 0);

  Word* allocate(std::size_t words, std::size_t alignment = 1);
  void free(Word* words);
  void wait(const Event& event);

  /// The closure is `pointers`.
  Event launch(const std::vector<const void*>& pointers, const cliffless::Signature& signature,
               std::function<void()> body, After after = {}, std::size_t items = 1);

  Event add(Word* to, Word value, std::size_t words, After after = {});
  /// Adds through the pointer `to - first`.
  Event add_shifted(Word* to, std::ptrdiff_t first, Word value, std::size_t words,
                    After after = {});
  Event add_through(Word** to, Word value, std::size_t words, After after = {});
  Event accumulate(Word* to, const Word* from, std::size_t words, After after = {});
  Event add_on_host(Word* to, Word value, std::size_t words, After after = {});
  Event copy(Word* to, const Word* from, std::size_t words, After after = {});
  Event fill(Word* to, Word value, std::size_t words, After after = {});
  Event prefetch(Word* start, std::size_t words, After after = {});

  /// Evicts one region, as for an allocation of that many bytes.
  bool evict(std::size_t bytes = 1) { return cliffless::shared::evict_for(device_, bytes); }

  /// Words that the device has just set to `value`.
  Word* computed(std::size_t words, Word value);

private:
  cliffless::shared::Commands following(After after);

  cliffless::Device& device_;
  cliffless::Stream& stream_;
};

/// A pointer that is word `index` of a closure.
constexpr cliffless::Reach::Pointer pointer_field(std::uint32_t index, bool written) {
  return {8 * index, true, written};
}

} // namespace fake
