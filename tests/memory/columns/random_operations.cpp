// Threads apply random kernels and observers to arrays of random records, and to plain vectors too.
#include "support.hpp"

#include <cstring>
#include <numeric>
#include <random>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

namespace {

using Byte = std::uint8_t;
using Word = std::uint32_t;
using Bytes = std::vector<Byte>;
using Random = std::mt19937_64;
using sycl::usm::alloc;

constexpr std::size_t threads = 3, group_size = 32, most_items = 512;
/// USM that the host can reach gets columns only if it has pages of its own.
constexpr std::size_t large = 4 << 20;

struct Field {
  std::size_t offset, size;
};

/// Fields may overlap, and leave gaps.
struct Shape {
  explicit Shape(Random& random) {
    const std::size_t alignment = std::array{1, 4, 4, 8}[random() % 4];
    record = alignment * (2 + random() % 11);
    for (std::size_t count = 2 + random() % 3; fields.size() < count;)
      if (const std::size_t size = std::array{1, 4, 8}[random() % 3]; size <= alignment)
        fields.push_back({random() % (record / size) * size, size});
  }

  std::size_t record;
  std::vector<Field> fields;
};

/// USM, of which other threads may have other parts, or a buffer.
struct Array {
  const Shape* shape;
  Bytes model;
  Byte* usm = nullptr;
  bool host_may_touch = false;
  std::unique_ptr<Bytes> origin{};
  std::optional<sycl::buffer<Byte>> buffer{};

  std::size_t records() const { return model.size() / shape->record; }
};

/// A field of the records from `first` on.
struct View {
  Array* array;
  Field field;
  std::size_t first;

  std::size_t start() const { return first * array->shape->record + field.offset; }
};

enum class Form { range, neighbour, gather, groups, walk, atomic, count };

/// What one work-item does to a field `p`, given another field `q`.
template <typename T, Form form> struct Work {
  std::size_t p_stride, q_stride, count;
  T salt;

  void operator()(T* p, const T* q, const Word* index, std::size_t i) const {
    if constexpr (form == Form::range) p[p_stride * i] = p[p_stride * i] * 3 + salt;
    if constexpr (form == Form::neighbour)
      p[p_stride * i] += q[q_stride * (i + 1)] - q[q_stride * i];
    if constexpr (form == Form::gather) p[p_stride * i] ^= q[q_stride * index[i]];
    if constexpr (form == Form::groups)
      p[int(p_stride) * int(i)] = q[unsigned(q_stride) * unsigned(i ^ (group_size - 1))] + salt;
    if constexpr (form == Form::walk)
      for (const T* next = q; next != q + q_stride * (i % 5); next += q_stride)
        p[p_stride * i] += *next;
    if constexpr (form == Form::atomic)
      sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>(
          p[p_stride * (i % 7)])
          .fetch_add(q[q_stride * i]);
  }
};

class Player {
public:
  Player(std::size_t seed, const std::vector<Shape>& shapes, std::vector<Array> parts)
      : random_(seed), shapes_(shapes), arrays_(std::move(parts)), usm_count_(arrays_.size()) {
    for (Array& array : arrays_) {
      array.model = noise(array.model.size());
      queue().memcpy(array.usm, array.model.data(), array.model.size()).wait();
    }
    for (int count = 0; count < 2; ++count) make_buffer(arrays_.emplace_back());
    for (Word& index : indices_) index = below(group_size);
    queue().copy(indices_.data(), index_, most_items).wait();
  }

  ~Player() {
    for (Array& array : arrays_) copy_out(array, 0, array.model.size());
    sycl::free(index_, queue());
    sycl::free(static_cast<void*>(slot_), queue());
  }

  void play() {
    // Runs of operations on one array let its columns live for a while.
    if (below(6) == 0) current_ = below(arrays_.size());
    if (below(4) == 0) switch_queues();
    Array& array = arrays_[current_];
    if (array.usm && below(8) == 0) return launch_through_object(array);
    if (below(5) < 3) return launch(array);

    const std::size_t bytes = array.model.size();
    const std::size_t length = below(8) == 0 ? bytes : 1 + below(below(2) ? 40 : 1500);
    const std::size_t start = below(std::min(bytes - length, busy_bytes(array)) + 1);
    switch (below(12)) {
    case 0:
    case 1: return copy_out(array, start, length);
    case 2: return copy_in(array, start, length);
    case 3: return fill(array, start, length);
    case 4: return copy_between(array, start, length);
    case 5: return change_bytes(array, start, std::min<std::size_t>(length, 5000));
    case 6:
    case 7: return use_on_host(array, start, length, below(2));
    case 8: return use_in_host_task(array, start, std::min<std::size_t>(length, 5000));
    case 9: return reduce_into(array);
    default: return array.usm ? use_elsewhere(array, start, length) : use_buffer_otherwise(array);
    }
  }

private:
  std::size_t below(std::size_t end) { return random_() % end; }
  sycl::queue& queue() { return queues_[turn_]; }

  Bytes noise(std::size_t length) {
    Bytes bytes(length + 8);
    for (std::size_t i = 0; i < length; i += 8) {
      const std::uint64_t word = random_();
      std::memcpy(&bytes[i], &word, 8);
    }
    bytes.resize(length);
    return bytes;
  }

  /// Most operations meet in the first records.
  std::size_t busy_bytes(const Array& array) {
    return below(8) == 0 ? array.model.size() : 3 * most_items * array.shape->record;
  }

  void switch_queues() {
    const sycl::event last = queue().ext_oneapi_submit_barrier();
    turn_ = 1 - turn_;
    queue().ext_oneapi_submit_barrier({last});
  }

  void make_buffer(Array& array) {
    array.shape = &shapes_[below(shapes_.size())];
    array.model = noise(((2 * most_items + below(3000)) * array.shape->record + below(50)) / 8 * 8);
    array.origin = std::make_unique<Bytes>(array.model);
    array.buffer.emplace(array.origin->data(), sycl::range<1>(array.model.size()));
  }

  View view_of(Array& array, Field field, std::size_t count) {
    const std::size_t starts = array.records() - count - group_size;
    const std::size_t busy = busy_bytes(array) / array.shape->record;
    return {&array, field, below(8) == 0 ? starts - 1 : below(std::min(starts, busy))};
  }

  Field field_of(const Array& array) {
    return array.shape->fields[below(array.shape->fields.size())];
  }

  /// In bytes, and mostly zero. Otherwise it takes a pointer to the start or the middle of some
  /// array, or far from all.
  std::ptrdiff_t shift_for(const Byte* pointer) {
    if (below(5) != 0) return 0;
    const Array& other = arrays_[below(usm_count_)];
    const std::uintptr_t landing =
        std::uintptr_t(other.usm) +
        std::array<std::size_t, 3>{0, other.model.size() / 2, std::size_t{1} << 40}[below(3)];
    return std::uintptr_t(pointer) - landing;
  }

  /// A function that gives a kernel its pointer to a byte of the array.
  template <typename T, bool is_usm>
  auto bind(sycl::handler& group, Array& array, std::size_t start) {
    if constexpr (is_usm) {
      const std::ptrdiff_t first = shift_for(array.usm + start) / std::ptrdiff_t{sizeof(T)};
      return [first, p = reinterpret_cast<T*>(array.usm + start) - first] { return p + first; };
    } else {
      using Element = std::remove_const_t<T>;
      constexpr auto mode =
          std::is_const_v<T> ? sycl::access_mode::read : sycl::access_mode::read_write;
      auto typed = array.buffer->reinterpret<Element>(sycl::range(array.model.size() / sizeof(T)));
      const std::size_t first = start / sizeof(T);
      const sycl::accessor<Element, 1, mode> part(typed, group, typed.size() - first, first);
      return [part] { return &part[0]; };
    }
  }

  template <typename T, Form form, bool is_usm> void launch(View to, View from, std::size_t count) {
    const Work<T, form> work{to.array->shape->record / sizeof(T),
                             from.array->shape->record / sizeof(T), count, T(random_())};
    for (std::size_t i = 0; i < count; ++i)
      work(reinterpret_cast<T*>(&to.array->model[to.start()]),
           reinterpret_cast<T*>(&from.array->model[from.start()]), indices_.data(), i);
    queue().submit([&, index = index_](sycl::handler& group) {
      const auto p = bind<T, is_usm>(group, *to.array, to.start());
      const auto q = bind<const T, is_usm>(group, *from.array, from.start());
      if constexpr (form == Form::groups)
        group.parallel_for(sycl::nd_range<1>(count, group_size), [=](sycl::nd_item<1> item) {
          sycl::group_barrier(item.get_group());
          work(p(), q(), index, item.get_global_id(0));
        });
      else
        group.parallel_for(count, [=](std::size_t i) { work(p(), q(), index, i); });
    });
  }

  template <typename T, Form form = Form::range>
  void launch(Form chosen, View to, View from, std::size_t count) {
    if constexpr (form != Form::count && (form != Form::atomic || sizeof(T) >= 4)) {
      if (chosen != form) return launch<T, Form(int(form) + 1)>(chosen, to, from, count);
      to.array->usm ? launch<T, form, true>(to, from, count)
                    : launch<T, form, false>(to, from, count);
    }
  }

  /// Another array of the same kind, or the same.
  Array& partner_of(const Array& array) {
    return arrays_[array.usm ? below(usm_count_) : usm_count_ + below(arrays_.size() - usm_count_)];
  }

  void launch(Array& array) {
    const std::size_t count = group_size * (1 + below(most_items / group_size));
    const View to = view_of(array, field_of(array), count);
    Array& other = below(2) ? array : partner_of(array);
    const View from = view_of(other, field_of(other), count);
    const bool are_apart = from.field.size == to.field.size &&
                           (&other != &array || from.field.offset != to.field.offset);
    const Form form = are_apart ? Form(below(std::size_t(Form::count))) : Form::range;
    if (to.field.size == 1) launch<Byte>(form, to, are_apart ? from : to, count);
    if (to.field.size == 4) launch<Word>(form, to, are_apart ? from : to, count);
    if (to.field.size == 8) launch<std::uint64_t>(form, to, are_apart ? from : to, count);
  }

  /// An earlier kernel or a copy stores the pointer, and may not have ended.
  void launch_through_object(Array& array) {
    const View to = view_of(array, field_of(array), most_items);
    const std::size_t stride = array.shape->record;
    for (std::size_t i = 0; i < most_items; ++i) scramble(&array.model[to.start() + stride * i], 1);
    Byte* const first = array.usm + to.start();
    if (below(2))
      queue().single_task([slot = slot_, first] { *slot = first; });
    else
      queue().copy(&first, slot_, 1).wait();
    queue().parallel_for(
        most_items, [slot = slot_, stride](std::size_t i) { scramble(*slot + stride * i, 1); });
  }

  static void expect_same(const Byte* seen, const Array& array, std::size_t start,
                          std::size_t length, const char* observer) {
    if (std::memcmp(seen, &array.model[start], length) == 0) return;
    ADD_FAILURE() << observer << " sees a wrong byte "
                  << std::mismatch(seen, seen + length, &array.model[start]).first - seen + start
                  << " of " << array.model.size() << ", in records of " << array.shape->record;
  }

  void copy_out(Array& array, std::size_t start, std::size_t length) {
    Bytes seen(length);
    queue().submit([&](sycl::handler& group) {
      if (array.usm) return group.memcpy(seen.data(), array.usm + start, length);
      group.copy(sycl::accessor(*array.buffer, group, length, start, sycl::read_only), seen.data());
    });
    queue().wait();
    expect_same(seen.data(), array, start, length, "a copy");
  }

  void copy_in(Array& array, std::size_t start, std::size_t length) {
    const Bytes fresh = noise(length);
    std::copy(fresh.begin(), fresh.end(), &array.model[start]);
    queue().submit([&](sycl::handler& group) {
      if (array.usm) return group.memcpy(array.usm + start, fresh.data(), length);
      group.copy(fresh.data(),
                 sycl::accessor(*array.buffer, group, length, start, sycl::write_only));
    });
    queue().wait();
  }

  void fill(Array& array, std::size_t start, std::size_t length) {
    const auto value = Byte(random_());
    std::fill_n(&array.model[start], length, value);
    queue().submit([&](sycl::handler& group) {
      if (array.usm) return group.fill(array.usm + start, value, length);
      group.fill(sycl::accessor(*array.buffer, group, length, start, sycl::write_only), value);
    });
  }

  void copy_between(Array& to, std::size_t start, std::size_t length) {
    Array& from = partner_of(to);
    length = std::min(length, from.model.size());
    const std::size_t source = below(std::min(from.model.size() - length, busy_bytes(from)) + 1);
    if (&from == &to && source < start + length && start < source + length) return;
    std::copy_n(&from.model[source], length, &to.model[start]);
    queue().submit([&](sycl::handler& group) {
      if (to.usm) return group.memcpy(to.usm + start, from.usm + source, length);
      group.copy(sycl::accessor(*from.buffer, group, length, source, sycl::read_only),
                 sycl::accessor(*to.buffer, group, length, start, sycl::write_only));
    });
  }

  static void scramble(Byte* bytes, std::size_t length) {
    for (std::size_t i = 0; i < length; ++i) bytes[i] = bytes[i] * 5 + 1;
  }

  void change_bytes(Array& array, std::size_t start, std::size_t length) {
    scramble(&array.model[start], length);
    queue().submit([&](sycl::handler& group) {
      const auto change = [&](auto bytes) {
        group.parallel_for(length, [=](std::size_t i) { scramble(bytes() + i, 1); });
      };
      array.usm ? change(bind<Byte, true>(group, array, start))
                : change(bind<Byte, false>(group, array, start));
    });
  }

  void use_on_host(Array& array, std::size_t start, std::size_t length, bool writes) {
    const auto use = [&](const Byte* bytes) {
      expect_same(bytes, array, start, length, "the host");
      if (!writes) return;
      length = std::min<std::size_t>(length, 5000);
      scramble(const_cast<Byte*>(bytes), length);
      scramble(&array.model[start], length);
    };
    if (!array.usm && writes) return use(&sycl::host_accessor(*array.buffer)[start]);
    if (!array.usm) return use(&sycl::host_accessor(*array.buffer, sycl::read_only)[start]);
    if (!array.host_may_touch) return;
    queue().wait();
    use(array.usm + start);
  }

  void use_in_host_task(Array& array, std::size_t start, std::size_t length) {
    if (array.usm && !array.host_may_touch) return;
    scramble(&array.model[start], length);
    queue().submit([&](sycl::handler& group) {
      if (array.usm) return group.host_task([=, p = array.usm] { scramble(p + start, length); });
      const sycl::accessor all(*array.buffer, group, sycl::read_write_host_task);
      group.host_task([=] { scramble(&all[start], length); });
    });
  }

  /// The result of a reduction over a field goes to the first byte of the array.
  void reduce_into(Array& array) {
    if (!array.usm) return;
    const View from = view_of(array, {field_of(array).offset, 1}, most_items + 1);
    const std::size_t stride = array.shape->record, start = from.start() + stride;
    for (std::size_t i = 0; i < most_items; ++i) array.model[0] ^= array.model[start + stride * i];
    queue().parallel_for(
        most_items, sycl::reduction(array.usm, sycl::bit_xor<Byte>()),
        [=, p = array.usm + start](sycl::id<1> i, auto& all) { all ^= p[stride * i]; });
  }

  /// Through a pointer that only the kernel can load, or in a system call.
  void use_elsewhere(Array& array, std::size_t start, std::size_t length) {
    if (below(4) == 0) {
      scramble(&array.model[start], 1);
      queue().single_task([slot = slot_, p = array.usm + start] { *slot = p; });
      queue().parallel_for(1, [slot = slot_](std::size_t i) {
        scramble(*static_cast<Byte* volatile*>(slot + i), 1);
      });
    } else if (sycl::get_pointer_type(array.usm, queue().get_context()) == alloc::shared) {
      queue().wait();
      Bytes seen(length);
      const int file = memfd_create("records", 0);
      EXPECT_EQ(write(file, array.usm + start, length), ssize_t(length));
      EXPECT_EQ(pread(file, seen.data(), length, 0), ssize_t(length));
      close(file);
      expect_same(seen.data(), array, start, length, "a file");
    }
  }

  /// Ends the buffer, or runs a kernel on one sub-buffer while the host writes to another.
  void use_buffer_otherwise(Array& array) {
    if (below(6) == 0) {
      array.buffer.reset();
      expect_same(array.origin->data(), array, 0, array.model.size(), "the write-back");
      return make_buffer(array);
    }
    const std::size_t stride = array.shape->record, cut = 128 * (1 + below(4));
    const std::size_t count = (array.model.size() - cut) / stride - 1,
                      offset = field_of(array).offset;
    sycl::buffer<Byte> head(*array.buffer, 0, cut),
        tail(*array.buffer, cut, array.model.size() - cut);
    std::optional<sycl::host_accessor<Byte>> held;
    if (below(2)) held.emplace(head);
    const std::size_t phase = (stride - cut % stride + offset) % stride;
    for (std::size_t i = 0; i < count; ++i) scramble(&array.model[cut + phase + stride * i], 1);
    queue().submit([&](sycl::handler& group) {
      const sycl::accessor bytes(tail, group, tail.size() - phase, phase);
      group.parallel_for(count, [=](std::size_t i) { scramble(&bytes[stride * i], 1); });
    });
    if (!held) return;
    scramble(&(*held)[0], cut);
    scramble(array.model.data(), cut);
  }

  Random random_;
  const std::vector<Shape>& shapes_;
  std::array<sycl::queue, 2> queues_{in_order_queue(), in_order_queue()};
  std::size_t turn_ = 0, current_ = 0;
  std::vector<Array> arrays_; ///< USM first.
  const std::size_t usm_count_;
  std::array<Word, most_items> indices_{};
  Word* const index_ = sycl::malloc_device<Word>(most_items, queue());
  Byte** const slot_ = sycl::malloc_device<Byte*>(1, queue());
};

/// Each thread has a part of the first two allocations, and one of its own.
void play_round(std::size_t seed, std::size_t operations) {
  Random random(seed);
  const std::vector<Shape> shapes{Shape(random), Shape(random)};
  sycl::queue queue;
  std::vector<Byte*> blocks;
  std::array<std::vector<Array>, threads> parts;
  const auto share_out = [&](alloc kind, std::size_t first, std::size_t count) {
    const Shape& shape = shapes[random() % shapes.size()];
    const std::size_t each =
        large / count / (8 * shape.record) * 8 * shape.record + 8 * shape.record;
    const std::size_t spare = random() % shape.record;
    Byte* block = blocks.emplace_back(sycl::malloc<Byte>(each * count + spare, queue, kind));
    for (std::size_t i = 0; i < count; ++i)
      parts[first + i].push_back(
          {&shape, Bytes(each + (i + 1 == count ? spare : 0)), block + each * i,
           kind == alloc::shared || queue.get_backend() == sycl::backend::ext_cliffless_cpu});
  };
  share_out(alloc::device, 0, threads);
  share_out(alloc::shared, 0, threads);
  for (std::size_t thread = 0; thread < threads; ++thread)
    share_out(random() % 2 ? alloc::device : alloc::shared, thread, 1);

  std::vector<std::thread> players;
  players.reserve(threads);
  for (std::size_t thread = 0; thread < threads; ++thread)
    players.emplace_back([&, thread] {
      Player player(seed * threads + thread, shapes, std::move(parts[thread]));
      for (std::size_t done = thread; done < operations && !testing::Test::HasFailure();
           done += threads)
        player.play();
    });
  for (std::thread& player : players) player.join();
  for (Byte* block : blocks) sycl::free(block, queue);
}

TEST(Layout, RandomOperationsAgreeWithAPlainModel) { play_random_operations(operation_count); }

} // namespace

void play_random_operations(std::size_t count) {
  constexpr std::size_t round = 10000;
  for (std::size_t done = 0; done < count && !testing::Test::HasFailure(); done += round)
    play_round(first_seed + done / round, std::min(round, count - done));
  EXPECT_TRUE(has_remark("of each record's"));
  EXPECT_TRUE(has_remark("gives up its columns"));
}
