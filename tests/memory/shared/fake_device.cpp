#include "fake_device.hpp"

#include "os/mappings.hpp"
#include "support/error.hpp"

#include <gtest/gtest.h>

#include <condition_variable>
#include <cstring>
#include <deque>
#include <map>
#include <sys/mman.h>

namespace fake {
namespace {

using namespace cliffless;

/// Ranges that do not overlap, each with a value. Thread-safe.
template <typename Value> class RangeMap {
public:
  using Entry = std::pair<AddressRange, Value>;

  void add(AddressRange range, Value value) {
    const std::lock_guard lock(mutex_);
    entries_[range.begin] = {range, value};
  }
  void remove(const void* begin) {
    const std::lock_guard lock(mutex_);
    entries_.erase(address_of(begin));
  }
  std::optional<Entry> find(const void* address) const {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.lower_bound(address_of(address));
    if (found == entries_.end() || !found->second.first.contains(address_of(address)))
      return std::nullopt;
    return found->second;
  }

private:
  mutable std::mutex mutex_;
  std::map<Address, Entry, std::greater<>> entries_;
};

RangeMap<std::byte*> device_memory;
RangeMap<bool> pinned_memory;

struct Allocations final : AllocationFinder, RangeMap<std::size_t> {
  std::optional<AllocationExtent> find(const void* address) const override {
    const auto found = RangeMap::find(address);
    return found ? std::optional(AllocationExtent{found->first.begin, found->second})
                 : std::nullopt;
  }
  // No kernel here needs these.
  std::optional<AllocationExtent> first_from(Address) const override { return std::nullopt; }
  std::optional<std::uint64_t> peek(const void*, std::size_t) const override {
    return std::nullopt;
  }
} allocations;

std::byte* map(std::size_t bytes, std::size_t alignment, int protection) {
  void* start = mmap(nullptr, bytes + alignment, protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw Error(Error::Kind::out_of_memory, "no mapping");
  const AddressRange all = AddressRange::of(start, bytes + alignment);
  const Address begin = round_up(all.begin, alignment);
  munmap(start, begin - all.begin);
  munmap(pointer_to(begin + bytes), all.end - begin - bytes);
  return pointer_to(begin);
}

struct Kernel : Executable {
  explicit Kernel(std::function<void()> work) : body(std::move(work)) {}
  std::function<void()> body;
};

class FakeStream final : public Stream {
public:
  Ticket launch(const Executable& kernel, std::span<const std::byte>, const Geometry&,
                const std::shared_ptr<Timing>&) override {
    return add(static_cast<const Kernel&>(kernel).body);
  }

  Ticket copy(void* to, const void* from, std::size_t bytes,
              const std::shared_ptr<Timing>&) override {
    if (bytes == 0) return add([] {});
    for (const void* side : {static_cast<const void*>(to), from})
      if (const auto pinned = pinned_memory.find(side))
        EXPECT_LE(address_of(side) + bytes, pinned->first.end) << "a copy leaves pinned memory";
    if (const bool is_up = device_memory.find(to).has_value();
        is_up != device_memory.find(from).has_value()) {
      (is_up ? traffic.up : traffic.down) += bytes;
      ++traffic.transfers;
      if (is_up && on_upload) on_upload();
    }
    return add([=] { std::memmove(as_seen_by_device(to), as_seen_by_device(from), bytes); });
  }

  Ticket fill(void* to, std::span<const std::byte> pattern, std::size_t count,
              const std::shared_ptr<Timing>&) override {
    Word value = 0;
    std::memcpy(&value, pattern.data(), sizeof value);
    return add([=] { std::fill_n(as_seen_by_device(to), count, value); });
  }

  void wait_for(Stream& other, Ticket ticket) override {
    add([&other, ticket] { other.wait(ticket); });
  }

  bool done(Ticket ticket) override { return known_done() >= ticket; }
  Ticket known_done() const override { return Ticket{completed_.load()}; }

  void wait(Ticket ticket) override {
    if (is_broken) throw Error(Error::Kind::runtime, "the device is broken");
    std::unique_lock lock(mutex_);
    for (;;) {
      progress_.wait(lock, [&] { return done(ticket) || !is_running_; });
      if (done(ticket)) return;
      is_running_ = true;
      const std::function<void()>& command = pending_.front();
      lock.unlock();
      command();
      lock.lock();
      pending_.pop_front();
      ++completed_;
      is_running_ = false;
      progress_.notify_all();
    }
  }

private:
  Ticket add(std::function<void()> command) {
    const std::lock_guard lock(mutex_);
    pending_.push_back(std::move(command));
    return Ticket{completed_ + pending_.size()};
  }

  std::mutex mutex_;
  std::condition_variable progress_;
  std::deque<std::function<void()>> pending_;
  std::atomic<std::uint64_t> completed_ = 0;
  bool is_running_ = false;
};

FakeStream native_stream;
std::atomic<Ticket> last_native_work{};

class FakeOverlayMemory final : public OverlayMemory {
public:
  explicit FakeOverlayMemory(bool is_first) : is_first_(is_first) {}

  const DriverIdentity& driver() const override { return identity_; }

  std::byte* reserve(std::size_t bytes, std::size_t alignment) override {
    return map(bytes, alignment, PROT_NONE);
  }

  void release(std::byte* address, std::size_t bytes, bool) noexcept override {
    if (device_memory.find(address)) decommit(address, bytes);
    munmap(address, bytes);
  }

  bool commit(std::byte* address, std::size_t bytes) override {
    if (device_bytes_in_use + bytes > device_capacity) return false;
    const AddressRange range = AddressRange::of(address, bytes);
    os::reserve(range);
    device_memory.add(range, map(bytes, granule, PROT_READ | PROT_WRITE));
    device_bytes_in_use += bytes;
    return true;
  }

  void decommit(std::byte* address, std::size_t bytes) override {
    munmap(as_seen_by_device(address), bytes);
    os::reserve(AddressRange::of(address, bytes));
    device_memory.remove(address);
    device_bytes_in_use -= bytes;
  }

  bool can_move_to_host() override { return fake::can_move_to_host; }

  void move_to_host(std::byte* address, std::size_t bytes, const std::byte* contents) override {
    if (is_broken) throw Error(Error::Kind::runtime, "the device is broken");
    void* pages = as_seen_by_device(address);
    if (contents == address)
      device_bytes_in_use -= bytes;
    else
      pages = std::memcpy(map(bytes, granule, PROT_READ | PROT_WRITE), contents, bytes);
    EXPECT_EQ(mremap(pages, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, address), address);
    device_memory.remove(address);
  }

  bool is_current() override { return is_first_; }
  void wait_for_native_work() override {
    ++native_waits;
    finish_native_work();
  }

  bool pin(std::byte* address, std::size_t bytes) override {
    EXPECT_FALSE(pinned_memory.find(address));
    pinned_memory.add(AddressRange::of(address, bytes), true);
    return true;
  }

  void unpin(std::byte* address) noexcept override { pinned_memory.remove(address); }

private:
  const bool is_first_;
  DriverIdentity identity_{.library = "libcuda.so",
                           .files = {},
                           .known_users = {"libblas.so", "libodd_blas.so"},
                           .untracked_functions = {"later"}};
};

class FakeDevice final : public Device {
public:
  explicit FakeDevice(bool is_first) : overlay_(is_first) {
    properties_.memory_bytes = 64 * mebibyte;
  }

  std::size_t available_bytes() override {
    return device_capacity - std::min<std::size_t>(device_capacity, device_bytes_in_use);
  }
  const DeviceProperties& properties() const override { return properties_; }
  const TargetDescription& target() const override { return target_; }
  OverlayMemory* overlay_memory() override { return &overlay_; }

  void* allocate(std::size_t bytes, std::size_t alignment, MemoryKind kind) override {
    EXPECT_EQ(kind, MemoryKind::host);
    return map(bytes, std::max(alignment, os::page_bytes()), PROT_READ | PROT_WRITE);
  }
  void free(void* address, std::size_t bytes, MemoryKind) override { munmap(address, bytes); }

  std::unique_ptr<Stream> create_stream() override { return std::make_unique<FakeStream>(); }
  std::string assemble(std::string code, const std::string&) override { return code; }
  std::unique_ptr<Executable> load(const CompiledKernel&, const std::string&) override {
    return nullptr;
  }

private:
  DeviceProperties properties_;
  TargetDescription target_;
  FakeOverlayMemory overlay_;
};

std::array<FakeDevice, 2> devices{FakeDevice(true), FakeDevice(false)};

std::mutex streams_mutex;
std::vector<Stream*> streams;

Stream& new_stream() {
  const std::lock_guard lock(streams_mutex);
  return *streams.emplace_back(new FakeStream);
}

} // namespace

Word* as_seen_by_device(const void* address) {
  const auto memory = device_memory.find(address);
  void* seen = memory ? memory->second + (address_of(address) - memory->first.begin)
                      : const_cast<void*>(address);
  return static_cast<Word*>(seen);
}

void start_native_work(std::function<void()> work) {
  last_native_work = native_stream.launch(Kernel(std::move(work)), {}, {}, nullptr);
}

void finish_native_work() { native_stream.wait(last_native_work); }

void* load(const std::string& plugin) {
  return dlopen((PLUGINS "/lib" + plugin + ".so").c_str(), RTLD_LAZY);
}

void expect_on_host(const Word* word, Word value, const std::string& reason) {
  EXPECT_EQ(as_seen_by_device(word), word);
  EXPECT_EQ(*word, value);
  EXPECT_EQ(shared::remarks(), std::vector{"shared memory is pinned host memory: " + reason});
}

Queue::Queue(int device_index) : device_(devices.at(device_index)), stream_(new_stream()) {}

Word* Queue::allocate(std::size_t words, std::size_t alignment) {
  const std::size_t bytes = words * sizeof(Word);
  void* address = shared::allocate(device_, bytes, alignment);
  allocations.add(AddressRange::of(address, bytes + 1), bytes);
  return static_cast<Word*>(address);
}

void Queue::free(Word* words) {
  allocations.remove(words);
  shared::free(device_, words);
}

void Queue::wait(const Event& event) {
  if (event.stream) event.stream->wait(event.ticket);
}

shared::Commands Queue::following(After after) {
  for (const Event& event : after)
    if (event.stream && event.stream != &stream_) stream_.wait_for(*event.stream, event.ticket);
  return {device_, stream_};
}

Queue::Event Queue::launch(const std::vector<const void*>& pointers, const Signature& signature,
                           std::function<void()> body, After after, std::size_t items) {
  return {&stream_,
          following(after).launch(Kernel(std::move(body)), std::as_bytes(std::span(pointers)),
                                  {.global = {items, 1, 1}}, nullptr, signature, allocations)};
}

Queue::Event Queue::add(Word* to, Word value, std::size_t words, After after) {
  const auto body = [=] {
    std::for_each_n(as_seen_by_device(to), words, [&](Word& word) { word += value; });
  };
  return launch({to}, {.reach = {{pointer_field(0, true)}}}, body, after);
}

Queue::Event Queue::add_shifted(Word* to, std::ptrdiff_t first, Word value, std::size_t words,
                                After after) {
  using enum Formula::Operation;
  const Addresses addresses{.formulas = {{constant, 64, {}, sizeof(Word)},
                                         {field, 64, {}, 0},
                                         {field, 64, {}, 8},
                                         {global_id},
                                         {Formula::Operation::add, 64, {2, 3}},
                                         {mul, 64, {4, 0}},
                                         {Formula::Operation::add, 64, {1, 5}}},
                            .accesses = {{.address = 6}}};
  const auto body = [=] {
    std::for_each_n(as_seen_by_device(to), words, [&](Word& word) { word += value; });
  };
  return launch({pointer_to(address_of(to) - first * sizeof(Word)), pointer_to(first)},
                {.reach = {{pointer_field(0, true)}}, .addresses = addresses}, body, after, words);
}

Queue::Event Queue::add_through(Word** to, Word value, std::size_t words, After after) {
  const auto* cell = static_cast<const void*>(to);
  const auto body = [=] {
    Word* first = as_seen_by_device(*reinterpret_cast<Word**>(as_seen_by_device(cell)));
    std::for_each_n(first, words, [&](Word& word) { word += value; });
  };
  return launch({cell}, {.reach = {.pointers = {pointer_field(0, true)}, .is_unbounded = true}},
                body, after);
}

Queue::Event Queue::accumulate(Word* to, const Word* from, std::size_t words, After after) {
  const auto body = [=] {
    Word* sums = as_seen_by_device(to);
    std::transform(sums, sums + words, as_seen_by_device(from), sums, std::plus());
  };
  return launch({to, from}, {.reach = {{pointer_field(0, true), pointer_field(1, false)}}}, body,
                after);
}

Queue::Event Queue::add_on_host(Word* to, Word value, std::size_t words, After after) {
  for (const Event& event : after) wait(event);
  std::for_each_n(to, words, [&](Word& word) { word += value; });
  return {};
}

Queue::Event Queue::copy(Word* to, const Word* from, std::size_t words, After after) {
  shared::Commands commands = following(after);
  Ticket ticket{};
  for (std::size_t done = 0, bytes = 0; done < words; done += bytes / sizeof(Word)) {
    bytes = commands.bytes_in_one_place(from + done, (words - done) * sizeof(Word));
    ticket = commands.copy(to + done, from + done, bytes, nullptr);
  }
  return {&stream_, ticket};
}

Queue::Event Queue::fill(Word* to, Word value, std::size_t words, After after) {
  return {&stream_, following(after).fill(to, std::as_bytes(std::span(&value, 1)), words, nullptr)};
}

Queue::Event Queue::prefetch(Word* start, std::size_t words, After after) {
  following(after).prefetch(start, words * sizeof(Word));
  return {&stream_, stream_.copy(nullptr, nullptr, 0, nullptr)};
}

Word* Queue::computed(std::size_t words, Word value) {
  Word* result = allocate(words);
  wait(fill(result, value, words));
  return result;
}

} // namespace fake
