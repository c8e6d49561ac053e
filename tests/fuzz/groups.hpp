// What a random kernel may ask of its work-group: in SYCL, and in plain C++ for comparison.
#pragma once

#include <sycl/sycl.hpp>

#include <cstring>
#include <numeric>
#include <ucontext.h>

template <int Dimensions> struct DeviceGroup {
  sycl::nd_item<Dimensions> item;
  const sycl::local_accessor<unsigned>& memory;

  int id() const { return item.get_group_linear_id(); }
  unsigned place() const { return item.get_local_linear_id(); }
  int size() const { return item.get_local_range().size(); }

  unsigned exchange(unsigned value, unsigned source) const {
    memory[place()] = value;
    sycl::group_barrier(item.get_group());
    const unsigned received = memory[source % memory.size()];
    sycl::group_barrier(item.get_group());
    return received;
  }

  /// What is left of a value once some of its bytes have gone through local memory.
  unsigned move(unsigned value, unsigned length) const {
    memory[place()] = 0;
    std::memmove(&memory[place()], &value, length % 5);
    return memory[place()];
  }

  /// How many work-items have named this one.
  unsigned count(unsigned target) const {
    memory[place()] = 0;
    sycl::group_barrier(item.get_group());
    const sycl::atomic_ref<unsigned, sycl::memory_order::relaxed, sycl::memory_scope::work_group>
        named(memory[target % memory.size()]);
    if constexpr (Dimensions == 2)
      for (unsigned seen = named; !named.compare_exchange_weak(seen, seen + 1);) continue;
    else
      ++named;
    sycl::group_barrier(item.get_group());
    return memory[place()];
  }

  unsigned first(unsigned value) const { return group_broadcast(item.get_group(), value); }
  unsigned sum(unsigned value) const {
    return reduce_over_group(item.get_group(), value, sycl::plus<>());
  }
  unsigned scan(unsigned value) const {
    return exclusive_scan_over_group(item.get_group(), value, sycl::plus<>());
  }
  unsigned any(unsigned value) const { return any_of_group(item.get_group(), value % 64 == 0); }
  unsigned sub_any(unsigned value) const {
    return any_of_group(item.get_sub_group(), value % 8 == 0);
  }
  unsigned sub_first(unsigned value) const { return group_broadcast(item.get_sub_group(), value); }
  /// The same through local memory.
  unsigned sub_read(unsigned value) const {
    sycl::group_barrier(item.get_group());
    memory[place()] = value;
    // A step that a GPU's compiler begins with a barrier of its own.
    if (value % 2 == 1) memory[place()] = *static_cast<volatile unsigned*>(&memory[place()]);
    sycl::group_barrier(item.get_sub_group());
    const unsigned received = memory[place() - item.get_sub_group().get_local_linear_id()];
    sycl::group_barrier(item.get_sub_group());
    return received;
  }
  unsigned sub_sum(unsigned value) const {
    return reduce_over_group(item.get_sub_group(), value, sycl::plus<>());
  }
  unsigned sub_scan(unsigned value) const {
    return exclusive_scan_over_group(item.get_sub_group(), value, sycl::plus<>());
  }
  unsigned sub_shift(unsigned value) const {
    const unsigned shifted = shift_group_right(item.get_sub_group(), value);
    return item.get_sub_group().leader() ? 0 : shifted;
  }
  unsigned sub_select(unsigned value) const {
    const sycl::sub_group group = item.get_sub_group();
    return select_from_group(group, value, value % group.get_local_linear_range());
  }
};

/// Each work-item is a coroutine, and hands over to the next at a barrier.
class HostGroup {
public:
  HostGroup(unsigned size, unsigned sub_group_size)
      : values_(size), items_(size), stacks_(size * stack_size), sub_group_size_(sub_group_size) {}

  void run(int id, std::function<void()> item) {
    id_ = id;
    item_ = std::move(item);
    running = this;
    for (unsigned place = 0; place < items_.size(); ++place) {
      getcontext(&items_[place]);
      items_[place].uc_stack = {&stacks_[place * stack_size], 0, stack_size};
      items_[place].uc_link = &scheduler_;
      makecontext(&items_[place], [] { running->item_(), running->finished_ = true; }, 0);
    }
    for (finished_ = false; !finished_;)
      for (place_ = 0; place_ < items_.size(); ++place_) swapcontext(&scheduler_, &items_[place_]);
  }

  int id() const { return id_; }
  unsigned place() const { return place_; }
  int size() const { return values_.size(); }

  unsigned exchange(unsigned value, unsigned source) const {
    return meet(value, [&] { return values_[source % values_.size()]; });
  }
  static unsigned move(unsigned value, unsigned length) {
    return value & ((std::uint64_t{1} << length % 5 * 8) - 1);
  }
  unsigned count(unsigned target) const {
    return meet(target % values_.size(),
                [&] { return std::count(values_.begin(), values_.end(), place_); });
  }
  unsigned first(unsigned value) const { return exchange(value, 0); }
  unsigned sum(unsigned value) const { return total(value, 0, values_.size()); }
  unsigned scan(unsigned value) const { return total(value, 0, place_); }
  unsigned any(unsigned value) const { return sum(value % 64 == 0) != 0; }
  unsigned sub_any(unsigned value) const { return sub_sum(value % 8 == 0) != 0; }
  unsigned sub_first(unsigned value) const { return exchange(value, leader()); }
  unsigned sub_read(unsigned value) const { return sub_first(value); }
  unsigned sub_sum(unsigned value) const { return total(value, leader(), sub_group_end()); }
  unsigned sub_scan(unsigned value) const { return total(value, leader(), place_); }
  unsigned sub_shift(unsigned value) const {
    return total(value, place_ - (place_ > leader()), place_);
  }
  unsigned sub_select(unsigned value) const {
    return exchange(value, leader() + value % (sub_group_end() - leader()));
  }

private:
  static constexpr std::size_t stack_size = 64 << 10;
  static inline HostGroup* running = nullptr;

  unsigned leader() const { return place_ / sub_group_size_ * sub_group_size_; }
  unsigned sub_group_end() const {
    return std::min<unsigned>(leader() + sub_group_size_, values_.size());
  }

  unsigned meet(unsigned value, const std::function<unsigned()>& read) const {
    values_[place_] = value;
    swapcontext(&items_[place_], &scheduler_);
    const unsigned result = read();
    swapcontext(&items_[place_], &scheduler_);
    return result;
  }

  unsigned total(unsigned value, unsigned begin, unsigned end) const {
    return meet(
        value, [&] { return std::accumulate(values_.begin() + begin, values_.begin() + end, 0U); });
  }

  mutable std::vector<unsigned> values_;
  mutable std::vector<ucontext_t> items_;
  std::vector<char> stacks_;
  ucontext_t scheduler_{};
  std::function<void()> item_;
  unsigned sub_group_size_, place_ = 0;
  int id_ = 0;
  bool finished_ = false;
};
