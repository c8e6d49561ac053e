#include "kernel_support.hpp"

namespace {

/// Composition of `x -> scale * x + shift`: associative, but with no commutativity to hide a wrong
/// order. It has no default constructor, and ends in a word of padding.
struct Affine {
  explicit Affine(int seed) : scale(2 * seed + 1), shift(seed) {}

  int digest() const { return static_cast<int>((scale >> 20 ^ scale ^ shift) & 0xFFFFFF); }

  std::uint64_t scale;
  std::uint32_t shift;
};

constexpr auto compose = [](Affine first, const Affine& second) {
  first.scale *= second.scale;
  first.shift = first.shift * second.scale + second.shift;
  return first;
};

int input(std::size_t i) { return static_cast<int>((i * 37 + 11) % 101); }

/// One work-item's results, in the order of `run_collectives`.
using Results = std::array<int, 14>;

template <typename Group> Results run_collectives(Group g, int x) {
  const auto last = g.get_local_linear_range() - 1;
  double leaders_only;
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wsometimes-uninitialized" // As programs often leave it.
  if (g.leader()) leaders_only = x + 0.5;
#pragma clang diagnostic pop
  return {static_cast<int>(2 * sycl::group_broadcast(g, leaders_only)),
          sycl::group_broadcast(g, Affine(x), last).digest(),
          sycl::group_broadcast(g, static_cast<char>(x),
                                typename Group::id_type(g.get_local_range() - 1)),
          sycl::any_of_group(g, x == 11),
          sycl::all_of_group(g, x, [](int value) { return value > 3; }),
          sycl::none_of_group(g, x == 48),
          sycl::reduce_over_group(g, x, sycl::plus<>()),
          static_cast<int>(sycl::reduce_over_group(g, x, 20.0F, sycl::minimum<>())),
          sycl::reduce_over_group(g, Affine(x), compose).digest(),
          sycl::exclusive_scan_over_group(g, x, sycl::plus<>()),
          sycl::exclusive_scan_over_group(g, Affine(x), Affine(5), compose).digest(),
          sycl::inclusive_scan_over_group(g, x, sycl::maximum<>()),
          static_cast<int>(sycl::inclusive_scan_over_group(g, x, sycl::plus<>(), 7L)),
          sycl::reduce_over_group(g, sycl::int2(1, x), sycl::plus<>()).y()};
}

/// What work-item `self` should get in the group of work-items `first` to `end`.
Results expected_collectives(std::size_t first, std::size_t end, std::size_t self) {
  bool has_11 = false, all_above_3 = true, has_48 = false;
  int sum = 0, least = 20, before = 0, most = 0;
  Affine whole(0), prefix(5);
  for (std::size_t i = first; i < end; ++i) {
    const int x = input(i);
    has_11 |= x == 11, all_above_3 &= x > 3, has_48 |= x == 48;
    sum += x, least = std::min(least, x), whole = compose(whole, Affine(x));
    if (i < self) before += x, prefix = compose(prefix, Affine(x));
    if (i <= self) most = std::max(most, x);
  }
  const int last = input(end - 1);
  return {2 * input(first) + 1,
          Affine(last).digest(),
          last,
          has_11,
          all_above_3,
          !has_48,
          sum,
          least,
          whole.digest(),
          before,
          prefix.digest(),
          most,
          7 + before + input(self),
          sum};
}

/// Numbers the work-items group by group.
template <int Dimensions> std::size_t place_of(sycl::nd_item<Dimensions> at) {
  return at.get_group_linear_id() * at.get_local_range().size() + at.get_local_linear_id();
}

template <typename Size> class SubGroupsOf : public KernelTest {
protected:
  void SetUp() override {
    const auto sizes = queue.get_device().template get_info<sycl::info::device::sub_group_sizes>();
    if (std::count(sizes.begin(), sizes.end(), Size::value) == 0)
      GTEST_SKIP() << "the device has no sub-groups of this size";
  }
};

template <std::size_t Size> using Lanes = std::integral_constant<std::size_t, Size>;
using Sizes = testing::Types<Lanes<8>, Lanes<16>, Lanes<32>>;
TYPED_TEST_SUITE(SubGroupsOf, Sizes, );

TYPED_TEST(SubGroupsOf, CollectivesAreRightInWholeAndShortGroups) {
  static constexpr std::size_t lanes = TypeParam::value;
  for (const sycl::range<3> local : {sycl::range(3, 5, 5), sycl::range(1, 2, 32)}) {
    const std::size_t size = local.size(), count = 4 * size;
    Results* results = this->filled(2 * count, Results{});
    this->queue
        .parallel_for(sycl::nd_range(local * sycl::range(2, 1, 2), local),
                      [=](sycl::nd_item<3> at) [[sycl::reqd_sub_group_size(lanes)]] {
                        const std::size_t i = place_of(at);
                        results[i] = run_collectives(at.get_group(), input(i));
                        results[count + i] = run_collectives(at.get_sub_group(), input(i));
                      })
        .wait();
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t group = i - i % size, sub_group = i - i % size % lanes;
      ASSERT_EQ(results[i], expected_collectives(group, group + size, i)) << i << " of " << count;
      ASSERT_EQ(results[count + i],
                expected_collectives(sub_group, std::min(sub_group + lanes, group + size), i))
          << i << " of " << count;
    }
  }
}

TYPED_TEST(SubGroupsOf, NeighboursMayTakeDifferentPaths) {
  static constexpr int lanes = TypeParam::value;
  int* results = this->filled(128, 0);
  this->queue
      .parallel_for(sycl::nd_range<1>(128, 64),
                    [=](sycl::nd_item<1> at) [[sycl::reqd_sub_group_size(lanes)]] {
                      const sycl::sub_group g = at.get_sub_group();
                      const int x = static_cast<int>(at.get_global_id(0));
                      for (int round = 0; round < x / lanes % 3; ++round)
                        results[x] += sycl::reduce_over_group(g, x, sycl::maximum<>()) +
                                      sycl::any_of_group(g, x == lanes);
                    })
      .wait();
  EXPECT_TRUE(this->holds(
      results, 128, [](int x) { return x / lanes % 3 * ((x | (lanes - 1)) + (x / lanes == 1)); }));
}

TYPED_TEST(SubGroupsOf, SmallWorkGroupsKeepTheirIds) {
  static constexpr std::size_t lanes = TypeParam::value;
  for (const sycl::range<2> local : {sycl::range<2>(1, lanes), sycl::range<2>(3, lanes)}) {
    const std::size_t count = 15 * local.size();
    std::size_t* results = this->filled(count + 1, std::size_t{0});
    this->queue
        .parallel_for(sycl::nd_range(local * sycl::range(3, 5), local),
                      [=](sycl::nd_item<2> at) [[sycl::reqd_sub_group_size(lanes)]] {
                        const std::size_t i = place_of(at);
                        results[i] += sycl::group_broadcast(at.get_sub_group(), i, lanes - 1);
                      })
        .wait();
    EXPECT_TRUE(this->holds(results, count + 1,
                            [&](std::size_t i) { return i < count ? i | (lanes - 1) : 0; }));
  }
}

TYPED_TEST(SubGroupsOf, ShufflesMoveValuesBetweenLanes) {
  static constexpr std::size_t lanes = TypeParam::value;
  auto* results = this->filled(128, std::array<int, 5>{});
  this->queue
      .parallel_for(sycl::nd_range<1>(128, 64),
                    [=](sycl::nd_item<1> at) [[sycl::reqd_sub_group_size(lanes)]] {
                      const sycl::sub_group g = at.get_sub_group();
                      const int x = static_cast<int>(at.get_global_id(0));
                      results[x] = {
                          sycl::shift_group_left(g, x, 2),
                          sycl::shift_group_right(g, static_cast<short>(x)),
                          static_cast<int>(sycl::permute_group_by_xor(g, x + 0.25, 5)),
                          sycl::select_from_group(g, Affine(x), input(x) % lanes).digest(),
                          static_cast<int>(g.get_max_local_range()[0])};
                    })
      .wait();
  for (int i = 0; i < 128; ++i) {
    const std::size_t lane = i % lanes;
    std::array<int, 5> expected{i + 2, i - 1, i ^ 5, Affine(i - lane + input(i) % lanes).digest(),
                                lanes};
    if (lane + 2 >= lanes) expected[0] = results[i][0];
    if (lane == 0) expected[1] = results[i][1];
    ASSERT_EQ(results[i], expected) << i;
  }
}

class JointAlgorithms : public KernelTest {
protected:
  /// `pick` chooses the group from the nd_item. Each length goes to a work-group of its own.
  template <typename Pick> void check(std::size_t group_size, Pick pick) {
    constexpr std::size_t room = 150, cases = 4;
    const std::array<std::size_t, cases> lengths{0, 1, 6, room};
    int* data = filled(room, 0);
    for (std::size_t i = 0; i < room; ++i) data[i] = input(i);
    int* scans = filled(cases * 3 * room, -1);
    auto* results = filled(cases * group_size, std::array<int, 6>{});

    queue
        .parallel_for(
            sycl::nd_range<1>(cases * group_size, group_size),
            [=](sycl::nd_item<1> at) {
              const auto g = pick(at);
              const int *first = data, *last = data + lengths[at.get_group(0)];
              int* out = scans + at.get_group(0) * 3 * room;
              const auto is_large = [](int x) { return x > 90; };
              sycl::joint_exclusive_scan(g, first, last, out, sycl::plus<>());
              sycl::joint_inclusive_scan(g, first, last, out + room, sycl::maximum<>(), 50);
              int* end = sycl::joint_inclusive_scan(g, first, last, out + 2 * room, sycl::plus<>());
              sycl::joint_exclusive_scan(g, out + 2 * room, end, out + 2 * room, 9,
                                         sycl::bit_xor<>());
              results[at.get_global_id(0)] = {
                  sycl::joint_any_of(g, first, last, is_large),
                  sycl::joint_all_of(g, first, last, is_large),
                  sycl::joint_none_of(g, first, last, is_large),
                  sycl::joint_reduce(g, first, last, sycl::plus<>()),
                  sycl::joint_reduce(g, first, last, 30, sycl::minimum<>()),
                  static_cast<int>(end - out - 2 * room)};
            })
        .wait();

    for (std::size_t c = 0; c < cases; ++c) {
      const int length = static_cast<int>(lengths[c]);
      std::vector<int> expected(3 * room, -1);
      int sum = 0, most = 50, least = 30, mixed = 9;
      for (int i = 0; i < length; ++i) {
        expected[i] = sum, expected[2 * room + i] = mixed;
        expected[room + i] = most = std::max(most, data[i]);
        sum += data[i], mixed ^= sum, least = std::min(least, data[i]);
      }
      EXPECT_TRUE(holds(scans + c * 3 * room, 3 * room, [&](std::size_t i) { return expected[i]; }))
          << length;
      for (std::size_t i = 0; i < group_size; ++i)
        ASSERT_EQ(results[c * group_size + i],
                  (std::array<int, 6>{most > 90, length == 0, most <= 90, sum, least, length}));
    }
  }
};

TEST_F(JointAlgorithms, WorkGroupsHandleEmptyShortAndLongRanges) {
  check(43, [](sycl::nd_item<1> at) { return at.get_group(); });
}

TEST_F(JointAlgorithms, SubGroupsHandleEmptyShortAndLongRanges) {
  check(3, [](sycl::nd_item<1> at) { return at.get_sub_group(); });
}

} // namespace
