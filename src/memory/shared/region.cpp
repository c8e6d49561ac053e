#include "memory/shared/region.hpp"

#include "support/read_integer.hpp"

#include "record/recorder.hpp"

#include <sys/mman.h>

namespace cliffless::shared {
namespace {

constexpr std::size_t greatest_ramp_bytes = 16 * mebibyte;

/// A fault costs as much as moving some hundreds of kibibytes. Once the faults have cost about as
/// much as moving the whole region, the blocks grow.
constexpr std::size_t few_faults = 64, bytes_for_each_fault = 256 * kibibyte;
constexpr std::size_t scattered_block_factor = 256;

int protection_of(Holder holder) {
  return holder == Holder::host   ? PROT_READ | PROT_WRITE
         : holder == Holder::both ? PROT_READ
                                  : PROT_NONE;
}

} // namespace

Region::Region(Device& device, Transfers& transfers, std::size_t bytes, std::size_t alignment)
    : device(device), mirror_(*device.overlay_memory(), transfers, bytes, alignment),
      states_(mirror_.range()) {}

void Region::give_to_device(AddressRange bytes, DeviceAccess access) {
  faults_ = 0;
  const AddressRange pages = bytes.rounded_out(page_bytes);
  const AddressRange discarded =
      access == DeviceAccess::overwrite ? bytes.rounded_in(page_bytes) : AddressRange{};
  const auto attempt = [&] {
    return access == DeviceAccess::read ? share_changes(pages) : take_from_host(pages, discarded);
  };
  if (attempt()) return;
  recall();
  attempt();
}

// A page that stops being the host's is protected before it is uploaded, so that no thread's write
// slips in behind.

bool Region::share_changes(AddressRange pages) {
  bool has_mappings = true;
  states_.for_each(pages, [&](AddressRange part, Holder holder) {
    if (holder != Holder::host) return;
    if (part.size() == page_bytes &&
        hot_pages_.is_hot(part.begin, {mirror_.host_copy(part), page_bytes}))
      return mirror_.upload(part);
    has_mappings = has_mappings && mirror_.protect(part, PROT_READ);
    if (!has_mappings) return;
    mirror_.upload(part);
    states_.assign(part, Holder::both);
  });
  mirror_.finish();
  return has_mappings;
}

bool Region::take_from_host(AddressRange pages, AddressRange discarded) {
  if (const auto run = states_.run_at(pages.begin);
      run.holder == Holder::device && run.range.end >= pages.end)
    return true;
  bool is_lent = false;
  states_.for_each(pages, [&](AddressRange, Holder holder) { is_lent |= holder >= Holder::both; });
  if (is_lent && !mirror_.protect(pages, PROT_NONE)) return false;

  if (discarded.empty()) discarded = {pages.end, pages.end};
  for (const AddressRange kept :
       {AddressRange{pages.begin, discarded.begin}, AddressRange{discarded.end, pages.end}})
    states_.for_each(kept, [&](AddressRange part, Holder holder) {
      if (holder == Holder::host) mirror_.upload(part);
    });
  mirror_.finish();
  states_.assign(pages, Holder::device);
  return true;
}

void Region::recall() { take_from_host(range(), {}); }

/// A host that comes from a run of pages that it already has gets as many again, so a sweep in
/// either direction, by any number of threads, doubles its stride at each fault.
AddressRange Region::window(AddressRange page, PageStates::Run run, Holder target) const {
  const bool is_scattered = faults_ > few_faults + range().size() / bytes_for_each_fault;
  AddressRange window = AddressRange::block_at(
      page.begin, block_bytes_ * (is_scattered ? scattered_block_factor : 1));
  const auto stride_from = [&](Address neighbour) -> std::size_t {
    if (!range().contains(neighbour)) return 0;
    const PageStates::Run behind = states_.run_at(neighbour);
    return behind.holder >= target ? std::min(behind.range.size(), greatest_ramp_bytes) : 0;
  };
  if (window.begin <= run.range.begin)
    window.end = std::max(window.end, run.range.begin + stride_from(run.range.begin - 1));
  if (window.end >= run.range.end)
    window.begin = std::min(window.begin, run.range.end - stride_from(run.range.end));
  return window.within(run.range);
}

bool Region::lend(AddressRange page, bool writes) {
  const PageStates::Run run = states_.run_at(page.begin);
  // The two copies of a page that was never written may differ, so the host's becomes the truth.
  const Holder target = writes || run.holder == Holder::nobody ? Holder::host : Holder::both;
  // Another thread got there first.
  if (run.holder >= target) return mirror_.protect(run.range, protection_of(run.holder));

  ++faults_;
  const AddressRange pages = writers.avoid(window(page, run, target), page);
  const bool downloads = run.holder == Holder::device;
  const record::Scope recorded(record::Activity::shared_fault, downloads ? pages.size() : 0,
                               range().begin);
  if (downloads) mirror_.download(pages);
  mirror_.finish();
  if (!mirror_.protect(pages, protection_of(target))) return false;
  states_.assign(pages, target);
  return true;
}

void Region::lend_all() {
  states_.for_each(range(), [&](AddressRange part, Holder holder) {
    if (holder == Holder::device) mirror_.download(part);
  });
  mirror_.finish();
  std::ignore = mirror_.protect(range(), protection_of(Holder::host));
  states_.assign(range(), Holder::host);
}

std::size_t Region::bytes_on_device() const {
  std::size_t bytes = 0;
  states_.for_each(range(), [&](AddressRange part, Holder holder) {
    if (holder == Holder::device) bytes += part.size();
  });
  return bytes;
}

AddressRange Region::first_run(AddressRange bytes) const {
  if (const auto run = states_.run_at(bytes.begin); run.holder == Holder::host)
    return mirror_.first_piece(bytes.within(run.range));
  for (Address next = bytes.begin; next < std::min(bytes.end, range().end);) {
    const PageStates::Run run = states_.run_at(next);
    if (run.holder == Holder::host) return {bytes.begin, next};
    next = run.range.end;
  }
  return bytes;
}

const std::byte* Region::host_source(AddressRange bytes) {
  if (states_.run_at(bytes.begin).holder != Holder::host || first_run(bytes) != bytes)
    return nullptr;
  return mirror_.host_copy(bytes);
}

std::optional<std::uint64_t> Region::peek(AddressRange bytes) {
  const Holder holder = states_.run_at(bytes.begin).holder;
  if (holder != Holder::host && holder != Holder::both) return std::nullopt;
  return read_integer(mirror_.host_copy(bytes), bytes.size());
}

void Region::move_to_host() {
  recall();
  mirror_.move_to_host();
}

} // namespace cliffless::shared
