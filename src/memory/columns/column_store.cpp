#include "memory/columns/column_store.hpp"

#include "memory/columns/process_state.hpp"
#include "memory/columns/store_table.hpp"
#include "memory/shared/shared_memory.hpp"
#include "support/error.hpp"

namespace cliffless::columns {
namespace {

using Visibility = RecordArray::Visibility;

/// Conversions start at a multiple of this many records, which keeps them aligned.
constexpr std::size_t record_granule = 64;
/// More than one stale record in this many is as bad as all being stale.
constexpr std::size_t greatest_stale_part = 8;

AddressRange hull_of(AddressRange a, AddressRange b) {
  return a.empty() ? b : AddressRange{std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

std::string describe(const Layout& layout) {
  return std::to_string(column_bytes(layout)) + " of each record's " +
         std::to_string(layout.record) + " bytes in " + std::to_string(layout.columns.size()) +
         (layout.columns.size() == 1 ? " column" : " columns");
}

} // namespace

std::string RecordArray::name() const {
  const bool is_small = bytes.size() < mebibyte;
  return std::string(!is_usm()   ? "a buffer"
                     : is_shared ? "a shared allocation"
                                 : "a device allocation") +
         " of " + std::to_string(divide_up(bytes.size(), is_small ? kibibyte : mebibyte)) +
         (is_small ? " KiB" : " MiB");
}

ColumnStore::ColumnStore(const RecordArray& array)
    : array(array), policy_(array.bytes.size(), Costs::of(array.device->target()), is_eager()) {}

bool ColumnStore::note_launch(const RecordUse& use, Address pointer, std::uint64_t items) {
  if (is_disabled_ || (use.is_host_visible && array.visibility == Visibility::direct)) return false;
  if (has_host_faulted_.exchange(false) && !has_columns_)
    policy_.note_declared_access(array.bytes.size(), true);
  return policy_.note_launch(use, pointer - array.bytes.begin, items);
}

/// False if it may not yet. Throws if it never may.
bool ColumnStore::may_convert() {
  if (!knows_all_users_ || !order.users.are_done_outside(array.device) ||
      !process_allows_columns(array) || host_may_write(array.bytes))
    return false;
  if (array.visibility != Visibility::direct) return true;
  if (!hidden_pages_) hidden_pages_.emplace(array.pages, userfaultfd());
  return hidden_pages_->may_hide();
}

void ColumnStore::prepare_columns(PooledStream& stream) {
  if (!knows_all_users_ && IssueGuard::is_alone()) {
    order.users.add_all_streams();
    knows_all_users_ = true;
  }
  if (policy_.advises_restoring()) return restore_layout(&stream, "they cost more than they saved");
  if (!has_columns_ && columns_ && !policy_.expects_columns() &&
      order.users.are_done_outside(nullptr))
    columns_.reset();

  try {
    if (const std::optional<Layout> layout = policy_.advice(); layout && may_convert())
      convert(stream, *layout);
  } catch (const Error& error) {
    const bool is_short = error.kind() == Error::Kind::out_of_memory;
    if (!has_columns_) policy_.note_restored();
    free_columns(error.what(), !is_short);
  }

  if (!has_columns_ || stale_.empty()) return;
  if (host_may_write(array.bytes))
    return restore_layout(&stream, "the host is writing to a part of it");
  run_conversion(Conversion::to_columns, &stream, stale_);
  stale_ = {};
}

void ColumnStore::convert(PooledStream& stream, const Layout& layout) {
  drop_columns(&stream);
  if (columns_ && columns_->layout() != layout) {
    order.users.wait();
    columns_.reset();
  }
  if (!columns_) {
    const std::size_t bytes = divide_up(array.bytes.size(), layout.record) * column_bytes(layout);
    if (bytes > array.device->available_bytes() / 2)
      throw Error(Error::Kind::out_of_memory,
                  "its columns would take over half of the free memory");
    columns_.emplace(*array.device, array.bytes.size(), layout);
    written_columns_ = 0;
  }

  // All records count as stale until they are converted, so a failure loses nothing.
  stale_ = {0, columns_->record_count()};
  is_dirty_ = false;
  // From here on a fault waits for our lock. One that has come sooner may yet get its page.
  has_columns_ = true;
  if (array.visibility == Visibility::mirrored && shared::is_serving_host_fault()) {
    if (policy_.present()) policy_.note_restored();
    return drop_columns(&stream);
  }
  // A kernel that writes only to columns would leave the host its copy of the records.
  if (array.visibility == Visibility::mirrored) shared::take_from_host(*array.device, array.bytes);
  if (array.visibility == Visibility::direct) {
    order.users.wait();
    hidden_pages_->hide();
  }
  run_conversion(Conversion::to_columns, &stream, stale_);
  stale_ = {};
  policy_.note_conversion(layout);
  remark(array.name() + " keeps " + describe(layout));
}

void ColumnStore::map(const RecordUse& use, Address pointer, std::vector<ColumnMap>& maps,
                      std::vector<std::byte*>& pointers) {
  if (!has_columns_) return;
  const Layout& layout = columns_->layout();
  const std::size_t offset = pointer - array.bytes.begin;
  const Pattern pattern{&use, std::uint32_t(offset % layout.record)};
  if (!fits(pattern, layout))
    throw Error(Error::Kind::build, "an atomic access at " + use.location + " spans columns");
  const std::uint32_t touched = columns_touched(pattern, layout, false);
  if (touched == 0 && !hidden_pages_) return;
  const std::uint32_t written = columns_touched(pattern, layout, true);
  written_columns_ |= written;
  is_dirty_ |= written != 0;

  ColumnMap& map = maps.emplace_back(use.pointer, layout.record, pattern.phase);
  pointers.push_back(pointer_to(current_address(pointer)));
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    if ((touched >> i & 1) == 0) continue;
    map.columns.push_back(layout.columns[i]);
    pointers.push_back(columns_->element(i, offset / layout.record));
  }
}

AddressRange ColumnStore::records_of(AddressRange bytes) const {
  const std::size_t record = columns_->layout().record;
  return AddressRange{(bytes.begin - array.bytes.begin) / record,
                      divide_up(bytes.end - array.bytes.begin, record)}
      .rounded_out(record_granule)
      .within({0, columns_->record_count()});
}

void ColumnStore::run_conversion(Conversion direction, PooledStream* stream, AddressRange records) {
  if (records.empty()) return;
  PooledStream& chosen =
      stream && &stream->device() == array.device
          ? *stream
          : PooledStream::internal(*array.device, PooledStream::Purpose::conversions);
  order.before_conversion(chosen);
  const std::uint32_t columns = direction == Conversion::to_records ? written_columns_ : UINT32_MAX;
  order.after_conversion(chosen, columns_->convert(direction, chosen,
                                                   pointer_to(current_address(array.bytes.begin)),
                                                   records.begin, records.end, columns));
}

void ColumnStore::write_back(PooledStream* stream, AddressRange records) {
  if (!is_dirty_) return;
  const AddressRange all{0, columns_->record_count()};
  const AddressRange kept = stale_.empty() ? AddressRange{all.end, all.end} : stale_;
  run_conversion(Conversion::to_records, stream, records.within({0, kept.begin}));
  run_conversion(Conversion::to_records, stream, records.within({kept.end, all.end}));
  if (records == all) is_dirty_ = false;
}

void ColumnStore::use_declared_layout(PooledStream* stream, AddressRange bytes, Access access,
                                      bool in_place) {
  const bool is_foreign = stream && &stream->device() != array.device;
  const bool needs_all = is_foreign || (array.visibility == Visibility::direct &&
                                        (in_place || bytes.within(array.bytes) != bytes));
  bytes = bytes.within(array.bytes);
  policy_.note_declared_access(needs_all ? array.bytes.size() : bytes.size(),
                               needs_all || access != Access::read);
  if (!has_columns_) return;
  if (access == Access::overwrite && bytes == array.bytes) is_dirty_ = false;
  if (is_foreign) return restore_layout(nullptr, "another device uses it");
  if (needs_all || policy_.advises_restoring())
    return restore_layout(stream,
                          "copies, the host or other kernels need the declared layout too often");

  const AddressRange records = records_of(bytes);
  if (access == Access::read) return write_back(stream, records);
  const auto is_large = [&](AddressRange range) {
    return range.size() > columns_->record_count() / greatest_stale_part;
  };
  if (is_large(hull_of(stale_, records)) && !is_large(records) && !host_may_write(array.bytes)) {
    run_conversion(Conversion::to_columns, stream, stale_);
    stale_ = {};
  }
  const AddressRange stale = hull_of(stale_, records);
  if (is_large(stale))
    return restore_layout(stream, "much of it is written in the declared layout");
  write_back(stream, stale);
  stale_ = stale;
}

void ColumnStore::drop_columns(PooledStream* stream) {
  if (!has_columns_) return;
  write_back(stream, {0, columns_->record_count()});
  if (hidden_pages_) {
    order.users.wait();
    hidden_pages_->restore();
  }
  has_columns_ = false;
}

void ColumnStore::restore_layout(PooledStream* stream, const std::string& reason) {
  if (has_columns_) {
    drop_columns(stream);
    policy_.note_restored();
    remark(array.name() + " gives up its columns: " + reason);
  }
  if (!stream) order.wait_for_conversion();
}

void ColumnStore::free_columns(const std::string& reason, bool permanently) {
  if (!has_columns_) remark(array.name() + " keeps its layout: " + reason);
  is_disabled_ |= permanently;
  restore_layout(nullptr, reason);
  if (columns_) order.users.wait();
  columns_.reset();
}

void ColumnStore::discard() {
  is_disabled_ = true;
  is_dirty_ = false;
  if (columns_) order.users.wait();
  hidden_pages_.reset();
  has_columns_ = false;
  columns_.reset();
}

} // namespace cliffless::columns
