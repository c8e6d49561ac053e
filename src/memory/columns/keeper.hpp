// Keeps one allocation in the layout that its policy advises, and the declared one for all who
// look.
//
// Columns are a copy of some fields. The records stay, and hold the other fields. While there are
// columns, each record is in one of two states:
//
//   lent     Its own bytes are current. It has been given to a command or to the host to write, and
//            the next kernel on columns first converts it again.
//   other    The columns are current. The record is too, unless a kernel has written to them since.
#pragma once

#include "memory/columns/columns.hpp"
#include "memory/columns/order.hpp"
#include "memory/columns/policy.hpp"
#include "memory/columns/veil.hpp"

#include <mutex>

namespace cliffless::columns {

/// An allocation that may get columns.
struct Site {
  /// What could see its records without a command or an accessor.
  enum class Exposure : std::uint8_t {
    none,     ///< It is a buffer's.
    foreign,  ///< Other libraries, as for all USM.
    mirrored, ///< Also the host, which borrows pages from the device.
    direct,   ///< Also the host, whose memory it is.
  };

  /// "the buffer of 192 MiB", for remarks.
  std::string name() const;

  AddressRange bytes;
  AddressRange pages; ///< Where a fault concerns it.
  Device* device = nullptr;
  Exposure exposure = Exposure::none;
  bool is_shared = false;
};

/// The caller of any member but `site` and has_columns() holds the mutex.
class Keeper {
public:
  explicit Keeper(const Site& site);

  /// As Policy::note_launch.
  bool note_launch(const RecordUse& use, Address pointer, std::uint64_t items);
  /// Follows the policy's advice, and brings the columns up to date if there are any.
  void prepare_columns(Lane& lane);
  /// Adds what with_columns() needs for a use that note_launch() has admitted, unless the kernel's
  /// own pointer will do.
  void map(const RecordUse& use, Address pointer, std::vector<ColumnMap>& maps,
           std::vector<std::byte*>& pointers);

  enum class Access : std::uint8_t { read, write, overwrite };
  /// Gives some bytes their declared layout, for the lane's next command or, if it is null, for the
  /// host. With `in_place` they must be at their own addresses, and otherwise at place_of().
  void expose(Lane* lane, AddressRange bytes, Access access, bool in_place);
  Address place_of(Address address) const { return veil_ ? veil_->place_of(address) : address; }

  /// Returns to the declared layout, in time for the lane's next command or for the host.
  void retreat(Lane* lane, const std::string& reason);
  /// Also frees the columns. With `for_good` there will never be any again.
  void give_up(const std::string& reason, bool for_good);
  /// The contents are no longer needed, and no command uses them.
  void discard();
  /// The host has touched it while it had no columns. Needs no lock.
  void note_fault() { host_has_looked_ = true; }

  /// While this is false the host may use the records, as far as the program's own commands allow.
  bool has_columns() const { return has_columns_; }
  bool holds_memory() const { return columns_.has_value(); }
  bool has_given_up() const { return has_given_up_; }

  const Site site;
  std::mutex mutex;
  Order order;

private:
  bool may_convert();
  void convert(Lane& lane, const Layout& layout);
  /// Whole records, by their numbers.
  AddressRange records_of(AddressRange bytes) const;
  void move(Conversion direction, Lane* lane, AddressRange records);
  void write_back(Lane* lane, AddressRange records);
  void drop_columns(Lane* lane);

  Policy policy_;
  std::optional<Columns> columns_; ///< Their memory may outlast their use.
  std::optional<Veil> veil_;
  std::atomic<bool> has_columns_ = false, host_has_looked_ = false;
  AddressRange lent_;
  std::uint32_t written_columns_ = 0; ///< Ever, so that one kernel converts them back.
  bool is_dirty_ = false;
  /// Commands that began before there was a keeper are among the order's users.
  bool knows_all_users_ = false;
  bool has_given_up_ = false;
};

} // namespace cliffless::columns
