// The one place that knows all memory that commands use.
#pragma once

#include "jit/jit.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <set>

namespace cliffless {

/// Unique in the process. The runtime's own memory belongs to ContextId{}.
enum class ContextId : std::uint64_t {};

struct Allocation {
  std::byte* address = nullptr;
  std::size_t bytes = 0;
  Device* device = nullptr;
  MemoryKind kind = MemoryKind::host;
  ContextId context{};
};

/// Thread-safe. Finding an address that this thread found lately takes no lock.
class AllocationTable final : public AllocationFinder {
public:
  void* allocate(Device& device, std::size_t bytes, std::size_t alignment, MemoryKind kind,
                 ContextId context);
  /// Takes the allocation that starts at `address` out of the table, if there is one. The memory
  /// stays valid until it is passed to free().
  std::optional<Allocation> forget(const void* address);
  static void free(const Allocation& allocation);

  /// The allocation that an address is in. One past the end counts.
  std::optional<Allocation> owner_of(const void* address) const;

  /// Notes that kernels use the program's own memory in place. Loans may overlap one another, and
  /// may lie in an allocation.
  void begin_loan(const void* address, std::size_t bytes);
  void end_loan(const void* address, std::size_t bytes);

  std::optional<AllocationExtent> find(const void* address) const override;
  std::optional<AllocationExtent> first_from(std::uintptr_t address) const override;
  std::optional<std::uint64_t> peek(const void* address, std::size_t bytes) const override;

private:
  using Loan = std::pair<std::uintptr_t, std::uintptr_t>; ///< Its start and its end.

  /// Loans that overlap, directly or through others. To a kernel they are one allocation. A large
  /// group is not divided each time that a loan ends, so it may cover more than its loans do.
  struct LoanGroup {
    std::uintptr_t end = 0;
    std::size_t live = 0, ended = 0;
  };

  struct Entry {
    AllocationExtent extent;
    bool is_open_to_host = false; ///< The host may touch every byte of it.
  };

  /// Null, or valid until this thread calls it again.
  const Entry* look_up(std::uintptr_t address) const;
  const Allocation* find_owned(std::uintptr_t address) const;
  void join_group(Loan loan);

  mutable std::mutex mutex_;
  std::map<std::uintptr_t, Allocation> owned_;
  std::multiset<Loan> loans_;
  std::map<std::uintptr_t, LoanGroup> lent_;
};

AllocationTable& allocations();

} // namespace cliffless
