#include "memory/shared/region.hpp"

namespace cliffless::shared {
namespace {

constexpr std::size_t max_readahead_bytes = 16 * mebibyte;

/// A fault costs as much as moving some hundreds of kibibytes. Once the faults have cost about as
/// much as moving the whole region, the blocks grow.
constexpr std::size_t few_faults = 64, bytes_for_each_fault = 256 * kibibyte;
constexpr std::size_t scattered_block_factor = 256;

os::Access host_access_to(Residency residency) {
  return residency == Residency::host   ? os::Access::read_write
         : residency == Residency::both ? os::Access::read
                                        : os::Access::none;
}

} // namespace

Region::Region(Device& device, Transfers& transfers, std::size_t bytes, std::size_t alignment)
    : device(device), mirror_(*device.overlay_memory(), transfers, bytes, alignment),
      states_(mirror_.range()) {}

void Region::give_to_device(AddressRange bytes, DeviceAccess access) {
  faults_ = 0;
  const AddressRange pages = bytes.rounded_out(os::page_bytes());
  const AddressRange discarded =
      access == DeviceAccess::overwrite ? bytes.rounded_in(os::page_bytes()) : AddressRange{};
  const auto attempt = [&] {
    return access == DeviceAccess::read ? upload_changes(pages) : take_from_host(pages, discarded);
  };
  if (attempt()) return;
  give_all_to_device();
  attempt();
}

// A page that stops being the host's is protected before it is uploaded, so that no thread's write
// slips in behind.

bool Region::upload_changes(AddressRange pages) {
  bool has_mappings = true;
  states_.for_each(pages, [&](AddressRange part, Residency residency) {
    if (residency != Residency::host) return;
    if (part.size() == os::page_bytes() &&
        hot_pages_.is_hot(part.begin, {mirror_.host_copy(part), part.size()}))
      return mirror_.upload(part);
    has_mappings = has_mappings && mirror_.protect(part, os::Access::read);
    if (!has_mappings) return;
    mirror_.upload(part);
    states_.assign(part, Residency::both);
  });
  mirror_.finish();
  return has_mappings;
}

bool Region::take_from_host(AddressRange pages, AddressRange discarded) {
  if (const auto run = states_.run_at(pages.begin);
      run.residency == Residency::device && run.range.end >= pages.end)
    return true;
  bool host_has_some = false;
  states_.for_each(pages, [&](AddressRange, Residency residency) {
    host_has_some |= residency >= Residency::both;
  });
  if (host_has_some && !mirror_.protect(pages, os::Access::none)) return false;

  if (discarded.empty()) discarded = {pages.end, pages.end};
  for (const AddressRange kept :
       {AddressRange{pages.begin, discarded.begin}, AddressRange{discarded.end, pages.end}})
    states_.for_each(kept, [&](AddressRange part, Residency residency) {
      if (residency == Residency::host) mirror_.upload(part);
    });
  mirror_.finish();
  states_.assign(pages, Residency::device);
  return true;
}

void Region::give_all_to_device() { take_from_host(range(), {}); }

/// Read-ahead: a fault beside a run of pages that the host has fetches as many again, so a sweep in
/// either direction, by any number of threads, doubles its stride at each fault.
AddressRange Region::fetch_window(AddressRange page, PageStates::Run run, Residency target) const {
  const bool is_scattered = faults_ > few_faults + range().size() / bytes_for_each_fault;
  AddressRange window = AddressRange::block_at(
      page.begin, block_bytes_ * (is_scattered ? scattered_block_factor : 1));
  const auto stride_from = [&](Address neighbour) -> std::size_t {
    if (!range().contains(neighbour)) return 0;
    const PageStates::Run behind = states_.run_at(neighbour);
    return behind.residency >= target ? std::min(behind.range.size(), max_readahead_bytes) : 0;
  };
  if (window.begin <= run.range.begin)
    window.end = std::max(window.end, run.range.begin + stride_from(run.range.begin - 1));
  if (window.end >= run.range.end)
    window.begin = std::min(window.begin, run.range.end - stride_from(run.range.end));
  return window.within(run.range);
}

bool Region::give_to_host(AddressRange page, bool writes) {
  const PageStates::Run run = states_.run_at(page.begin);
  // The two copies of a page that was never written may differ, so the host's is made valid.
  const Residency target =
      writes || run.residency == Residency::nowhere ? Residency::host : Residency::both;
  // Another thread got there first.
  if (run.residency >= target) return mirror_.protect(run.range, host_access_to(run.residency));

  ++faults_;
  const AddressRange pages = writers.avoid(fetch_window(page, run, target), page);
  const bool downloads = run.residency == Residency::device;
  const record::Scope recorded(record::Activity::shared_fault, downloads ? pages.size() : 0,
                               range().begin);
  if (downloads) mirror_.download(pages);
  mirror_.finish();
  if (!mirror_.protect(pages, host_access_to(target))) return false;
  states_.assign(pages, target);
  return true;
}

void Region::give_all_to_host() {
  states_.for_each(range(), [&](AddressRange part, Residency residency) {
    if (residency == Residency::device) mirror_.download(part);
  });
  mirror_.finish();
  std::ignore = mirror_.protect(range(), host_access_to(Residency::host));
  states_.assign(range(), Residency::host);
}

std::size_t Region::bytes_on_device() const {
  std::size_t bytes = 0;
  states_.for_each(range(), [&](AddressRange part, Residency residency) {
    if (residency == Residency::device) bytes += part.size();
  });
  return bytes;
}

AddressRange Region::first_run(AddressRange bytes) const {
  if (const auto run = states_.run_at(bytes.begin); run.residency == Residency::host)
    return mirror_.first_piece(bytes.within(run.range));
  for (Address next = bytes.begin; next < std::min(bytes.end, range().end);) {
    const PageStates::Run run = states_.run_at(next);
    if (run.residency == Residency::host) return {bytes.begin, next};
    next = run.range.end;
  }
  return bytes;
}

const std::byte* Region::host_source(AddressRange bytes) {
  if (states_.run_at(bytes.begin).residency != Residency::host || first_run(bytes) != bytes)
    return nullptr;
  return mirror_.host_copy(bytes);
}

std::optional<std::uint64_t> Region::peek(AddressRange bytes) {
  const Residency residency = states_.run_at(bytes.begin).residency;
  if (residency != Residency::host && residency != Residency::both) return std::nullopt;
  return read_integer(mirror_.host_copy(bytes), bytes.size());
}

/// The host's copy must be current, and stays the only one that is.
void Region::hide_from_host() {
  std::ignore = mirror_.protect(range(), os::Access::none);
  states_.for_each(range(), [&](AddressRange part, Residency residency) {
    if (residency >= Residency::both) states_.assign(part, Residency::device);
  });
}

void Region::evict() {
  states_.for_each(range(), [&](AddressRange part, Residency residency) {
    if (residency == Residency::device) mirror_.download(part);
  });
  mirror_.finish();
  hide_from_host();
  mirror_.evict();
}

bool Region::restore() {
  hide_from_host();
  if (!mirror_.restore()) return false;
  states_.for_each(range(), [&](AddressRange part, Residency residency) {
    if (residency == Residency::device) mirror_.upload(part);
  });
  mirror_.finish();
  return true;
}

void Region::move_to_host() {
  give_all_to_device();
  mirror_.move_to_host();
}

} // namespace cliffless::shared
