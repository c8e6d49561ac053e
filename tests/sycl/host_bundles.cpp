// Kernel ids, kernels and bundles.
#include "host_errors.hpp"

#include <sycl/kernel_bundle.hpp>
#include <sycl/queue.hpp>

// For kernel_constants.cpp.
inline constexpr sycl::specialization_id<int> shared_count(3);
SYCL_EXTERNAL int count_in_another_file(sycl::kernel_handler constants) {
  return constants.get_specialization_constant<shared_count>();
}

namespace {

using sycl::errc;
namespace specific = sycl::info::kernel_device_specific;
constexpr auto input = sycl::bundle_state::input;
constexpr auto executable = sycl::bundle_state::executable;

class Named;
class SameCodeAsNamed;
struct Sized {
  [[sycl::reqd_work_group_size(2, 32)]] void operator()(sycl::nd_item<2>) const {}
};
struct Huge {
  [[sycl::reqd_work_group_size(1, SIZE_MAX)]] void operator()(sycl::nd_item<2>) const {}
};
struct Unsupported {
  [[sycl::device_has(sycl::aspect::image)]] void operator()() const {}
};

template <typename Name = Named> void launch_named(sycl::handler& group) {
  group.single_task<Name>([] {});
}

[[maybe_unused]] void never_called(sycl::handler& group) {
  group.parallel_for(sycl::nd_range<2>({2, 32}, {2, 32}), Sized());
  group.single_task(Unsupported());
  launch_named<SameCodeAsNamed>(group);
}

class Bundles : public testing::Test {
protected:
  sycl::queue queue;
  const sycl::context context = queue.get_context();
  const sycl::device device = queue.get_device();
};

TEST_F(Bundles, HoldEveryKernelThatTheDevicesCanRun) {
  const auto all = sycl::get_kernel_bundle<executable>(context);
  EXPECT_TRUE(all.has_kernel<Named>() && all.has_kernel<Sized>(device));
  EXPECT_FALSE(all.has_kernel<Unsupported>() || sycl::is_compatible<Unsupported>(device));
  EXPECT_FALSE(sycl::is_compatible<Huge>(device));
  EXPECT_FALSE((sycl::has_kernel_bundle<Unsupported, executable>(context)));
  EXPECT_TRUE(fails_with(errc::invalid, "",
                         [&] { sycl::get_kernel_bundle<Unsupported, executable>(context); }));
}

TEST_F(Bundles, AnUnsupportedKernelIsRefusedAsSuchWhateverItsRange) {
  const sycl::range<2> uncountable(SIZE_MAX, SIZE_MAX);
  EXPECT_TRUE(fails_with(errc::kernel_not_supported, "required work-group size", [&] {
    queue.parallel_for(sycl::nd_range<2>(uncountable, uncountable), Huge());
  }));
}

TEST_F(Bundles, AreSelectedAndJoined) {
  const sycl::kernel_id sized = sycl::get_kernel_id<Sized>();
  const auto selected = sycl::get_kernel_bundle<executable>(
      context,
      [&](const sycl::device_image<executable>& image) { return image.has_kernel(sized); });
  const auto joined = sycl::join<executable>(
      {selected, selected, sycl::get_kernel_bundle<Named, executable>(context)});
  EXPECT_EQ(joined.get_kernel_ids(), (std::vector{sized, sycl::get_kernel_id<Named>()}));
  EXPECT_TRUE(sycl::join<executable>({}).empty());
  EXPECT_EQ(joined.end() - joined.begin(), 2);
  EXPECT_EQ(joined.get_kernel(sized).get_kernel_bundle(), joined);
  EXPECT_TRUE(fails_with(errc::invalid, "", [&] { selected.get_kernel<Named>(); }));
}

TEST_F(Bundles, AreEqualIfTheirContextsDevicesAndKernelsAre) {
  const auto built = sycl::build(sycl::get_kernel_bundle<Named, input>(context));
  const auto ready = sycl::get_kernel_bundle<Named, executable>(context);
  const std::hash<sycl::kernel_bundle<executable>> hash;
  EXPECT_EQ(built, ready);
  EXPECT_EQ(hash(built), hash(ready));
  EXPECT_NE(built, (sycl::get_kernel_bundle<Sized, executable>(context)));
  EXPECT_FALSE(built.contains_specialization_constants());
}

TEST_F(Bundles, NeedSomeDevicesAndOneContext) {
  const std::vector<sycl::device> none;
  const auto source = sycl::get_kernel_bundle<Named, input>(context);
  const auto foreign = sycl::get_kernel_bundle<Named, input>(sycl::context(device));
  EXPECT_TRUE(fails_with(errc::invalid, "device",
                         [&] { sycl::get_kernel_bundle<executable>(context, none); }));
  EXPECT_TRUE(fails_with(errc::invalid, "device", [&] { sycl::compile(source, none); }));
  EXPECT_TRUE(fails_with(errc::invalid, "contexts",
                         [&] { sycl::link({sycl::compile(source), sycl::compile(foreign)}); }));
}

TEST_F(Bundles, AKernelOfTheProgramIsNotLaunchedByItsObject) {
  const auto named = sycl::get_kernel_bundle<executable>(context).get_kernel<Named>();
  EXPECT_TRUE(fails_with(errc::invalid, "built-in", [&] {
    queue.submit([&](sycl::handler& group) { group.parallel_for(4, named); });
  }));
}

TEST_F(Bundles, AKernelReportsItsRequiredSizes) {
  const auto all = sycl::get_kernel_bundle<executable>(context);
  const sycl::kernel sized = all.get_kernel<Sized>();
  EXPECT_EQ(sized.get_info<specific::work_group_size>(device), 64U);
  EXPECT_EQ(sized.get_info<sycl::info::kernel::attributes>(), "reqd_work_group_size(1,2,32)");
  EXPECT_EQ(sized.get_info<specific::max_num_sub_groups>(device), 2U);
  EXPECT_EQ(all.get_kernel<Named>().get_info<specific::compile_work_group_size>(device),
            sycl::range(0, 0, 0));
}

TEST_F(Bundles, ACommandGroupLaunchesOnlyFromItsBundle) {
  const auto launch_from = [&](const sycl::kernel_bundle<executable>& bundle) {
    queue.submit([&](sycl::handler& group) {
      group.use_kernel_bundle(bundle);
      launch_named(group);
    });
  };
  EXPECT_NO_THROW(launch_from(sycl::get_kernel_bundle<Named, executable>(context)));
  EXPECT_TRUE(fails_with(errc::kernel_not_supported, "", [&] {
    launch_from(sycl::get_kernel_bundle<SameCodeAsNamed, executable>(context));
  }));
  EXPECT_TRUE(fails_with(errc::invalid, "", [&] {
    launch_from(sycl::get_kernel_bundle<executable>(sycl::context()));
  }));
}

} // namespace
