#include "devices/hip/probe.hpp"

#include "os/mappings.hpp"

#include <cstring>
#include <thread>

namespace cliffless::hip {
namespace {

using gpu::Context;

/// Enough to show in the driver's count of free memory.
constexpr std::size_t bytes = 16 * mebibyte;
/// ROCm moves small, middling and large copies in different ways.
constexpr std::array<std::size_t, 3> transfer_sizes = {8, 4 * kibibyte, 2 * mebibyte};
constexpr std::size_t tested_bytes = transfer_sizes.back();

/// The driver frees memory in the background.
constexpr int looks_for_freed_memory = 50;
constexpr std::chrono::milliseconds between_looks{2};

void expect(bool condition, const char* otherwise) {
  if (!condition) throw Error(Error::Kind::runtime, otherwise);
}

bool holds_only(const std::byte* start, std::size_t count, std::byte value) {
  return *start == value && std::memcmp(start, start + 1, count - 1) == 0;
}

class Probe {
public:
  Probe(OverlayMemory& memory, Context& context)
      : memory_(memory), context_(context), stream_(gpu::create_stream(context)),
        range_(AddressRange::of(memory.reserve(bytes, OverlayMemory::granule), bytes)) {}
  Probe(const Probe&) = delete;
  ~Probe() { memory_.release(range_.data(), bytes, has_memory_); }

  void run() {
    // The second round is that of memory which comes back after an eviction.
    commit();
    keep_both_sides_apart(std::byte{0x10});
    decommit();
    commit();
    keep_both_sides_apart(std::byte{0x20});
    move_to_host();
  }

private:
  void commit() {
    has_memory_ = memory_.commit(range_.data(), bytes);
    expect(has_memory_, "ROCm's virtual memory does not work on this machine, or the GPU is full");
    // Another thread's store would go to the GPU's copy.
    expect(!os::is_writable(range_.begin), "ROCm maps the GPU's virtual memory on the host too");
    os::reserve(range_);
    expect(os::protect(range_, os::Access::read_write), "the host has no room for its pages");
  }

  void keep_both_sides_apart(std::byte on_host) {
    constexpr char mixed[] = "ROCm confuses the GPU's memory with the host's pages over it";
    std::memset(range_.data(), int(on_host), tested_bytes);
    const std::byte filled = on_host | std::byte{1}, uploaded = on_host | std::byte{2};
    for (const std::size_t size : transfer_sizes) {
      stream_->fill(range_.data(), {&filled, 1}, size, nullptr);
      expect(device_holds(size, filled), mixed);
      const std::vector sent(size, uploaded);
      stream_->copy(range_.data(), sent.data(), size, nullptr);
      expect(device_holds(size, uploaded), mixed);
    }
    expect(holds_only(range_.data(), tested_bytes, on_host), mixed);
  }

  void decommit() {
    os::reserve(range_);
    const std::size_t before = available_bytes();
    has_memory_ = false;
    memory_.decommit(range_.data(), bytes);
    os::reserve(range_);
    for (int look = 1; available_bytes() < before + bytes / 2; ++look) {
      expect(look < looks_for_freed_memory, "this version of ROCm never frees virtual memory");
      std::this_thread::sleep_for(between_looks);
    }
  }

  void move_to_host() {
    constexpr char apart[] = "the GPU does not see the host's pages in the place of its memory";
    constexpr std::byte before{0x31}, by_host{0x32}, by_gpu{0x33};
    stream_->wait(stream_->fill(range_.data(), {&before, 1}, tested_bytes, nullptr));
    memory_.move_to_host(range_.data(), bytes, range_.data());
    expect(holds_only(range_.data(), tested_bytes, before), apart);

    // Only a copy to or from device memory is sure to be the GPU's work.
    const Context::Current current(context_);
    void* block = nullptr;
    context_.check(context_.driver.allocate(&block, tested_bytes));
    const auto free = [&](void* own) { std::ignore = context_.driver.free(own); };
    const std::unique_ptr<void, decltype(free)> on_gpu(block, free);
    for (const std::size_t size : transfer_sizes) {
      std::memset(range_.data(), int(by_host), size);
      stream_->wait(stream_->copy(block, range_.data(), size, nullptr));
      expect(holds_only(download(block, size).data(), size, by_host), apart);
      stream_->fill(block, {&by_gpu, 1}, size, nullptr);
      stream_->wait(stream_->copy(range_.data(), block, size, nullptr));
      expect(holds_only(range_.data(), size, by_gpu), apart);
    }
  }

  std::vector<std::byte> download(const void* from, std::size_t size) {
    std::vector<std::byte> received(size);
    stream_->wait(stream_->copy(received.data(), from, size, nullptr));
    return received;
  }

  bool device_holds(std::size_t size, std::byte value) {
    return holds_only(download(range_.data(), size).data(), size, value);
  }

  std::size_t available_bytes() const {
    const Context::Current current(context_);
    std::size_t available = 0, total = 0;
    context_.check(context_.driver.memory_info(&available, &total));
    return available;
  }

  OverlayMemory& memory_;
  Context& context_;
  const std::unique_ptr<Stream> stream_;
  const AddressRange range_;
  bool has_memory_ = false;
};

} // namespace

std::string probe(OverlayMemory& memory, Context& context) try {
  Probe(memory, context).run();
  return {};
} catch (const DeviceLost&) {
  throw;
} catch (const Error& error) {
  return error.what();
}

} // namespace cliffless::hip
