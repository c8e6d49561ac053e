// Random operations on shared memory from several threads, checked against plain vectors.
//
// A Queue, of which each thread has one, offers allocate, free, wait and the commands that are used
// below. Each command takes the events that it must follow, and returns its own.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <thread>
#include <unistd.h>
#include <vector>

namespace model {

using Word = std::uint32_t;

template <typename Queue> struct Slot {
  std::mutex mutex;
  Word* shared = nullptr;
  std::vector<Word> expected;
  typename Queue::Event last; ///< Of the commands that have used it.
};

template <typename Queue> class Actor {
public:
  Actor(std::vector<Slot<Queue>>& slots, std::uint64_t seed) : slots_(slots), random_(seed) {
    *cell_ = nullptr;
  }
  Actor(const Actor&) = delete;
  ~Actor() { queue_.free(reinterpret_cast<Word*>(cell_)); }

  void step() {
    Slot<Queue>&first = slots_[below(slots_.size())], &second = slots_[below(slots_.size())];
    if (&first == &second) return step();
    const std::scoped_lock lock(first.mutex, second.mutex);
    for (Slot<Queue>* slot : {&first, &second})
      if (!slot->shared) allocate(*slot);
    const std::size_t most = std::min(first.expected.size(), second.expected.size());
    switch (below(4)) {
    case 0:
    case 1: return on_host(part_of(first, length_up_to(first.expected.size())));
    case 2: return on_device(part_of(first, length_up_to(first.expected.size())));
    default: {
      const std::size_t words = length_up_to(most);
      return between(part_of(first, words), part_of(second, words));
    }
    }
  }

  void release(Slot<Queue>& slot) {
    if (!slot.shared) return;
    queue_.wait(slot.last);
    compare(slot.shared, slot.expected.data(), slot.expected.size());
    queue_.free(slot.shared);
    slot.shared = nullptr;
  }

  std::size_t differences = 0;

private:
  struct Part {
    Slot<Queue>& slot;
    Word *shared, *expected;
    std::size_t words, bytes;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  /// Mostly short, and now and then as long as can be.
  std::size_t length_up_to(std::size_t most) {
    return 1 + below(std::min(most, std::size_t{1} << (below(200) == 0 ? 30 : below(16))));
  }

  Part part_of(Slot<Queue>& slot, std::size_t words) {
    const std::size_t start = below(slot.expected.size() - words + 1);
    return {slot, slot.shared + start, &slot.expected[start], words, words * sizeof(Word)};
  }

  /// A few are too large for a pool, and many share a page.
  void allocate(Slot<Queue>& slot) {
    const std::size_t words = below(64) == 0 ? 1'100'000 + below(1'500'000)
                                             : 1 + below(std::size_t{1} << (3 + below(15)));
    slot.shared = queue_.allocate(words);
    slot.expected.assign(words, random_());
    if (below(2) == 0)
      std::copy_n(slot.expected.data(), words, slot.shared);
    else
      slot.last = queue_.fill(slot.shared, slot.expected[0], words, {});
  }

  void compare(const Word* found, const Word* expected, std::size_t words) {
    differences += !std::equal(found, found + words, expected);
  }

  void require(bool holds) { differences += !holds; }

  void on_host(const Part& part) {
    const int file = fileno(file_.get());
    const auto bytes = static_cast<ssize_t>(part.bytes);
    const auto renew = [&] { std::iota(part.expected, part.expected + part.words, random_()); };
    if (below(100) == 0) return release(part.slot);
    queue_.wait(part.slot.last);
    switch (below(8)) {
    case 0:
    case 1: return compare(part.shared, part.expected, part.words);
    case 2:
      renew();
      std::copy_n(part.expected, part.words, part.shared);
      return;
    case 3:
      for (std::size_t i = part.words; i-- > 0;) require(++part.shared[i] == ++part.expected[i]);
      return;
    case 4:
      renew();
      require(pwrite(file, part.expected, part.bytes, 0) == bytes);
      return require(pread(file, part.shared, part.bytes, 0) == bytes);
    case 5:
      renew();
      require(pwrite(file, part.expected, part.bytes, 0) == bytes);
      require(std::fseek(file_.get(), 0, SEEK_SET) == 0);
      require(std::fread(part.shared, sizeof(Word), part.words, file_.get()) == part.words);
      return require(std::fflush(file_.get()) == 0);
    case 6: require(pwrite(file, part.shared, part.bytes, 0) == bytes); break;
    default:
      require(std::fseek(file_.get(), 0, SEEK_SET) == 0);
      require(std::fwrite(part.shared, sizeof(Word), part.words, file_.get()) == part.words);
      require(std::fflush(file_.get()) == 0);
    }
    plain_.resize(part.words);
    require(pread(file, plain_.data(), part.bytes, 0) == bytes);
    compare(plain_.data(), part.expected, part.words);
  }

  /// In words. It takes a pointer to the start of another allocation, near to that, or far away.
  std::ptrdiff_t shift_for(const Part& part) {
    const auto words =
        (std::intptr_t(part.shared) - std::intptr_t(cell_)) / std::intptr_t{sizeof(Word)};
    return words -
           std::array<std::intptr_t, 4>{0, 1, std::intptr_t(below(1 << 20)), 1LL << 40}[below(4)];
  }

  void on_device(const Part& part) {
    auto& last = part.slot.last;
    const Word value = random_();
    const auto add_value = [&] {
      for (std::size_t i = 0; i < part.words; ++i) part.expected[i] += value;
    };
    switch (below(16)) {
    case 0:
      *cell_ = part.shared;
      queue_.wait(last = queue_.add_through(cell_, value, part.words, {last}));
      return add_value();
    case 1: last = queue_.add_on_host(part.shared, value, part.words, {last}); return add_value();
    case 2: last = queue_.prefetch(part.shared, part.words, {last}); return;
    case 3:
    case 4:
      last = queue_.fill(part.shared, value, part.words, {last});
      std::fill_n(part.expected, part.words, value);
      return;
    case 5:
    case 6:
      std::iota(part.expected, part.expected + part.words, value);
      return queue_.wait(last = queue_.copy(part.shared, part.expected, part.words, {last}));
    case 9:
    case 10:
      last = queue_.add_shifted(part.shared, shift_for(part), value, part.words, {last});
      return add_value();
    case 7:
    case 8:
      plain_.resize(part.words);
      queue_.wait(last = queue_.copy(plain_.data(), part.shared, part.words, {last}));
      return compare(plain_.data(), part.expected, part.words);
    default: last = queue_.add(part.shared, value, part.words, {last}); return add_value();
    }
  }

  void between(const Part& to, const Part& from) {
    const std::vector after{to.slot.last, from.slot.last};
    if (below(2) == 0) {
      to.slot.last = queue_.copy(to.shared, from.shared, to.words, after);
      std::copy_n(from.expected, to.words, to.expected);
    } else {
      to.slot.last = queue_.accumulate(to.shared, from.shared, to.words, after);
      for (std::size_t i = 0; i < to.words; ++i) to.expected[i] += from.expected[i];
    }
    // The host may read what a command is reading.
    queue_.wait(from.slot.last);
    if (below(4) == 0) compare(from.shared, from.expected, from.words);
    from.slot.last = to.slot.last;
  }

  std::vector<Slot<Queue>>& slots_;
  std::mt19937_64 random_;
  Queue queue_;
  Word** cell_ = reinterpret_cast<Word**>(queue_.allocate(2));
  std::unique_ptr<FILE, int (*)(FILE*)> file_{std::tmpfile(), std::fclose};
  std::vector<Word> plain_;
};

/// Returns how many operations found a difference. `midway` runs beside them, when half are done.
template <typename Queue>
std::size_t differences(
    std::uint64_t seed, std::size_t operations, unsigned threads, void (*midway)() = [] {}) {
  // With this many alive, small allocations share pages.
  Queue queue;
  std::vector<Word*> ballast(1024);
  for (Word*& allocation : ballast) allocation = queue.allocate(1);

  std::vector<Slot<Queue>> slots(64);
  std::atomic<std::size_t> begun = 0, found = 0;
  std::vector<std::thread> actors;
  actors.reserve(threads);
  for (unsigned index = 0; index < threads; ++index)
    actors.emplace_back([&, index] {
      Actor<Queue> actor(slots, seed * threads + index);
      for (std::size_t number = begun++; number < operations; number = begun++) {
        if (number == operations / 2) midway();
        actor.step();
      }
      found += actor.differences;
    });
  for (std::thread& actor : actors) actor.join();

  Actor<Queue> last(slots, seed);
  for (Slot<Queue>& slot : slots) last.release(slot);
  for (Word* allocation : ballast) queue.free(allocation);
  return found + last.differences;
}

} // namespace model
