#include "runtime/usm/memory_pool.hpp"

#include "check/log.hpp"
#include "os/lifecycle.hpp"
#include "runtime/usm/allocation.hpp"

#include <llvm/ADT/STLExtras.h>

#include <list>

namespace cliffless {
namespace {

using std::to_string;
using sycl::errc;

constexpr std::size_t most_spare_blocks = 256, share_of_memory = 16;

struct Block {
  void* address = nullptr;
  std::size_t bytes = 0;
  std::size_t requested = 0; ///< By its latest user.
  EventPtr freed{};          ///< Null while it is in use.
};

using Blocks = std::list<Block>;

} // namespace

struct MemoryPool::Reserve {
  Device& device;
  const std::size_t maximum;
  std::size_t threshold;
  std::size_t reserved = 0;  ///< All blocks.
  std::size_t lent = 0;      ///< The blocks that are in use.
  std::size_t requested = 0; ///< What was asked for of those.
  Blocks spare{};            ///< The oldest first.

  /// Moves the spare blocks that match to `leaving`, the oldest first.
  void give_up(Blocks& leaving, const std::function<bool(const Block&)>& matches) {
    for (auto next = spare.begin(); next != spare.end();)
      if (const auto block = next++; matches(*block)) {
        reserved -= block->bytes;
        leaving.splice(leaving.end(), spare, block);
      }
  }
};

namespace {

using ReservePtr = std::shared_ptr<MemoryPool::Reserve>;

struct Loan {
  ReservePtr reserve; ///< Null for memory beyond a pool's maximum.
  Block block;
};

struct Pools {
  os::Mutex<os::Rank::scheduler> mutex; ///< Also guards each Reserve, and the default pools.
  std::unordered_map<const void*, Loan> loans;
  std::set<ReservePtr> with_spare; ///< And perhaps some whose spare blocks have all gone.
};

constinit std::atomic<bool> has_lent = false;

Pools& pools() { return os::immortal<Pools>(); }

/// Waits for those whose free is in a stream, or soon will be. No lock may be held.
void release(const Blocks& blocks) {
  for (const Block& block : blocks) {
    if (block.freed->is_under_way() || block.freed->is_imminent()) {
      run_and_report(nullptr, [&] { block.freed->wait(); });
      usm::free(block.address);
    } else {
      auto work = make_host_work([address = block.address] { usm::free(address); });
      scheduler().submit(host_command(std::move(work), {block.freed}));
    }
  }
}

/// Whether the group's command would start after the event has ended, as it stands.
bool follows(const CommandGroup& group, const Event& event) {
  const auto implies_it = [&](const EventPtr& dependency) {
    const PooledStream* stream = dependency->stream();
    return stream ? stream == event.stream() && dependency->ticket() >= event.ticket()
                  : dependency->depends_on(event);
  };
  const Queue& queue = group.queue();
  const auto is_queues = [&](const std::weak_ptr<ErrorSink>& errors) {
    return !errors.owner_before(queue.errors) && !queue.errors.owner_before(errors);
  };
  return (queue.is_in_order() && is_queues(event.errors)) ||
         llvm::any_of(group.dependencies(), implies_it) || event.is_done();
}

/// Needs the mutex.
std::optional<Loan> end_loan(const void* address) {
  auto node = pools().loans.extract(address);
  if (!node) return std::nullopt;
  if (const auto& [reserve, block] = node.mapped(); reserve) {
    reserve->lent -= block.bytes;
    reserve->requested -= block.requested;
  }
  return std::move(node.mapped());
}

} // namespace

MemoryPool::MemoryPool(ContextId context, Device& device, const PoolOptions& options)
    : context(context), device(device), zeroes(options.zeroes),
      reserve_(std::make_shared<Reserve>(device, options.maximum, options.threshold)) {
  const std::size_t memory = device.properties().memory_bytes;
  if (options.maximum != SIZE_MAX && options.maximum > memory)
    throw sycl::exception(errc::memory_allocation,
                          "a memory pool cannot have " + to_string(options.maximum) +
                              " bytes, as its device has " + to_string(memory));
}

MemoryPool::~MemoryPool() {
  std::unique_lock lock(pools().mutex);
  reserve_->threshold = 0;
  lock.unlock();
  run_and_report(nullptr, release_excess);
}

std::shared_ptr<MemoryPool> MemoryPool::default_of(Context& context, Device& device) {
  context.check_member(device);
  const std::lock_guard lock(pools().mutex);
  std::shared_ptr<MemoryPool>& pool = context.default_pools[&device];
  if (!pool) pool = std::make_shared<MemoryPool>(context.id, device, PoolOptions{});
  return pool;
}

void* MemoryPool::allocate(CommandGroup& group, std::size_t bytes) {
  group.set_operation<Marker>();
  if (bytes == 0) return nullptr;
  has_lent = true;
  Reserve& own = *reserve_;
  std::unique_lock lock(pools().mutex);
  const bool is_beyond_maximum = bytes > own.maximum - own.lent;
  if (!is_beyond_maximum) {
    // Waste must not take a pool to its maximum.
    const std::size_t most_waste = own.maximum == SIZE_MAX ? bytes : 0;
    auto best = own.spare.end();
    for (auto block = own.spare.begin(); block != own.spare.end(); ++block)
      if (block->bytes >= bytes && block->bytes - bytes <= most_waste &&
          (best == own.spare.end() || block->bytes < best->bytes) && follows(group, *block->freed))
        best = block;
    if (best != own.spare.end()) {
      const Block block{best->address, best->bytes, bytes};
      group.depend_on(best->freed);
      own.spare.erase(best);
      own.lent += block.bytes;
      own.requested += bytes;
      pools().loans.emplace(block.address, Loan{reserve_, block});
      return block.address;
    }
  }

  const std::size_t counted = is_beyond_maximum ? 0 : bytes;
  const std::size_t allowance = device.properties().memory_bytes / share_of_memory;
  Blocks leaving;
  own.give_up(leaving, [&](const Block&) {
    const std::size_t spare_bytes = own.reserved - own.lent;
    return own.spare.size() > most_spare_blocks || counted > own.maximum - own.reserved ||
           (spare_bytes > own.threshold && spare_bytes - own.threshold > allowance);
  });
  const auto count = [&](std::size_t change) {
    for (std::size_t* size : {&own.reserved, &own.lent, &own.requested}) *size += change;
  };
  count(counted);
  lock.unlock();

  void* address = nullptr;
  try {
    release(leaving);
    address = usm::allocate_on_device(device, bytes, context);
  } catch (...) {
    lock.lock();
    count(-counted);
    throw;
  }
  if (zeroes) group.replace_marker(Fill{{nullptr, address, {bytes}}, Bytes("", 1)});
  if (is_beyond_maximum)
    group.queue().errors->report({std::make_exception_ptr(sycl::exception(
        errc::memory_allocation, "an allocation of " + to_string(bytes) +
                                     " bytes takes its memory pool beyond the maximum of " +
                                     to_string(own.maximum)))});
  lock.lock();
  pools().loans.emplace(address,
                        Loan{is_beyond_maximum ? nullptr : reserve_, {address, bytes, bytes}});
  return address;
}

void MemoryPool::free(CommandGroup& group, void* address) {
  group.set_operation<Marker>();
  if (!address) return;
  if (const std::lock_guard lock(pools().mutex); !pools().loans.contains(address))
    throw sycl::exception(errc::invalid, "async_free was given a pointer that is not the start of "
                                         "a live allocation from a memory pool");
  group.notes().after_submission = [address](const EventPtr& event) {
    std::unique_lock lock(pools().mutex);
    std::optional<Loan> loan = end_loan(address);
    if (!loan) throw sycl::exception(errc::invalid, "async_free was given a pointer twice");
    auto& [reserve, block] = *loan;
    block.freed = event;
    // The checker must see that it is freed.
    if (!reserve || check::is_on()) {
      if (reserve) reserve->reserved -= block.bytes;
      lock.unlock();
      return release({block});
    }
    reserve->spare.push_back(std::move(block));
    pools().with_spare.insert(reserve);
    if (reserve->reserved > reserve->threshold) may_have_excess_ = true;
  };
}

void MemoryPool::forget(void* address) {
  if (!has_lent.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock(pools().mutex);
  if (const std::optional<Loan> loan = end_loan(address); loan && loan->reserve)
    loan->reserve->reserved -= loan->block.bytes;
  for (const ReservePtr& reserve : pools().with_spare)
    if (std::ranges::count(reserve->spare, address, &Block::address) > 0)
      throw sycl::exception(errc::invalid,
                            "sycl::free was given a pointer that async_free has had");
}

void MemoryPool::release_excess() {
  Blocks leaving;
  std::unique_lock lock(pools().mutex);
  bool has_more = false;
  for (const ReservePtr& reserve : pools().with_spare) {
    const auto has_excess = [&] { return reserve->reserved > reserve->threshold; };
    reserve->give_up(leaving,
                     [&](const Block& block) { return has_excess() && block.freed->is_done(); });
    has_more |= has_excess() && !reserve->spare.empty();
  }
  std::erase_if(pools().with_spare, [](const ReservePtr& each) { return each->spare.empty(); });
  may_have_excess_ = has_more;
  lock.unlock();
  release(leaving);
}

bool MemoryPool::release_all_spare_memory(const Device& device) {
  if (!has_lent) return false;
  Blocks leaving;
  std::unique_lock lock(pools().mutex);
  for (const ReservePtr& reserve : pools().with_spare)
    reserve->give_up(leaving, [&](const Block&) { return &reserve->device == &device; });
  lock.unlock();
  release(leaving);
  return !leaving.empty();
}

MemoryPool::Sizes MemoryPool::sizes() const {
  const std::lock_guard lock(pools().mutex);
  std::size_t used = reserve_->requested;
  for (const Block& block : reserve_->spare)
    if (!block.freed->is_done()) used += block.requested;
  return {reserve_->threshold, reserve_->reserved, used};
}

void MemoryPool::raise_threshold(std::size_t bytes) {
  const std::lock_guard lock(pools().mutex);
  reserve_->threshold = std::max(reserve_->threshold, bytes);
}

} // namespace cliffless
