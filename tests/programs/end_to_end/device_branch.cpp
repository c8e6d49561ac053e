// Kernels take the branch for __SYCL_DEVICE_ONLY__, and host code takes the other.
#include "../../../benchmarks/cliffs/measure.hpp"
#include <sycl/sycl.hpp>

#include <stdexcept>

#if __SYCL_DEVICE_ONLY__
#define ON_HOST(...)
#define ON_DEVICE(...) __VA_ARGS__
#else
#define ON_HOST(...) __VA_ARGS__
#define ON_DEVICE(...)
#endif

// Both kernels, and the lambda before them, are at one place in the file.
#define SUBMIT_TWO(queue, out)                                                                     \
  ON_HOST([=] { (out)[0] = -1; }();)                                                               \
  (queue).single_task([=] { (out)[0] = 10 + side(); });                                            \
  (queue).single_task([=] { (out)[1] = 20 + side(); })

namespace {

constexpr int host = 1, device = 2;
constexpr sycl::specialization_id<int> set_by_host(0), unknown_to_host(7);

inline int side() { return ON_HOST(host) ON_DEVICE(device); }

void increment(int& x) {
  ON_DEVICE(sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(x) += 1);
  ON_HOST(x += 1);
}

int checked(int i, int size) {
  ON_HOST(if (i >= size) throw std::out_of_range("index"));
  return i < size ? i : size - 1;
}

void helpers_serve_both_sides(sycl::queue& queue, int* out) {
  out[0] = out[1] = 0;
  queue.parallel_for(1 << 20, [=](sycl::id<1> i) { increment(out[checked(i % 4, 2)]); }).wait();
  require(out[0] == 1 << 18 && out[1] == 3 << 18, "no update is lost");

  const auto both = [=] { *out = side(); };
  queue.single_task(both).wait();
  require(*out == device, "a lambda as a kernel");
  both();
  require(*out == host, "the same lambda on the host");

  *out = 0;
  queue
      .parallel_for(sycl::range(100), sycl::reduction(out, sycl::plus<>()),
                    [](sycl::id<1>, auto& sum) { sum += side(); })
      .wait();
  require(*out == 100 * device, "a reduction");
}

template <int Index> void submit_instance(sycl::queue& queue, int* out) {
  ON_DEVICE(static_cast<void>([] {}));
  queue.single_task([=] { out[Index] = 10 * Index + side(); });
}

void kernels_find_their_counterparts(sycl::queue& queue, int* out) {
  SUBMIT_TWO(queue, out).wait();
  require(out[0] == 12 && out[1] == 22, "after a lambda that only the host has");

  submit_instance<1>(queue, out);
  submit_instance<0>(queue, out);
  queue.wait();
  require(out[0] == 2 && out[1] == 12, "instances of a template");

#ifdef __SYCL_DEVICE_ONLY__
  queue.single_task<class Second>([=] { out[1] = 4; });
  queue.single_task<class First>([=] { out[0] = 3; });
  queue.single_task([=] { out[2] = out[0] + out[1]; });
#else
  queue.single_task<class First>([=] { *out = 0; }).wait();
  require(out[0] == 3 && out[1] == 12, "a named kernel in both branches");
  queue.single_task<class Second>([=] { *out = 0; });
  queue.single_task([=] { *out = 0; }).wait();
  require(out[2] == 7, "an unnamed kernel in both branches");
#endif
}

void constants_reach_the_device_branch(sycl::queue& queue, int* out) {
  queue.submit([&](sycl::handler& group) {
    group.set_specialization_constant<set_by_host>(30);
    group.single_task([=]([[maybe_unused]] sycl::kernel_handler constants) {
      *out = 0 ON_DEVICE(+constants.get_specialization_constant<set_by_host>() +
                         constants.get_specialization_constant<unknown_to_host>());
    });
  });
  queue.wait();
  static_cast<void>(unknown_to_host);
  require(*out == 37, "specialisation constants");
}

constexpr bool is_for_any_target() {
#if defined(__SYCL_DEVICE_ONLY__) && (defined(__NVPTX__) || defined(__SPIR__))
  return true;
#else
  return false;
#endif
}

constexpr bool is_for_amd() {
#if defined(__SYCL_DEVICE_ONLY__) && defined(__AMDGCN__)
  return true;
#else
  return false;
#endif
}

template <typename Launch> bool is_refused(const Launch& launch) {
  try {
    launch().wait();
    return false;
  } catch (const sycl::exception& error) {
    return error.code() == sycl::errc::kernel_not_supported;
  }
}

void kernels_under_a_target_macro_run_or_are_refused(sycl::queue& queue, int* out) {
  queue
      .parallel_for(1,
                    [=](sycl::id<1> i) {
                      if constexpr (!is_for_any_target()) return;
                      out[i] = 5;
                    })
      .wait();
  require(*out == 5, "a kernel for any target runs");

  const auto for_amd = [=](sycl::nd_item<1> item) {
    const std::size_t i = item.get_global_id(0);
    if constexpr (!is_for_amd()) return;
    out[i] = 6;
  };
  require(is_refused([&] { return queue.parallel_for(sycl::nd_range<1>(1, 1), for_amd); }),
          "a kernel for another target is refused");
  const auto sum_for_amd = [](sycl::id<1>, auto& sum) {
    if (is_for_amd()) sum += 1;
  };
  require(is_refused([&] {
            return queue.parallel_for(sycl::range(4), sycl::reduction(out, sycl::plus<>()),
                                      sum_for_amd);
          }),
          "a reduction for another target is refused");

  require(!is_refused([&] { return queue.single_task([] {}); }), "an empty kernel runs");
  require(!is_refused([&] { return queue.single_task([] { side(); }); }),
          "a kernel that is idle on all targets runs");
}

} // namespace

int main() {
  sycl::queue queue(sycl::property::queue::in_order{});
  int* out = sycl::malloc_shared<int>(3, queue);
  helpers_serve_both_sides(queue, out);
  kernels_find_their_counterparts(queue, out);
  constants_reach_the_device_branch(queue, out);
  kernels_under_a_target_macro_run_or_are_refused(queue, out);
  sycl::free(out, queue);
}
