// Submits a chain, and collects all that the host sees of it.
#pragma once

#include "chain.hpp"

#include <thread>

namespace chains {

/// The memory of one thread. It lasts, so that addresses recur.
struct Arrays {
  static constexpr int mailbox_words = 2048;

  explicit Arrays(const sycl::queue& queue) : queue(queue) {
    for (int array = 0; array < array_count; ++array) {
      device[array] = allocate<Word>(array_words, sycl::usm::alloc::device);
      shared[array] = allocate<Word>(array_words, sycl::usm::alloc::shared);
      buffers.emplace_back(array_words);
    }
  }
  Arrays(const Arrays&) = delete;
  ~Arrays() {
    for (void* memory : allocated) sycl::free(memory, queue);
  }

  template <typename T> T* allocate(int count, sycl::usm::alloc kind = sycl::usm::alloc::device) {
    return static_cast<T*>(allocated.emplace_back(sycl::malloc<T>(count, queue, kind)));
  }

  sycl::queue queue;
  std::vector<void*> allocated;
  std::array<Word*, array_count> device{}, shared{};
  std::vector<sycl::buffer<Word>> buffers;
  Totals totals{allocate<Word>(1), allocate<float>(1), allocate<float>(1)};
  Word* mailbox = allocate<Word>(mailbox_words, sycl::usm::alloc::host);
  Word* flag = allocate<Word>(1, sycl::usm::alloc::host);
};

class Run {
public:
  /// Commands go to each of the queues in turn, three at a time.
  Run(const Chain& chain, Arrays& arrays, std::vector<sycl::queue> queues)
      : chain_(chain), arrays_(arrays), queues_(std::move(queues)) {
    static const std::vector<Word> initial = [] {
      std::vector<Word> words(array_count * array_words);
      Random random(0, 0);
      for (Word& word : words) word = random.word();
      return words;
    }();
    for (int array = 0; array < array_count; ++array)
      use({2 * array, 0}, array_words, [&](sycl::handler& h, auto all) {
        copy(h, &initial[array * array_words], all, array_words);
      });
    // Nothing here may be fused, as that would count for the chain.
    static const Word zero = 0;
    for (void* total : totals()) queues_[0].memcpy(total, &zero, sizeof zero);
    wait();
  }

  /// What the host has read on the way, then the totals, and then all the arrays.
  std::vector<Word> results() && {
    for (Step step : chain_.steps) {
      step.arguments.totals = arrays_.totals;
      interrupt(step.interruption, step.out, submit(step));
    }
    wait();
    for (void* total : totals())
      queues_[0].memcpy(&seen_.emplace_back(), total, sizeof(Word)).wait();
    for (int array = 0; array < array_count; ++array) download({2 * array, 0}, array_words);
    return std::move(seen_);
  }

private:
  /// Beside the arrays' numbers, these stand for what commands are ordered by.
  static constexpr int totals_resource = array_count, scratch_resource = array_count + 1;

  std::array<void*, 3> totals() const {
    return {arrays_.totals.bits, arrays_.totals.greatest, arrays_.totals.sum};
  }

  bool has_buffers() const { return chain_.memory == Memory::buffers; }

  Word* pointer_to(Place place) const {
    return (chain_.memory == Memory::shared ? arrays_.shared : arrays_.device)[place.array()] +
           place.offset();
  }

  template <typename Accessor> Accessor access(sycl::handler& h, Place place, int count) const {
    return {arrays_.buffers[place.array()], h, sycl::range<1>(count), sycl::id<1>(place.offset())};
  }

  void wait() {
    for (sycl::queue& queue : queues_) queue.wait_and_throw();
    submitted_ = 0;
  }

  /// It has events only where neither the queue nor an accessor orders it.
  template <typename Record>
  sycl::event submit(const std::vector<int>& resources, const Record& record) {
    sycl::queue& queue = queues_[submitted_++ / 3 % queues_.size()];
    const sycl::event event = queue.submit([&](sycl::handler& h) {
      for (const int resource : resources)
        if ((queues_.size() > 1 || !queue.is_in_order()) &&
            (resource >= array_count || !has_buffers()))
          h.depends_on(latest_[resource]);
      record(h);
    });
    for (const int resource : resources) latest_[resource] = event;
    return event;
  }

  sycl::event submit(const Step& step) {
    const Kernel* kernel = step.kernel;
    const Place in = step.in, out = step.out;
    const Arguments& arguments = step.arguments;
    std::vector resources{in.array(), out.array()};
    if (kernel->uses_totals) resources.push_back(totals_resource);
    return submit(resources, [&](sycl::handler& h) {
      if (!has_buffers()) return kernel->on_usm(h, pointer_to(in), pointer_to(out), arguments);
      const auto count = [&](Place place) {
        return kernel->kind == Kind::transfer ? arguments.size() * arguments.stride
                                              : slot_words - place.shift;
      };
      kernel->on_buffers(h, access<Reader>(h, in, count(in)), access<Writer>(h, out, count(out)),
                         arguments);
    });
  }

  /// `record` gets a pointer or an accessor, and may use scratch memory.
  template <typename Record> sycl::event use(Place place, int count, const Record& record) {
    return submit({place.array(), scratch_resource}, [&](sycl::handler& h) {
      if (has_buffers())
        record(h, access<Writer>(h, place, count));
      else
        record(h, pointer_to(place));
    });
  }

  void download(Place place, int count) {
    seen_.resize(seen_.size() + count);
    use(place, count, [&](sycl::handler& h, auto from) {
      copy(h, from, &seen_[seen_.size() - count], count);
    }).wait();
  }

  template <typename From, typename To> static void relay(sycl::handler& h, From from, To to) {
    h.parallel_for(Arrays::mailbox_words, [=](sycl::id<1> i) { to[i] = from[i] + 1; });
  }
  void send(Place place, Word* to) {
    use(place, Arrays::mailbox_words, [&](sycl::handler& h, auto from) { relay(h, from, to); });
  }
  void receive(Word* from, Place place) {
    use(place, Arrays::mailbox_words, [&](sycl::handler& h, auto to) { relay(h, from, to); });
  }

  void interrupt(Interruption interruption, Place place, const sycl::event& event) {
    constexpr int count = Arrays::mailbox_words;
    Word *const mailbox = arrays_.mailbox, *const flag = arrays_.flag;
    const auto change = [](Word* words) { std::reverse(words, words + count); };
    const auto is_complete = [&] {
      return event.get_info<sycl::info::event::command_execution_status>() ==
             sycl::info::event_command_status::complete;
    };
    switch (interruption) {
    case Interruption::none: break;
    case Interruption::download: download(place, count); break;
    case Interruption::query: is_complete(); break;
    case Interruption::poll_event:
      while (!is_complete()) std::this_thread::yield();
      if (chain_.memory == Memory::shared) change(pointer_to(place));
      break;
    case Interruption::access:
      if (has_buffers())
        return change(&sycl::host_accessor(arrays_.buffers[place.array()])[place.offset()]);
      event.wait();
      if (chain_.memory == Memory::shared) change(pointer_to(place));
      break;
    case Interruption::poll_flag:
      *flag = 0;
      send(place, mailbox);
      submit({scratch_resource}, [&](sycl::handler& h) { h.single_task([=] { *flag = 1; }); });
      while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) == 0) std::this_thread::yield();
      seen_.insert(seen_.end(), mailbox, mailbox + count);
      break;
    case Interruption::host_task:
      send(place, mailbox);
      submit({scratch_resource}, [&](sycl::handler& h) { h.host_task([=] { change(mailbox); }); });
      receive(mailbox, place);
      break;
    case Interruption::free:
      Word* scratch = sycl::malloc_device<Word>(count, queues_[0]);
      send(place, scratch);
      receive(scratch, place);
      sycl::free(scratch, queues_[0]);
      // This is likely to be the same memory.
      scratch = sycl::malloc_device<Word>(count, queues_[0]);
      arrays_.queue.memset(scratch, 0, count * sizeof(Word)).wait();
      sycl::free(scratch, queues_[0]);
    }
  }

  const Chain& chain_;
  Arrays& arrays_;
  std::vector<sycl::queue> queues_;
  std::size_t submitted_ = 0;
  std::array<sycl::event, array_count + 2> latest_;
  std::vector<Word> seen_;
};

} // namespace chains
