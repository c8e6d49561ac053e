// Buffers and accessors.
#include "host_errors.hpp"

#include <sycl/sycl.hpp>

#include <list>
#include <numeric>
#include <random>
#include <sstream>

namespace {

using sycl::access_mode;
using sycl::errc;
using sycl::target;
using Values = std::vector<int>;

Values counting(std::size_t count) {
  Values values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

template <typename Buffer> Values contents(Buffer buffer) {
  const sycl::host_accessor data(buffer, sycl::read_only);
  return {data.begin(), data.end()};
}

template <typename Expected, typename Actual> constexpr void deduces(const Actual&) {
  static_assert(std::is_same_v<Expected, Actual>);
}

class Buffers : public testing::Test {
protected:
  template <typename Allocator> void twice(sycl::buffer<int, 1, Allocator> buffer) {
    queue.submit([&](sycl::handler& group) {
      const sycl::accessor data(buffer, group);
      group.parallel_for(buffer.get_range(), [=](sycl::item<1> item) { data[item] *= 2; });
    });
  }

  sycl::queue queue;
  Values host{1, 2, 3};
  const Values original{1, 2, 3}, doubled{2, 4, 6};
};

TEST_F(Buffers, WriteBackToPointersContainersAndSharedPointers) {
  twice(sycl::buffer(host.data(), sycl::range(3)));
  EXPECT_EQ(host, doubled);
  twice(sycl::buffer(host));
  EXPECT_EQ(host[2], 12);
  const std::shared_ptr<int[]> shared(new int[2]{5, 6});
  twice(sycl::buffer<int>(shared, 2));
  EXPECT_EQ(shared[1], 12);
}

TEST_F(Buffers, DoNotWriteBackToConstDataOrIterators) {
  std::istringstream text("1 2 3");
  const std::list<int> list{1, 2, 3};
  for (const sycl::buffer<int>& buffer :
       {sycl::buffer(original.data(), sycl::range(3)), sycl::buffer(original),
        sycl::buffer(host.begin(), host.end()), sycl::buffer(list.begin(), list.end()),
        sycl::buffer<int>(std::istream_iterator<int>(text), std::istream_iterator<int>())}) {
    twice(buffer);
    EXPECT_EQ(contents(buffer), doubled);
  }
  EXPECT_EQ(host, original);
  EXPECT_EQ(original[0], 1);
}

TEST_F(Buffers, SendTheirFinalDataWhereTheyAreTold) {
  const auto run = [&](const auto& destination) {
    sycl::buffer buffer(host);
    buffer.set_final_data(destination);
    twice(buffer);
  };
  Values by_pointer(3), by_iterator;
  const std::shared_ptr<int[]> shared(new int[3]);
  run(by_pointer.data());
  run(std::back_inserter(by_iterator));
  run(std::weak_ptr(shared));
  run(std::weak_ptr<int>());
  run(nullptr);
  EXPECT_EQ(by_pointer, doubled);
  EXPECT_EQ(by_iterator, doubled);
  EXPECT_EQ(shared[2], 6);
  EXPECT_EQ(host, original);
}

TEST_F(Buffers, UseTheProgramsAllocator) {
  using Allocator = sycl::usm_allocator<int, sycl::usm::alloc::host>;
  sycl::buffer buffer(host.begin(), host.end(), Allocator(queue));
  twice(buffer);
  const sycl::host_accessor data(buffer);
  EXPECT_EQ(data[2], 6);
  EXPECT_EQ(sycl::get_pointer_type(data.get_pointer(), queue.get_context()),
            sycl::usm::alloc::host);
}

TEST_F(Buffers, KeepTheirProperties) {
  std::mutex mutex;
  {
    const sycl::buffer<int> buffer(
        host.data(), 3,
        {sycl::property::buffer::use_mutex(mutex), sycl::property::buffer::use_host_ptr()});
    EXPECT_EQ(buffer.get_property<sycl::property::buffer::use_mutex>().get_mutex_ptr(), &mutex);
    EXPECT_FALSE(buffer.has_property<sycl::property::buffer::context_bound>());
    twice(buffer);
  }
  EXPECT_EQ(host, doubled);
}

TEST_F(Buffers, ShareTheProgramsMemoryUnderItsMutex) {
  std::mutex mutex;
  const sycl::buffer<int> buffer(host, sycl::property::buffer::use_mutex(mutex));
  for (int round = 0; round < 2; ++round) {
    twice(buffer);
    queue.wait();
    const std::lock_guard lock(mutex);
    EXPECT_EQ(host, doubled);
    std::copy(original.begin(), original.end(), host.begin());
  }
}

TEST_F(Buffers, AreWrittenBackByTheEndOfTheirScopeThoughAHostTaskHasACopy) {
  {
    sycl::buffer buffer(host);
    twice(buffer);
    queue.submit([&](sycl::handler& group) {
      const sycl::accessor data(buffer, group, sycl::read_write_host_task);
      group.host_task([=] { ++data[buffer.size() - 1]; });
    });
  }
  EXPECT_EQ(host, (Values{2, 4, 7}));
}

TEST_F(Buffers, MayBeEmpty) {
  const sycl::buffer<int> empty(nullptr, 0);
  twice(empty);
  EXPECT_EQ(contents(empty), Values{});
}

TEST_F(Buffers, ThatAreTooLargeAreRefused) {
  EXPECT_TRUE(fails_with(errc::memory_allocation, "overflows",
                         [] { sycl::buffer<int, 2>({1ULL << 32, 1ULL << 31}); }));
  EXPECT_TRUE(
      fails_with(errc::memory_allocation, "", [&] { twice(sycl::buffer<int>(1ULL << 58)); }));
}

TEST_F(Buffers, ShareMemoryWithSubBuffersAndReinterpretations) {
  Values values = counting(96);
  {
    sycl::buffer<int, 2> rows(values.data(), {3, 32});
    const sycl::buffer<int, 2> middle(rows, {1, 0}, {1, 32});
    EXPECT_TRUE(middle.is_sub_buffer());
    twice(middle.reinterpret<int, 1>());
    EXPECT_EQ((rows.reinterpret<unsigned char, 1>().get_host_access()[33 * sizeof(int)]), 66);
  }
  EXPECT_EQ((Values{values[31], values[32], values[63], values[64]}), (Values{31, 64, 126, 64}));
}

TEST_F(Buffers, RefuseImpossibleSubBuffersAndReinterpretations) {
  using Rows = sycl::buffer<int, 2>;
  Rows rows({4, 32}), part(rows, {0, 0}, {2, 32});
  EXPECT_TRUE(fails_with(errc::invalid, "contiguous", [&] { Rows(rows, {0, 0}, {2, 16}); }));
  EXPECT_TRUE(fails_with(errc::invalid, "exceeds", [&] { Rows(rows, {3, 0}, {2, 32}); }));
  EXPECT_TRUE(fails_with(errc::invalid, "sub-buffers", [&] { Rows(part, {0, 0}, {1, 32}); }));
  EXPECT_TRUE(fails_with(errc::invalid, "byte 4",
                         [&] { twice(Rows(rows, {0, 1}, {1, 8}).reinterpret<int, 1>()); }));
  EXPECT_TRUE(fails_with(errc::invalid, "size", [&] { rows.reinterpret<int>(sycl::range(5)); }));
}

using Accessors = Buffers;

TEST_F(Accessors, DeduceTheirTypes) {
  sycl::buffer<int, 2> rows({2, 2});
  sycl::buffer<const int> constant(original.data(), 3);
  deduces<sycl::accessor<int, 2>>(sycl::accessor(rows));
  deduces<sycl::accessor<const int, 1, access_mode::read>>(sycl::accessor(constant));
  deduces<sycl::host_accessor<int, 2, access_mode::write>>(
      sycl::host_accessor(rows, {1, 1}, {1, 1}, sycl::write_only, sycl::no_init));
  deduces<sycl::accessor<int, 2, access_mode::read, target::host_buffer>>(
      rows.get_access<access_mode::read>());
  queue.submit([&](sycl::handler& group) {
    deduces<sycl::accessor<int, 2>>(rows.get_access(group));
    deduces<sycl::accessor<int, 2>>(rows.get_access(group, sycl::range(1, 1)));
    deduces<sycl::accessor<int, 2>>(sycl::accessor{rows, group, sycl::no_init});
    deduces<sycl::accessor<int, 2, access_mode::read>>(rows.get_access(group, sycl::read_only));
    deduces<sycl::accessor<int, 2, access_mode::write, target::host_task>>(
        sycl::accessor(rows, group, sycl::write_only_host_task, {sycl::no_init}));

    const sycl::accessor writer(rows, group, sycl::no_init);
    const sycl::accessor<const int, 2> reader = writer;
    EXPECT_TRUE(reader.has_property<sycl::property::no_init>());
    EXPECT_FALSE(reader.is_placeholder());
    EXPECT_TRUE(writer == sycl::accessor(writer) && writer != sycl::accessor(rows, group));
  });
  EXPECT_TRUE(sycl::accessor<int>().empty());
}

TEST_F(Accessors, WithARangeSubscriptAndIterateFromTheirOffset) {
  Values values = counting(3 * 4 * 5);
  sycl::buffer<int, 3> cube(values.data(), {3, 4, 5});
  sycl::buffer<int> results(4);
  queue.submit([&](sycl::handler& group) {
    const sycl::accessor box(cube, group, {2, 2, 2}, {1, 1, 2}, sycl::read_only);
    const sycl::accessor out(results, group, sycl::write_only, sycl::no_init);
    group.single_task([=] {
      out[0] = box[1][0][1];
      out[1] = box[{0, 1, 0}];
      out[2] = std::accumulate(box.begin(), box.end(), 0);
      out[3] = box.get_multi_ptr<sycl::access::decorated::no>()[33];
    });
  });
  EXPECT_EQ(contents(results), (Values{48, 32, 320, 33}));

  const sycl::host_accessor box(cube, sycl::range(1, 2, 2), sycl::id(2, 2, 3));
  EXPECT_EQ(Values(box.crbegin(), box.crend()), (Values{59, 58, 54, 53}));
  std::sort(box.begin(), box.end(), std::greater<>());
  EXPECT_EQ(box[0][0][0], 59);
}

TEST_F(Accessors, OfNoDimensionsStandForOneElement) {
  sycl::buffer buffer(host);
  queue.submit([&](sycl::handler& group) {
    const sycl::accessor<int, 0> value(buffer, group);
    group.single_task([=] { value = value + 10; });
  });
  const sycl::host_accessor<int, 0> value(buffer);
  EXPECT_EQ(static_cast<int>(value), 11);
  EXPECT_EQ(value.size(), 1U);
}

int sum_of_ends(sycl::accessor<const int> data) { // NOLINT(performance-unnecessary-value-param)
  const auto copy = data; // NOLINT(performance-unnecessary-copy-initialization)
  return copy[0] + data[data.size() - 1];
}

TEST_F(Accessors, AreCopiedAndConvertedInsideKernels) {
  sycl::buffer buffer(host);
  queue.submit([&](sycl::handler& group) {
    const sycl::accessor data(buffer, group);
    group.single_task([=] { data[1] = sum_of_ends(data); });
  });
  EXPECT_EQ(contents(buffer), (Values{1, 4, 3}));
}

TEST_F(Accessors, KeepTheirDeprecatedSpellings) {
  namespace access = sycl::access;
  sycl::buffer<int> in(host), out(3), total(1);
  total.get_access<access::mode::discard_write>()[0] = 0;
  queue.submit([&](sycl::handler& group) {
    const auto from = in.get_access<access::mode::read, access::target::constant_buffer>(group);
    const auto to = out.get_access<access::mode::discard_write>(group);
    const auto count = total.get_access<access::mode::atomic>(group);
    const sycl::accessor<int, 1, access::mode::read_write, access::target::local> local(
        sycl::range<1>(3), group);
    group.parallel_for(sycl::nd_range<1>(3, 3), [=](sycl::nd_item<1> item) {
      const std::size_t i = item.get_local_id(0);
      local.get_pointer()[i] = from[i];
      item.barrier(access::fence_space::local_space);
      int* first = to.get_pointer();
      first[i] = local[2 - i];
      count[0].fetch_add(from[i]);
    });
  });
  EXPECT_EQ(contents(out), (Values{3, 2, 1}));
  EXPECT_EQ(total.get_access<access::mode::read>()[0], 6);
}

TEST_F(Accessors, ToLocalMemoryDoNotOverlap) {
  sycl::buffer<int> out(4);
  queue.submit([&](sycl::handler& group) {
    const sycl::local_accessor<char> bytes(3, group);
    const sycl::local_accessor<double, 2> square({2, 2}, group);
    const sycl::local_accessor<int, 0> single(group);
    const sycl::accessor to(out, group, sycl::write_only);
    group.parallel_for(sycl::nd_range<1>(4, 2), [=](sycl::nd_item<1> item) {
      const std::size_t i = item.get_local_id(0);
      bytes[i + 1] = 1;
      square[i][1] = 10.0 * item.get_global_id(0);
      if (i == 0) single = 100;
      sycl::group_barrier(item.get_group());
      to[item.get_global_id()] = bytes[2 - i] + static_cast<int>(square[1 - i][1]) + single;
    });
  });
  EXPECT_EQ(contents(out), (Values{111, 101, 131, 121}));
}

TEST_F(Accessors, ThatArePlaceholdersMustBeRequired) {
  sycl::buffer buffer(host);
  const sycl::accessor tail(buffer, sycl::range(2), sycl::id(1));
  const auto negate = [=](sycl::id<1> i) { tail[i] *= tail.is_placeholder() ? -1 : 0; };
  EXPECT_TRUE(tail.is_placeholder());
  EXPECT_TRUE(fails_with(errc::kernel_argument, "require", [&] { queue.parallel_for(2, negate); }));
  queue.submit([&](sycl::handler& group) {
    group.require(tail);
    group.parallel_for(2, negate);
  });
  EXPECT_EQ(contents(buffer), (Values{1, -2, -3}));
}

TEST_F(Accessors, RefuseBadRangesAndProperties) {
  sycl::buffer buffer(host);
  EXPECT_TRUE(fails_with(errc::invalid, "exceed", [&] { sycl::host_accessor(buffer, 2, 2); }));
  EXPECT_TRUE(fails_with(errc::invalid, "exceed", [&] { sycl::accessor(buffer, 2, SIZE_MAX); }));
  EXPECT_TRUE(fails_with(errc::invalid, "no_init",
                         [&] { sycl::accessor(buffer, sycl::read_only, sycl::no_init); }));
}

TEST_F(Accessors, OnTheHostMayOutliveTheirBuffer) {
  {
    const sycl::host_accessor data = sycl::buffer(host).get_host_access();
    data[0] = 9;
  }
  EXPECT_EQ(host[0], 9);
}

TEST_F(Accessors, InAHostTaskDoNotPutOffTheWriteBack) {
  {
    sycl::buffer buffer(host);
    twice(buffer);
    queue.submit([&](sycl::handler& group) {
      group.host_task([data = sycl::accessor(buffer, group, sycl::read_write_host_task)] {
        ++data.get_pointer()[1];
      });
    });
  }
  EXPECT_EQ(host, (Values{2, 5, 6}));
}

TEST_F(Accessors, CopyAndFillBoxesOfDifferentShapes) {
  Values values = counting(2 * 3 * 4);
  sycl::buffer<int, 3> cube(values.data(), {2, 3, 4});
  sycl::buffer<int, 2> rows({3, 4});
  queue.fill(sycl::accessor(rows), 0);
  queue.fill(sycl::accessor(rows, sycl::range(3, 1)), -1);
  queue.copy(sycl::accessor(cube, {2, 2, 2}, {0, 1, 1}), sycl::accessor(rows, {3, 3}, {0, 1}));
  EXPECT_EQ(contents(rows), (Values{-1, 5, 6, 9, -1, 10, 17, 18, -1, 21, 22, 0}));

  const std::shared_ptr<int[]> column(new int[3]);
  queue.copy(original.data(), sycl::accessor(rows, {3, 1}, {0, 2}));
  queue.copy(sycl::accessor(rows, {3, 1}, {0, 2}), column).wait();
  EXPECT_EQ(Values(&column[0], &column[3]), original);
  EXPECT_TRUE(fails_with(errc::invalid, "96 bytes",
                         [&] { queue.copy(sycl::accessor(cube), sycl::accessor(rows)); }));
}

/// Copies a box to the host, into another place and back from the host, and fills one.
template <typename T>
void move_boxes(sycl::queue& queue, sycl::range<3> whole, sycl::range<3> box) {
  const auto element = [](std::size_t number) {
    T value;
    for (std::size_t byte = 0; byte < value.size(); ++byte) value[byte] = number * 7 / 3 + byte;
    return value;
  };
  std::vector<T> expected(whole.size()), packed(box.size()), fetched(box.size());
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = element(i);
  sycl::buffer<T, 3> cube(whole), other(whole);
  queue.copy(expected.data(), sycl::accessor(cube)).wait();
  const sycl::id<3> near(0, 0, 0), far(whole - box);
  const auto for_each_in = [&](sycl::id<3> corner, sycl::range<3> shape, const auto& visit) {
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const sycl::id<3> at =
          corner + sycl::id<3>(i / shape[2] / shape[1], i / shape[2] % shape[1], i % shape[2]);
      visit(expected[(at[0] * whole[1] + at[1]) * whole[2] + at[2]], packed[i]);
    }
  };
  const auto scatter = [](T& place, const T& value) { place = value; };
  const auto is_right = [&] {
    const sycl::host_accessor all(cube, sycl::read_only);
    return std::equal(expected.begin(), expected.end(), all.begin());
  };

  queue.copy(sycl::accessor(cube, box, far), fetched.data()).wait();
  for_each_in(far, box, [](const T& place, T& value) { value = place; });
  ASSERT_TRUE(fetched == packed);
  queue.copy(sycl::accessor(cube, box, far), sycl::accessor(other, box, near));
  queue.fill(sycl::accessor(cube, box, far), element(5));
  for_each_in(far, box, [&](T& place, const T&) { place = element(5); });
  ASSERT_TRUE(is_right());
  const sycl::range<3> turned(box[1], box[0], box[2]);
  queue.copy(sycl::accessor(other, box, near), sycl::accessor(cube, turned, near));
  for_each_in(near, turned, scatter);
  ASSERT_TRUE(is_right());
  queue.copy(fetched.data(), sycl::accessor(cube, box, far));
  for_each_in(far, box, scatter);
  ASSERT_TRUE(is_right());
}

TEST_F(Accessors, CopyAndFillBoxesWithManyRows) {
  using Three = std::array<unsigned char, 3>;
  using Sixteen = std::array<unsigned char, 16>;
  move_boxes<Three>(queue, {20, 20, 9}, {17, 11, 1});
  move_boxes<Sixteen>(queue, {50, 50, 40}, {1, 47, 33});
  // More than a stream can pack at once, also between two shapes.
  move_boxes<Sixteen>(queue, {92, 92, 80}, {91, 90, 79});
}

/// A buffer, and what it should hold.
template <typename T> struct ModelCube {
  struct Box {
    sycl::range<3> shape;
    sycl::id<3> corner;
  };

  explicit ModelCube(sycl::range<3> whole) : whole(whole), buffer(whole), model(whole.size()) {}

  auto accessor(const Box& box) { return sycl::accessor(buffer, box.shape, box.corner); }
  T& at(const Box& box, std::size_t i) {
    const auto& [shape, corner] = box;
    const sycl::id<3> place =
        corner + sycl::id<3>(i / shape[2] / shape[1], i / shape[2] % shape[1], i % shape[2]);
    return model[(place[0] * whole[1] + place[1]) * whole[2] + place[2]];
  }
  Box random_box(std::mt19937& random) const {
    Box box{whole, {}};
    for (int axis = 0; axis < 3; ++axis) {
      const std::size_t extent = whole[axis];
      box.shape[axis] = std::array{std::size_t{1}, extent, 1 + random() % extent,
                                   extent - random() % 3}[random() % 4];
      box.corner[axis] = random() % (extent - box.shape[axis] + 1);
    }
    return box;
  }
  bool is_right() {
    return std::equal(model.begin(), model.end(),
                      sycl::host_accessor(buffer, sycl::read_only).begin());
  }

  sycl::range<3> whole;
  sycl::buffer<T, 3> buffer;
  std::vector<T> model;
};

template <std::size_t Bytes> void move_random_boxes(sycl::queue& queue, int rounds) {
  using T = std::array<unsigned char, Bytes>;
  std::mt19937 random(Bytes + GTEST_FLAG_GET(random_seed));
  const auto random_values = [&](std::size_t count) {
    std::vector<T> values(count);
    for (T& value : values) std::generate(value.begin(), value.end(), std::ref(random));
    return values;
  };
  std::array cubes{ModelCube<T>({13, 21, 8}), ModelCube<T>({45, 9, 12})};
  for (ModelCube<T>& cube : cubes) {
    cube.model = random_values(cube.whole.size());
    queue.copy(cube.model.data(), sycl::accessor(cube.buffer)).wait();
  }
  for (int round = 0; round < rounds; ++round) {
    SCOPED_TRACE(testing::Message() << "round " << round << " of " << Bytes << " bytes");
    ModelCube<T>&own = cubes[round % 2], &other = cubes[1 - round % 2];
    const auto box = own.random_box(random), target = other.random_box(random);
    const std::size_t count = box.shape.size();
    std::vector<T> values = random_values(count);
    if (const unsigned kind = random() % 4; kind == 0) {
      queue.fill(own.accessor(box), values[0]);
      for (std::size_t i = 0; i < count; ++i) own.at(box, i) = values[0];
    } else if (kind == 1) {
      queue.copy(values.data(), own.accessor(box)).wait();
      for (std::size_t i = 0; i < count; ++i) own.at(box, i) = values[i];
    } else if (count <= target.shape.size()) {
      queue.copy(own.accessor(box), other.accessor(target));
      for (std::size_t i = 0; i < count; ++i) other.at(target, i) = own.at(box, i);
    } else {
      queue.copy(own.accessor(box), values.data()).wait();
      for (std::size_t i = 0; i < count; ++i) ASSERT_EQ(values[i], own.at(box, i));
    }
    ASSERT_TRUE(own.is_right() && other.is_right());
  }
}

TEST_F(Accessors, CopyAndFillRandomBoxes) {
  move_random_boxes<3>(queue, 300);
  move_random_boxes<4>(queue, 300);
}

/// Whatever a launch leaves unwritten keeps its value, however often that launch has run.
TEST_F(Buffers, KeepWhatAKernelDoesNotReplace) {
  constexpr std::size_t count = 96;
  const auto check = [&](const char* name, std::size_t items, auto kernel) {
    sycl::buffer<int> buffer(count);
    for (int round = 0; round < 3; ++round) {
      Values expected(count);
      std::iota(expected.begin(), expected.end(), 1000 * round);
      std::copy(expected.begin(), expected.end(), sycl::host_accessor(buffer).begin());
      queue.submit([&](sycl::handler& group) {
        const sycl::accessor to(buffer, group);
        group.parallel_for(items, [=](sycl::id<1> i) { kernel(&to[0], i[0]); });
      });
      for (std::size_t i = 0; i < items; ++i) kernel(expected.data(), i);
      EXPECT_EQ(contents(buffer), expected) << name;
    }
  };
  const auto all = [](int* to, std::size_t i) { to[i] = -1; };
  check("all", count, all);
  check("all but one", count - 1, all);
  check("gaps", count / 2, [](int* to, std::size_t i) { to[2 * i] = -1; });
  check("some", count, [](int* to, std::size_t i) {
    if (i != 5) to[i] = -1;
  });
  check("read", count, [](int* to, std::size_t i) { ++to[i]; });
}

TEST_F(Accessors, ServeReductionsAndHierarchicalKernels) {
  int total = 100;
  {
    sycl::buffer<int> values(6), sum(&total, 1);
    queue.submit([&](sycl::handler& group) {
      const sycl::accessor to(values, group, sycl::write_only);
      group.parallel_for_work_group(sycl::range(2), sycl::range(3), [=](sycl::group<1> work_group) {
        work_group.parallel_for_work_item(
            [&](sycl::h_item<1> item) { to[item.get_global_id()] = item.get_global_id(0); });
      });
    });
    queue.submit([&](sycl::handler& group) {
      const sycl::accessor from(values, group, sycl::read_only);
      group.parallel_for(6, sycl::reduction(sum, group, sycl::plus<>()),
                         [=](sycl::id<1> i, auto& partial) { partial += from[i]; });
    });
  }
  EXPECT_EQ(total, 115);
}

} // namespace
