#include "check/check.hpp"

#include "check/report.hpp"
#include "runtime/scheduler.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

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

  T* upload(const Lane& lane, const std::vector<T>& values) {
    reserve(lane.device(), values.size());
    copy(lane, data_, values.data(), values.size());
    return data_;
  }

  std::vector<T> download(const Lane& lane, std::size_t count) const {
    std::vector<T> values(count);
    copy(lane, values.data(), data_, count);
    return values;
  }

private:
  static void copy(const Lane& lane, T* to, const T* from, std::size_t count) {
    if (count > 0) lane.stream().wait(lane.stream().copy(to, from, count * sizeof(T), nullptr));
  }

  T* data_ = nullptr;
  std::size_t capacity_ = 0;
};

/// What a checked launch needs on its device.
class Bench {
public:
  Context* prepare(const Lane& lane, const LaunchRecord& launch, std::vector<Bounds> foreign) {
    if (const std::uint64_t now = ledger().time(); now != regions_time_) {
      const std::vector<Region> regions = ledger().regions();
      known_.allocations = regions_.upload(lane, regions);
      known_.allocation_count = regions.size();
      regions_time_ = now;
    }
    known_.foreign_count = foreign.size();
    std::vector<Bounds> others = std::move(foreign);
    others.insert(others.end(), launch.buffers.begin(), launch.buffers.end());
    known_.others = others_.upload(lane, others);
    known_.other_count = others.size();
    known_.submitted_at = launch.submitted_at;
    known_.tallies = tallies_.upload(lane, std::vector<Tally>(launch.kernel.code.sites.size()));
    known_.log = log_.reserve(lane.device(), log_capacity);
    return context_.upload(lane, {known_});
  }

  /// For each site that failed, the fault of its lowest work-item.
  std::vector<Finding> findings(const Lane& lane, const std::vector<Site>& sites) const {
    const std::uint64_t logged = std::min(context_.download(lane, 1).front().logged, log_capacity);
    if (logged == 0) return {};
    const std::vector<Tally> tallies = tallies_.download(lane, sites.size());
    std::vector<Fault> faults = log_.download(lane, logged);
    std::ranges::sort(faults, {},
                      [](const Fault& fault) { return std::tie(fault.site, fault.item); });
    std::vector<Finding> findings;
    for (const Fault& fault : faults)
      if (findings.empty() || findings.back().fault.site != fault.site)
        findings.push_back({sites.at(fault.site), fault, tallies.at(fault.site).faults});
    return findings;
  }

private:
  Context known_{};
  std::uint64_t regions_time_ = 0;
  DeviceArray<Context> context_;
  DeviceArray<Region> regions_;
  DeviceArray<Bounds> others_;
  DeviceArray<Tally> tallies_;
  DeviceArray<Fault> log_;
};

/// It is kept for another launch once the last pointer to it has gone.
std::shared_ptr<Bench> borrow_bench(const Device& device) {
  static auto& idle = *new std::multimap<const Device*, Bench*>;
  static constinit std::mutex mutex;
  std::unique_lock lock(mutex);
  const auto found = idle.extract(&device);
  lock.unlock();
  return {found ? found.mapped() : new Bench, [&device](Bench* bench) {
            const std::lock_guard lock(mutex);
            idle.emplace(&device, bench);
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
    if (word && !ledger().find(reinterpret_cast<std::uintptr_t>(word)))
      if (const std::span<const std::byte> block = device.native_allocation(word); !block.empty())
        found.push_back({reinterpret_cast<std::uintptr_t>(block.data()), block.size()});
  return found;
}

} // namespace

void add_checks(Launch& launch, const Device& device, int dimensions, bool is_hierarchical) {
  const bool survives_missed_barriers = device.target().model == TargetDescription::Model::simd;
  CheckedKernel& kernel = checked_kernel(
      *launch.image, survives_missed_barriers ? Barriers::checked : Barriers::trusted);
  report_kernel(&kernel);

  const std::span<const std::byte> own = launch.closure.span();
  const ClosureHeader header{nullptr, own.size(), launch.geometry.local_bytes};
  std::vector<std::byte> closure(sizeof header + own.size());
  std::memcpy(closure.data(), &header, sizeof header);
  std::ranges::copy(own, closure.begin() + sizeof header);
  launch.closure = Bytes(closure.data(), closure.size());
  launch.image = &kernel.image;
  launch.checked =
      std::make_shared<LaunchRecord>(kernel, dimensions, is_hierarchical, ledger().time());
}

void admit_buffer(Launch& launch, const Binding* accessor, const void* start, std::size_t bytes) {
  if (std::ranges::count(words_of(launch), accessor) > 0)
    launch.checked->buffers.push_back({reinterpret_cast<std::uintptr_t>(start), bytes});
}

Ticket run(Launch& launch, const Lane& lane, const std::function<Ticket()>& issue) {
  const std::shared_ptr<Bench> bench = borrow_bench(lane.device());
  Context* context = bench->prepare(lane, *launch.checked, foreign_memory(launch, lane.device()));
  std::memcpy(&launch.closure.span()[offsetof(ClosureHeader, context)],
              static_cast<const void*>(&context), sizeof(void*));
  const Ticket ticket = issue();

  const auto conclude = [bench, &lane, record = launch.checked, geometry = launch.geometry] {
    try {
      for (const Finding& finding : bench->findings(lane, record->kernel.code.sites))
        report(finding, *record, geometry, lane.device());
    } catch (const Error&) { // NOLINT(bugprone-empty-catch)
      // The device has failed. The program hears of that where it would without the checks.
    }
  };
  // Otherwise the report comes first, in case the wrong results end the program.
  if (launch.checked->kernel.code.may_wait_for_host)
    scheduler().run_in_background(conclude);
  else
    conclude();
  return ticket;
}

bool is_faulty(const Operand& operand, const char* operation) {
  const Bounds wanted{reinterpret_cast<std::uintptr_t>(operand.address), operand.box.bytes()};
  if (!is_on() || operand.binding || wanted.bytes == 0) return false;
  const std::optional<Entry> entry = ledger().find(wanted.start);
  if (!entry || entry->is_given_back) return false;
  const Bounds allowed{entry->region.start, entry->is_freed() ? 0 : entry->region.bytes};
  if (allowed.hold(wanted.start, wanted.bytes)) return false;
  report(operation, wanted, *entry);
  return true;
}

} // namespace cliffless::check
