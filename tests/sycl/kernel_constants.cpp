// Specialisation constants, through a handler and through bundles.
#include "host_errors.hpp"
#include "kernel_support.hpp"

#include <fstream>

inline constexpr sycl::specialization_id<int> shared_count(3);
/// It reads shared_count, in host_bundles.cpp.
SYCL_EXTERNAL int count_in_another_file(sycl::kernel_handler constants);

namespace {

using sycl::bundle_state;
using sycl::errc;

struct Filter {
  char tag;
  double weights[3];
};

constexpr sycl::specialization_id<float> factor(1.5F);
constexpr sycl::specialization_id<Filter> filter(Filter{'a', {1, 2, 3}});
constexpr sycl::specialization_id<int> unused;

struct alignas(64) Table {
  int entries[5];
};
constexpr sycl::specialization_id<Table> table(Table{});

struct Scale {
  float* result;
  void operator()(sycl::kernel_handler constants) const {
    *result = constants.get_specialization_constant<factor>() *
              static_cast<float>(count_in_another_file(constants));
  }
};

class Constants : public KernelTest {
protected:
  /// What Scale computes in a command group that has first been given to `prepare`.
  float scaled(const std::function<void(sycl::handler&)>& prepare) {
    queue.submit([&](sycl::handler& group) {
      prepare(group);
      group.single_task(Scale{result});
    });
    queue.wait();
    return *result;
  }

  float* result = filled(1, 0.0F);
};

TEST_F(Constants, HoldTheirDefaultsUnlessThisCommandGroupSetsThem) {
  EXPECT_EQ(scaled([](sycl::handler& group) {
              group.set_specialization_constant<factor>(7);
              group.set_specialization_constant<factor>(2);
              group.set_specialization_constant<shared_count>(5);
              EXPECT_EQ(group.get_specialization_constant<factor>(), 2);
            }),
            10);
  EXPECT_EQ(scaled([](sycl::handler& group) {
              group.set_specialization_constant<unused>(1);
              EXPECT_EQ(group.get_specialization_constant<factor>(), 1.5F);
            }),
            4.5F);
}

TEST_F(Constants, AreKnownToTheCompilerThoughTheyChange) {
  double* values = filled(3, 0.0);
  for (int round = 0; round < 14; ++round) {
    queue.submit([&](sycl::handler& group) {
      group.set_specialization_constant<filter>({'b', {0.5, 0.25 * round, 4}});
      group.parallel_for(sycl::nd_range<1>(3, 3), [=](auto item, sycl::kernel_handler constants) {
        const Filter given = constants.get_specialization_constant<filter>();
        // This launch fails unless the size is a constant.
        auto* scratch = static_cast<char*>(
            __cliffless_group_scratch(static_cast<std::size_t>(3 + 4 * given.weights[1])));
        const std::size_t i = item.get_local_id(0);
        scratch[i] = given.tag;
        values[i] = given.weights[i] + scratch[i] - 'b';
      });
    });
    queue.wait();
    EXPECT_EQ(std::vector(values, values + 3), (std::vector<double>{0.5, 0.25 * round, 4}));
  }
}

std::size_t mapped_code_bytes() {
  std::ifstream maps("/proc/self/maps");
  std::size_t bytes = 0;
  for (std::string line; std::getline(maps, line);)
    if (line.find("r-xp 00000000 00:00 0") != std::string::npos)
      bytes += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) -
               std::stoull(line, nullptr, 16);
  return bytes;
}

TEST_F(Constants, ThatChangeWithoutEndAreRightAndTakeNoMoreCode) {
  int* sums = filled(2, 0);
  std::size_t code_bytes = 0;
  for (int step = 0; step < 400; ++step) {
    queue.submit([&](sycl::handler& group) {
      if (step % 50 != 0) group.set_specialization_constant<shared_count>(step);
      group.set_specialization_constant<factor>(step < 200 ? 2 : step);
      group.set_specialization_constant<table>({{1, 2, step, 4, 5}});
      group.parallel_for(2, [=](sycl::id<1> i, sycl::kernel_handler constants) {
        sums[i] = count_in_another_file(constants) *
                      static_cast<int>(constants.get_specialization_constant<factor>()) +
                  constants.get_specialization_constant<table>().entries[i + 1];
      });
    });
    queue.wait();
    const int product = (step % 50 != 0 ? step : 3) * (step < 200 ? 2 : step);
    ASSERT_EQ(std::vector(sums, sums + 2), (std::vector{product + 2, product + step}));
    if (step == 260) code_bytes = mapped_code_bytes();
  }
  EXPECT_EQ(mapped_code_bytes(), code_bytes);
}

TEST_F(Constants, ReachEveryKindOfKernel) {
  float* sum = result;
  queue.submit([&](sycl::handler& group) {
    group.parallel_for(sycl::nd_range<1>(8, 4), sycl::reduction(sum, sycl::plus<>()),
                       [](auto, auto& total, sycl::kernel_handler constants) {
                         total += constants.get_specialization_constant<factor>();
                       });
  });
  queue.submit([&](sycl::handler& group) {
    group.set_specialization_constant<factor>(2);
    group.parallel_for_work_group(sycl::range(1), [=](auto, sycl::kernel_handler constants) {
      *sum *= constants.get_specialization_constant<factor>();
    });
  });
  queue.wait();
  EXPECT_EQ(*sum, 24);
}

TEST_F(Constants, AreFixedInABundleWhenItIsCompiled) {
  auto input = sycl::get_kernel_bundle<Scale, bundle_state::input>(queue.get_context());
  EXPECT_TRUE(input.native_specialization_constant());
  EXPECT_TRUE(input.has_specialization_constant<factor>());
  EXPECT_TRUE(input.has_specialization_constant<shared_count>());
  EXPECT_FALSE(input.has_specialization_constant<unused>());

  input.set_specialization_constant<factor>(4);
  const auto object = sycl::compile(input);
  input.set_specialization_constant<factor>(5);
  const auto linked = sycl::link(object);
  EXPECT_EQ(linked.get_specialization_constant<factor>(), 4);
  EXPECT_EQ(scaled([&](sycl::handler& group) { group.use_kernel_bundle(linked); }), 12);
  EXPECT_EQ(scaled([&](sycl::handler& group) { group.use_kernel_bundle(sycl::build(input)); }), 15);
}

TEST_F(Constants, ComeFromTheHandlerOrFromABundleButNotFromBoth) {
  const auto bundle = sycl::get_kernel_bundle<Scale, bundle_state::executable>(queue.get_context());
  EXPECT_TRUE(fails_with(errc::invalid, "specialization", [&] {
    scaled([&](sycl::handler& group) {
      group.use_kernel_bundle(bundle);
      group.get_specialization_constant<factor>();
    });
  }));
  EXPECT_TRUE(fails_with(errc::invalid, "specialization", [&] {
    scaled([&](sycl::handler& group) {
      group.set_specialization_constant<unused>(1);
      group.use_kernel_bundle(bundle);
    });
  }));
}

} // namespace
