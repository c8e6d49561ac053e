// Threads submit random kernels, copies, fills, frees and host tasks to shared queues, and compare
// what the host sees with the same steps done one after another.
//
// Usage: random_commands STEPS_PER_THREAD [SEED]
#include <sycl/sycl.hpp>

#include <atomic>
#include <cstdio>
#include <deque>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

using Values = std::vector<unsigned>;

constexpr int thread_count = 3, arrays_per_kind = 4;
/// The large arrays make commands that are worth a stream of their own.
constexpr std::size_t small_count = 64, large_count = 160 * 1024;

std::atomic<long> mismatches = 0;

unsigned mixed(unsigned own, unsigned other, unsigned rounds) {
  for (unsigned round = 0; round < rounds; ++round) own = own * 1664525 + other;
  return own + 1;
}

void compare(const unsigned* seen, const Values& model) {
  if (!std::equal(model.begin(), model.end(), seen)) ++mismatches;
}

struct Array {
  unsigned* data = nullptr;
  Values model;
  std::vector<sycl::event> writer, users; ///< The latest writer, and it with the later readers.
};

struct Buffer {
  sycl::buffer<unsigned> data{small_count};
  Values model = Values(small_count);
};

class Program {
public:
  Program(std::vector<sycl::queue>& queues, unsigned seed) : queues_(queues), random_(seed) {
    for (int i = 0; i < arrays_per_kind; ++i) {
      renew(small_.emplace_back(), small_count);
      renew(large_.emplace_back(), large_count);
      any_queue().fill(sycl::accessor(buffers_.emplace_back().data), 0U);
    }
  }

  void step() {
    if (pick(3) == 0) return step_on_buffers();
    std::deque<Array>& arrays = pick(60) == 0 ? large_ : small_;
    const std::size_t first = pick(arrays_per_kind);
    Array &to = arrays[first],
          &from = arrays[(first + 1 + pick(arrays_per_kind - 1)) % arrays.size()];
    const std::size_t count = to.model.size(), begin = pick(2) * pick(count);
    const std::size_t length = 1 + pick(count - begin);
    unsigned *out = to.data + begin, *in = from.data + begin;
    const unsigned value = random_();
    switch (pick(12)) {
    case 0:
      std::fill_n(&to.model[begin], length, value);
      return submit(&to, nullptr, [&](sycl::handler& group) { group.fill(out, value, length); });
    case 1:
    case 2:
      std::copy_n(&from.model[begin], length, &to.model[begin]);
      return submit(&to, &from, [&](sycl::handler& group) { group.copy(in, out, length); });
    case 3: return renew(to, count);
    case 4: return check(from);
    case 5: return check_in_host_task(from);
    default: break;
    }
    const unsigned rounds = pick(4);
    for (std::size_t i = begin; i < begin + length; ++i)
      to.model[i] = mixed(to.model[i], from.model[i], rounds);
    submit(&to, &from, [&](sycl::handler& group) {
      group.parallel_for(length, [=](sycl::id<1> i) { out[i] = mixed(out[i], in[i], rounds); });
    });
  }

  void finish() {
    for (std::deque<Array>* arrays : {&small_, &large_})
      for (Array& array : *arrays) {
        check(array);
        sycl::free(array.data, any_queue());
      }
    for (Buffer& buffer : buffers_) compare(&sycl::host_accessor(buffer.data)[0], buffer.model);
  }

private:
  std::size_t pick(std::size_t choices) { return random_() % choices; }
  sycl::queue& any_queue() { return queues_[pick(queues_.size())]; }

  template <typename Describe> void submit(Array* written, Array* read, Describe describe) {
    const sycl::event event = any_queue().submit([&](sycl::handler& group) {
      if (written) group.depends_on(written->users);
      if (read) group.depends_on(read->writer);
      describe(group);
    });
    if (written) written->writer = written->users = {event};
    if (read) read->users.push_back(event);
  }

  /// It frees the old memory without waiting for its users.
  void renew(Array& array, std::size_t count) {
    sycl::free(array.data, any_queue());
    const unsigned value = random_();
    const auto kind = pick(3) == 0 ? sycl::usm::alloc::shared : sycl::usm::alloc::device;
    array = {sycl::malloc<unsigned>(count, any_queue(), kind), Values(count, value), {}, {}};
    submit(&array, nullptr, [&](sycl::handler& group) { group.fill(array.data, value, count); });
  }

  void check(const Array& array) {
    Values seen(array.model.size());
    any_queue().copy(array.data, seen.data(), seen.size(), array.writer).wait();
    compare(seen.data(), array.model);
  }

  void check_in_host_task(Array& array) {
    unsigned* seen = sycl::malloc_host<unsigned>(array.model.size(), any_queue());
    submit(nullptr, &array,
           [&](sycl::handler& group) { group.copy(array.data, seen, array.model.size()); });
    any_queue().submit([&](sycl::handler& group) {
      group.depends_on(array.users.back());
      group.host_task([seen, model = array.model] { compare(seen, model); });
    });
    sycl::free(seen, any_queue());
  }

  void step_on_buffers() {
    const std::size_t first = pick(arrays_per_kind);
    Buffer &to = buffers_[first], &from = buffers_[(first + 1) % arrays_per_kind];
    const std::size_t kind = pick(8);
    if (kind == 0) return compare(&sycl::host_accessor(to.data, sycl::read_only)[0], to.model);
    if (kind == 1) {
      sycl::host_accessor(to.data)[1] = to.model[1] = random_();
      return;
    }
    for (std::size_t i = 0; i < small_count; ++i)
      to.model[i] = mixed(to.model[i], from.model[i], 1);
    any_queue().submit([&](sycl::handler& group) {
      const sycl::accessor out(to.data, group);
      const sycl::accessor in(from.data, group, sycl::read_only);
      const auto update = [=](sycl::id<1> i) { out[i] = mixed(out[i], in[i], 1); };
      if (kind > 2) return group.parallel_for(small_count, update);
      group.host_task([=] {
        for (std::size_t i = 0; i < small_count; ++i) update(i);
      });
    });
  }

  std::vector<sycl::queue>& queues_;
  std::mt19937 random_;
  std::deque<Array> small_, large_;
  std::deque<Buffer> buffers_;
};

} // namespace

int main(int argc, char** argv) try {
  const long steps = std::stol(argv[1]);
  const unsigned seed = argc > 2 ? std::stoul(argv[2]) : 0;
  std::vector<sycl::queue> queues(2);
  queues.emplace_back(sycl::property::queue::in_order());
  std::vector<std::thread> threads(thread_count);
  for (unsigned number = 0; number < thread_count; ++number)
    threads[number] = std::thread([&, number] {
      Program program(queues, seed * thread_count + number);
      for (long step = 0; step < steps; ++step) program.step();
      program.finish();
    });
  for (std::thread& thread : threads) thread.join();
  for (sycl::queue& queue : queues) queue.wait_and_throw();
  if (mismatches == 0) std::puts("ok");
  return mismatches > 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
