// Keeps one allocation in the layout that its policy advises, and restores the declared layout for
// whatever needs that.
//
// Columns are a copy of some fields. The records stay, and hold the other fields. While there are
// columns, they are current, and so are the records unless a kernel has written to the columns. The
// exception is one range of records that the host or a command may have written in the declared
// layout. There the columns are stale, and the next kernel on columns first converts it again.
#pragma once

#include "memory/columns/column_memory.hpp"
#include "memory/columns/conversion_order.hpp"
#include "memory/columns/hidden_pages.hpp"
#include "memory/columns/policy.hpp"
#include "os/lock_order.hpp"

namespace cliffless::columns {

/// An allocation that may get columns.
struct RecordArray {
  /// What could see its records without a command or an accessor.
  enum class Visibility : std::uint8_t {
    commands,  ///< Nothing: it is a buffer's.
    libraries, ///< Other libraries, as for all USM.
    mirrored,  ///< Also the host, to which pages migrate from the device.
    direct,    ///< Also the host, whose memory it is.
  };

  /// "a buffer of 192 MiB", for remarks.
  std::string name() const;
  bool is_usm() const { return visibility != Visibility::commands; }
  bool is_on_host() const { return device->properties().shares_host_memory; }

  AddressRange bytes;
  AddressRange pages; ///< Where a fault concerns it.
  Device* device = nullptr;
  Visibility visibility = Visibility::commands;
  bool is_shared = false;
};

/// The caller of any member but `array` and has_columns() holds the mutex.
class ColumnStore {
public:
  explicit ColumnStore(const RecordArray& array);

  /// As Policy::note_launch.
  bool note_launch(const RecordUse& use, Address pointer, std::uint64_t items);
  /// Follows the policy's advice, and brings the columns up to date if there are any.
  void prepare_columns(PooledStream& stream);
  /// Adds what with_columns() needs for a use that note_launch() has accepted, unless the kernel's
  /// own pointer will do.
  void map(const RecordUse& use, Address pointer, std::vector<ColumnMap>& maps,
           std::vector<std::byte*>& pointers);

  enum class Access : std::uint8_t { read, write, overwrite };
  /// Gives some bytes their declared layout, for the stream's next command or, without a stream,
  /// for the host. They are then at current_address(), which with `in_place` is their own.
  void use_declared_layout(PooledStream* stream, AddressRange bytes, Access access, bool in_place);
  Address current_address(Address address) const {
    return hidden_pages_ ? hidden_pages_->current_address(address) : address;
  }

  /// Returns to the declared layout, in time for the stream's next command or for the host.
  void restore_layout(PooledStream* stream, const std::string& reason);
  /// Also frees the columns. If `permanently`, there will never be any again.
  void free_columns(const std::string& reason, bool permanently);
  /// The contents are no longer needed, and no command uses them.
  void discard();
  /// The host has touched it while it had no columns. Needs no lock.
  void note_fault() { has_host_faulted_ = true; }

  /// While this is false the host may use the records, as far as the program's own commands allow.
  bool has_columns() const { return has_columns_; }
  bool holds_memory() const { return columns_.has_value(); }
  bool is_disabled() const { return is_disabled_; }

  const RecordArray array;
  os::Mutex<os::Rank::column_store> mutex;
  ConversionOrder order;

private:
  bool may_convert();
  void convert(PooledStream& stream, const Layout& layout);
  /// Whole records, by their numbers.
  AddressRange records_of(AddressRange bytes) const;
  void run_conversion(Conversion direction, PooledStream* stream, AddressRange records);
  void write_back(PooledStream* stream, AddressRange records);
  void drop_columns(PooledStream* stream);

  Policy policy_;
  std::optional<ColumnMemory> columns_; ///< Their memory may outlast their use.
  std::optional<HiddenPages> hidden_pages_;
  std::atomic<bool> has_columns_ = false, has_host_faulted_ = false;
  AddressRange stale_;
  std::uint32_t written_columns_ = 0; ///< Ever, so that one kernel converts them back.
  bool is_dirty_ = false;
  /// Commands that began before there was a store are among the order's users.
  bool knows_all_users_ = false;
  bool is_disabled_ = false;
};

} // namespace cliffless::columns
