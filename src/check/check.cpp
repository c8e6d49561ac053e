#include "check/check.hpp"

#include "support/error.hpp"

#include <bit>

namespace cliffless::check {
namespace {

/// Memory of a device that grows as it is needed. Each transfer waits for the stream.
template <typename T> class DeviceArray {
public:
  T* reserve(Device& device, std::size_t count) {
    if (count <= capacity_) return data_;
    if (const std::size_t old = std::exchange(capacity_, 0))
      device.free(data_, old * sizeof(T), MemoryKind::device);
    data_ = static_cast<T*>(
        device.allocate(std::bit_ceil(count) * sizeof(T), alignof(T), MemoryKind::device));
    capacity_ = std::bit_ceil(count);
    return data_;
  }

  T* upload(const PooledStream& stream, const std::vector<T>& values) {
    reserve(stream.device(), values.size());
    copy(stream, data_, values.data(), values.size());
    return data_;
  }

  std::vector<T> download(const PooledStream& stream, std::size_t count) const {
    std::vector<T> values(count);
    copy(stream, values.data(), data_, count);
    return values;
  }

private:
  static void copy(const PooledStream& stream, T* to, const T* from, std::size_t count) {
    if (count > 0) stream.wait(stream.device_stream().copy(to, from, count * sizeof(T), nullptr));
  }

  T* data_ = nullptr;
  std::size_t capacity_ = 0;
};

} // namespace

/// What a checked launch needs on its device.
class CheckBuffers {
public:
  Context* prepare(const PooledStream& stream, const CheckedLaunch& launch,
                   std::vector<Bounds> foreign) {
    if (const std::uint64_t now = usm_history().time(); now != regions_time_) {
      const std::vector<Region> regions = usm_history().regions();
      fields_.allocations = regions_.upload(stream, regions);
      fields_.allocation_count = regions.size();
      regions_time_ = now;
    }
    fields_.foreign_count = foreign.size();
    std::vector<Bounds> others = std::move(foreign);
    others.insert(others.end(), launch.buffers.begin(), launch.buffers.end());
    fields_.others = others_.upload(stream, others);
    fields_.other_count = others.size();
    fields_.submitted_at = launch.submitted_at;
    fields_.counters =
        counters_.upload(stream, std::vector<SiteCounters>(launch.kernel.code.sites.size()));
    fields_.log = log_.reserve(stream.device(), log_capacity);
    return context_.upload(stream, {fields_});
  }

  /// For each site that failed, the fault of its lowest work-item.
  std::vector<Finding> findings(const PooledStream& stream, const std::vector<Site>& sites) const {
    const std::uint64_t logged =
        std::min(context_.download(stream, 1).front().logged, log_capacity);
    if (logged == 0) return {};
    const std::vector<SiteCounters> counters = counters_.download(stream, sites.size());
    std::vector<Fault> faults = log_.download(stream, logged);
    std::ranges::sort(faults, {},
                      [](const Fault& fault) { return std::tie(fault.site, fault.item); });
    std::vector<Finding> findings;
    for (const Fault& fault : faults)
      if (findings.empty() || findings.back().fault.site != fault.site)
        findings.push_back({sites.at(fault.site), fault, counters.at(fault.site).faults});
    return findings;
  }

private:
  Context fields_{};
  std::uint64_t regions_time_ = 0;
  DeviceArray<Context> context_;
  DeviceArray<Region> regions_;
  DeviceArray<Bounds> others_;
  DeviceArray<SiteCounters> counters_;
  DeviceArray<Fault> log_;
};

namespace {

/// They are kept for another launch once the last pointer to them has gone.
std::shared_ptr<CheckBuffers> acquire_buffers(const Device& device) {
  static auto& idle = *new std::multimap<const Device*, CheckBuffers*>;
  static constinit os::LeafMutex mutex;
  std::unique_lock lock(mutex);
  const auto found = idle.extract(&device);
  lock.unlock();
  return {found ? found.mapped() : new CheckBuffers, [&device](CheckBuffers* buffers) {
            const std::lock_guard lock(mutex);
            idle.emplace(&device, buffers);
          }};
}

std::vector<const void*> words_of(Launch& launch) {
  const std::span<const std::byte> closure = launch.closure.span().subspan(sizeof(ClosureHeader));
  std::vector<const void*> words(closure.size() / sizeof(void*));
  std::copy_n(closure.data(), words.size() * sizeof(void*),
              reinterpret_cast<std::byte*>(words.data()));
  return words;
}

/// The memory that the closure points to, and that the program got from the device's native API.
std::vector<Bounds> foreign_memory(Launch& launch, Device& device) {
  std::vector<Bounds> found;
  for (const void* word : words_of(launch))
    if (word && !usm_history().find(address_of(word)))
      if (const std::span<const std::byte> block = device.native_allocation(word); !block.empty())
        found.push_back({address_of(block.data()), block.size()});
  return found;
}

Barriers barriers_on(const Device& device) {
  const bool survives_missed_barriers = device.target().model == TargetDescription::Model::simd;
  return survives_missed_barriers ? Barriers::checked : Barriers::trusted;
}

} // namespace

LaunchChecker::LaunchChecker(Launch& launch, const Device& device, int dimensions,
                             bool is_hierarchical)
    : launch_{checked_kernel(*launch.image, barriers_on(device)),
              device,
              launch.geometry,
              dimensions,
              is_hierarchical,
              usm_history().time()} {
  report_kernel(&launch_.kernel);
  const std::span<const std::byte> own = launch.closure.span();
  const ClosureHeader header{nullptr, own.size(), launch.geometry.local_bytes};
  std::vector<std::byte> closure(sizeof header + own.size());
  std::memcpy(closure.data(), &header, sizeof header);
  std::ranges::copy(own, closure.begin() + sizeof header);
  launch.closure = Bytes(closure.data(), closure.size());
  launch.image = &launch_.kernel.image;
}

void LaunchChecker::allow_buffer(Launch& launch, const Binding* accessor, const void* start,
                                 std::size_t bytes) {
  if (std::ranges::count(words_of(launch), accessor) > 0)
    launch_.buffers.push_back({address_of(start), bytes});
}

void LaunchChecker::prepare(Launch& launch, const PooledStream& stream) {
  buffers_ = acquire_buffers(stream.device());
  Context* context = buffers_->prepare(stream, launch_, foreign_memory(launch, stream.device()));
  std::memcpy(&launch.closure.span()[offsetof(ClosureHeader, context)],
              static_cast<const void*>(&context), sizeof(void*));
}

void LaunchChecker::report_faults(const PooledStream& stream) {
  try {
    for (const Finding& finding : buffers_->findings(stream, launch_.kernel.code.sites))
      report(finding, launch_);
  } catch (const Error&) { // NOLINT(bugprone-empty-catch)
    // The device has failed. The program learns of that where it would without the checks.
  }
  buffers_.reset();
}

} // namespace cliffless::check
