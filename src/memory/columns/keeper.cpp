#include "memory/columns/keeper.hpp"

#include "memory/columns/process.hpp"
#include "memory/columns/table.hpp"
#include "memory/shared/shared_memory.hpp"
#include "support/error.hpp"

namespace cliffless::columns {
namespace {

using Exposure = Site::Exposure;

/// Conversions start at a multiple of this many records, which keeps them aligned.
constexpr std::size_t record_granule = 64;
/// To lend more than one record in this many is as bad as to lend all.
constexpr std::size_t greatest_lent_part = 8;

AddressRange hull_of(AddressRange a, AddressRange b) {
  return a.empty() ? b : AddressRange{std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

std::string describe(const Layout& layout) {
  return std::to_string(column_bytes(layout)) + " of each record's " +
         std::to_string(layout.record) + " bytes in " + std::to_string(layout.columns.size()) +
         (layout.columns.size() == 1 ? " column" : " columns");
}

} // namespace

std::string Site::name() const {
  const bool is_small = bytes.size() < mebibyte;
  return std::string(exposure == Exposure::none ? "a buffer"
                     : is_shared                ? "a shared allocation"
                                                : "a device allocation") +
         " of " + std::to_string(divide_up(bytes.size(), is_small ? kibibyte : mebibyte)) +
         (is_small ? " KiB" : " MiB");
}

Keeper::Keeper(const Site& site)
    : site(site), policy_(site.bytes.size(), Prices::of(site.device->target()), is_eager()) {}

bool Keeper::note_launch(const RecordUse& use, Address pointer, std::uint64_t items) {
  if (has_given_up_ || (use.meets_the_host && site.exposure == Exposure::direct)) return false;
  if (host_has_looked_.exchange(false) && !has_columns_) policy_.note_look(site.bytes.size(), true);
  return policy_.note_launch(use, pointer - site.bytes.begin, items);
}

/// False if the time is not right. Throws if it never will be.
bool Keeper::may_convert() {
  return knows_all_users_ && order.users.are_done_outside(site.device) &&
         process_allows_columns(site) && !host_may_write(site.bytes);
}

void Keeper::prepare_columns(Lane& lane) {
  if (!knows_all_users_ && OnItsWay::is_alone()) {
    order.users.add_all_lanes();
    knows_all_users_ = true;
  }
  if (policy_.advises_retreat()) return retreat(&lane, "they cost more than they saved");
  if (!has_columns_ && columns_ && !policy_.expects_columns() &&
      order.users.are_done_outside(nullptr))
    columns_.reset();

  try {
    if (const std::optional<Layout> layout = policy_.advice(); layout && may_convert())
      convert(lane, *layout);
  } catch (const Error& error) {
    const bool is_short = error.kind() == Error::Kind::out_of_memory;
    if (!has_columns_) policy_.note_retreat();
    give_up(error.what(), !is_short);
  }

  if (!has_columns_ || lent_.empty()) return;
  if (host_may_write(site.bytes)) return retreat(&lane, "the host is writing to a part of it");
  move(Conversion::to_columns, &lane, lent_);
  lent_ = {};
}

void Keeper::convert(Lane& lane, const Layout& layout) {
  drop_columns(&lane);
  if (columns_ && columns_->layout() != layout) {
    order.users.wait();
    columns_.reset();
  }
  if (!columns_) {
    const std::size_t bytes = divide_up(site.bytes.size(), layout.record) * column_bytes(layout);
    if (bytes > site.device->available_bytes() / 2)
      throw Error(Error::Kind::out_of_memory,
                  "its columns would take over half of the free memory");
    columns_.emplace(*site.device, site.bytes.size(), layout);
    written_columns_ = 0;
  }

  // All records count as lent until they are converted, so a failure loses nothing.
  lent_ = {0, columns_->record_count()};
  is_dirty_ = false;
  // From here on a fault waits for our lock. One that has come sooner may yet get its page.
  has_columns_ = true;
  if (site.exposure == Exposure::mirrored && shared::is_serving_host_fault()) {
    if (policy_.present()) policy_.note_retreat();
    return drop_columns(&lane);
  }
  if (site.exposure == Exposure::direct) {
    if (!veil_) veil_.emplace(site.pages, notices_every_access());
    order.users.wait();
    veil_->draw();
  }
  move(Conversion::to_columns, &lane, lent_);
  lent_ = {};
  policy_.note_conversion(layout);
  remark(site.name() + " keeps " + describe(layout));
}

void Keeper::map(const RecordUse& use, Address pointer, std::vector<ColumnMap>& maps,
                 std::vector<std::byte*>& pointers) {
  if (!has_columns_) return;
  const Layout& layout = columns_->layout();
  const std::size_t offset = pointer - site.bytes.begin;
  const Pattern pattern{&use, std::uint32_t(offset % layout.record)};
  if (!fits(pattern, layout))
    throw Error(Error::Kind::build, "an atomic access at " + use.location + " spans columns");
  const std::uint32_t touched = columns_touched(pattern, layout, false);
  if (touched == 0 && !veil_) return;
  const std::uint32_t written = columns_touched(pattern, layout, true);
  written_columns_ |= written;
  is_dirty_ |= written != 0;

  ColumnMap& map = maps.emplace_back(use.pointer, layout.record, pattern.phase);
  pointers.push_back(pointer_to(place_of(pointer)));
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    if ((touched >> i & 1) == 0) continue;
    map.columns.push_back(layout.columns[i]);
    pointers.push_back(columns_->element(i, offset / layout.record));
  }
}

AddressRange Keeper::records_of(AddressRange bytes) const {
  const std::size_t record = columns_->layout().record;
  return AddressRange{(bytes.begin - site.bytes.begin) / record,
                      divide_up(bytes.end - site.bytes.begin, record)}
      .rounded_out(record_granule)
      .within({0, columns_->record_count()});
}

void Keeper::move(Conversion direction, Lane* lane, AddressRange records) {
  if (records.empty()) return;
  Lane& chosen = lane && &lane->device() == site.device ? *lane : own_lane(*site.device);
  order.before_conversion(chosen);
  const std::uint32_t columns = direction == Conversion::to_records ? written_columns_ : UINT32_MAX;
  order.after_conversion(chosen, columns_->convert(direction, chosen,
                                                   pointer_to(place_of(site.bytes.begin)),
                                                   records.begin, records.end, columns));
}

void Keeper::write_back(Lane* lane, AddressRange records) {
  if (!is_dirty_) return;
  const AddressRange all{0, columns_->record_count()};
  const AddressRange kept = lent_.empty() ? AddressRange{all.end, all.end} : lent_;
  move(Conversion::to_records, lane, records.within({0, kept.begin}));
  move(Conversion::to_records, lane, records.within({kept.end, all.end}));
  if (records == all) is_dirty_ = false;
}

void Keeper::expose(Lane* lane, AddressRange bytes, Access access, bool in_place) {
  const bool is_foreign = lane && &lane->device() != site.device;
  const bool needs_all = is_foreign || (site.exposure == Exposure::direct &&
                                        (in_place || bytes.within(site.bytes) != bytes));
  bytes = bytes.within(site.bytes);
  policy_.note_look(needs_all ? site.bytes.size() : bytes.size(),
                    needs_all || access != Access::read);
  if (!has_columns_) return;
  if (access == Access::overwrite && bytes == site.bytes) is_dirty_ = false;
  if (is_foreign) return retreat(nullptr, "another device uses it");
  if (needs_all || policy_.advises_retreat())
    return retreat(lane, "copies, the host or other kernels need the declared layout too often");

  const AddressRange records = records_of(bytes);
  if (access == Access::read) return write_back(lane, records);
  const auto is_large = [&](AddressRange range) {
    return range.size() > columns_->record_count() / greatest_lent_part;
  };
  if (is_large(hull_of(lent_, records)) && !is_large(records) && !host_may_write(site.bytes)) {
    move(Conversion::to_columns, lane, lent_);
    lent_ = {};
  }
  const AddressRange lent = hull_of(lent_, records);
  if (is_large(lent)) return retreat(lane, "much of it is written in the declared layout");
  write_back(lane, lent);
  lent_ = lent;
}

void Keeper::drop_columns(Lane* lane) {
  if (!has_columns_) return;
  write_back(lane, {0, columns_->record_count()});
  if (veil_) {
    order.users.wait();
    veil_->lift();
  }
  has_columns_ = false;
}

void Keeper::retreat(Lane* lane, const std::string& reason) {
  if (has_columns_) {
    drop_columns(lane);
    policy_.note_retreat();
    remark(site.name() + " gives up its columns: " + reason);
  }
  if (!lane) order.wait_for_conversion();
}

void Keeper::give_up(const std::string& reason, bool for_good) {
  if (!has_columns_) remark(site.name() + " keeps its layout: " + reason);
  has_given_up_ |= for_good;
  retreat(nullptr, reason);
  if (columns_) order.users.wait();
  columns_.reset();
}

void Keeper::discard() {
  has_given_up_ = true;
  is_dirty_ = false;
  if (columns_) order.users.wait();
  veil_.reset();
  has_columns_ = false;
  columns_.reset();
}

} // namespace cliffless::columns
