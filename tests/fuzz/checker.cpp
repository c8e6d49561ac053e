// Runs each random kernel on the host and on the default device, and compares all their memory.
//
// Usage: program [--compile-only] [FIRST_SEED]
#include "trial.hpp"

#include <atomic>
#include <random>
#include <thread>

void OnHost::run_items(const std::function<void(const Id&)>& body) const {
  if (!executes_) return;
  for (std::size_t z = 0; z < sizes.global[2]; ++z)
    for (std::size_t y = 0; y < sizes.global[1]; ++y)
      for (std::size_t x = 0; x < sizes.global[0]; ++x) body({{x, y, z}, sizes.global[0]});
}

void OnHost::run_groups(unsigned sub_group_size,
                        const std::function<void(const Id&, const HostGroup&)>& body) const {
  if (!executes_) return;
  HostGroup group(sizes.local[0] * sizes.local[1] * sizes.local[2], sub_group_size);
  run_teams([&](const HostTeam& team) {
    group.run(team.id(), [&] { body(team.id_at(group.place()), group); });
  });
}

void OnHost::run_teams(const std::function<void(const HostTeam&)>& body) const {
  if (!executes_) return;
  const std::size_t items = sizes.global[0] * sizes.global[1] * sizes.global[2];
  for (HostTeam team{sizes.global, sizes.local, 0}; team.number < items / team.size();
       ++team.number)
    body(team);
}

namespace {

/// A release races with its observer, so one launch proves little.
constexpr int watched_launches = 20;

class Checker {
public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): each kernel seeds it anew.
  explicit Checker(bool executes) : executes_(executes) {}

  /// What went wrong. Empty if nothing did.
  std::string check(const RandomKernel& kernel) {
    random_.seed(kernel.seed);
    // Each change of the facts brings a variant that knows less, and the ninth one knows nothing.
    const int rounds = pick(0, 60) == 0 ? 12 : std::max(1, pick(-2, 3));
    Sizes sizes = random_sizes(kernel.plan, 0);
    for (int round = 0; round < rounds; ++round) {
      if (const std::string fault = check_round(kernel, sizes); !fault.empty())
        return fault + " in round " + std::to_string(round) + ", with " + describe(sizes);
      if (pick(0, 2) > 0) sizes = random_sizes(kernel.plan, pick(0, 2) == 0 ? sizes.n : 0);
      sizes.k = pick(1, 4);
    }
    return {};
  }

  bool supports(const Plan& plan) const {
    const auto sizes = queue_.get_device().get_info<sycl::info::device::sub_group_sizes>();
    return std::count(sizes.begin(), sizes.end(), plan.sub_group_size) > 0;
  }

private:
  int pick(int low, int high) { return low + int(random_() % (high - low + 1)); }

  static std::string describe(const Sizes& sizes) {
    const auto text = [](const std::array<std::size_t, 3>& extents) {
      return std::to_string(extents[2]) + " x " + std::to_string(extents[1]) + " x " +
             std::to_string(extents[0]);
    };
    return text({sizes.n, sizes.rows, sizes.planes}) + " work-items, groups of " +
           text(sizes.local) + " and k = " + std::to_string(sizes.k);
  }

  std::array<std::size_t, 3> random_extents(const Plan& plan, std::size_t kept_width) {
    if (plan.extents == Extents::nest) {
      const auto side = [&]() -> std::size_t {
        return pick(0, 1) ? 32 * pick(1, 5) : pick(5, 150);
      };
      if (plan.is_one_row) return {side() * pick(1, 4), 1, 1};
      return {side(), side(), std::size_t(plan.dimensions == 3 ? pick(1, 2) : 1)};
    }
    const int kind = pick(0, 9);
    std::size_t n = kind < 3   ? 16 * pick(1, 40)
                    : kind < 5 ? 1 << pick(2, 11)
                    : kind < 8 ? pick(3, 700)
                    : kind < 9 ? pick(3, 20)
                               : pick(2048, 4200);
    if (kept_width > 0 && !plan.is_one_row) n = kept_width;
    std::size_t rows = n <= 256 && pick(0, 1) ? std::max(64, pick(50, 90)) : pick(1, 9);
    const std::size_t planes = plan.dimensions == 3 ? pick(1, 4) : 1;
    if (plan.extents == Extents::sweep && pick(0, 3) > 0)
      rows = std::max(rows, pick(5000, 20000) / n / planes);
    // Enough for a GPU to widen a kernel without being told to.
    if (pick(0, 60) == 0) rows = 270'000 / n / planes;
    if (plan.is_one_row) n *= std::exchange(rows, 1);
    return {n, rows, planes};
  }

  /// The rows keep their width, unless that is zero.
  Sizes random_sizes(const Plan& plan, std::size_t kept_width) {
    std::array<std::size_t, 3> local = {1, 1, 1};
    if (plan.launch != Launch::range) {
      local[0] = pick(0, 1) ? 1 << pick(2, plan.dimensions == 1 ? 8 : 6) : pick(1, 40);
      for (int axis = 1; axis < plan.dimensions; ++axis) local[axis] = pick(1, 5 - axis);
    }
    std::array<std::size_t, 3> extents = random_extents(plan, kept_width), global = extents;
    if (plan.launch == Launch::groups) {
      // The host is slow at barriers.
      for (int axis = 0; axis < 3; ++axis)
        global[axis] = local[axis] * (axis >= plan.dimensions ? 1
                                      : axis == 0             ? pick(3, 6)
                                                              : pick(1, 2));
      extents = global;
    } else if (plan.dimensions == 1) {
      global = {extents[0] * extents[1], 1, 1};
    } else if (plan.is_transposed) {
      std::reverse(global.begin(), global.begin() + plan.dimensions);
    }
    for (int axis = 0; axis < 3; ++axis)
      global[axis] = (global[axis] + local[axis] - 1) / local[axis] * local[axis];
    return {extents[0], extents[1], extents[2], std::size_t(pick(1, 4)), global, local};
  }

  void launch(const RandomKernel& kernel, const Sizes& sizes, Arrays& arrays) {
    queue_
        .submit([&](sycl::handler& commands) {
          OnDevice trial(sizes, arrays, commands);
          kernel.on_device(trial);
        })
        .wait_and_throw();
  }

  std::string check_round(const RandomKernel& kernel, const Sizes& sizes) {
    Arrays arrays(queue_, random_(), executes_);
    // Later launches find their records in columns.
    const int launches = kernel.publishes ? 1 : std::max(1, pick(-1, 3));
    OnHost on_host(sizes, arrays, executes_);
    for (int done = 0; done < launches; ++done) kernel.on_host(on_host);
    arrays.upload();
    for (int done = 0; done < launches; ++done) launch(kernel, sizes, arrays);
    if (!executes_) return {};
    std::string fault = arrays.difference();
    if (kernel.publishes && queue_.get_device().has(sycl::aspect::usm_atomic_host_allocations))
      for (int done = 0; done < watched_launches && fault.empty(); ++done)
        fault = watch_releases(kernel, sizes, arrays);
    return fault;
  }

  /// Whoever acquires an index must see the element that was written before its release.
  std::string watch_releases(const RandomKernel& kernel, const Sizes& sizes, Arrays& arrays) {
    const auto array = [&](Side side, const char* name) {
      return static_cast<unsigned*>(arrays.pointer(side, {name, 0, 0, {}, {}}));
    };
    const unsigned *expected = array(Side::host, "published"),
                   *published = array(Side::device, "published");
    const sycl::atomic_ref<unsigned, sycl::memory_order::acq_rel, sycl::memory_scope::system>
        released(*array(Side::device, "released"));
    arrays.upload();
    std::atomic<bool> is_watching = false, is_over = false;
    std::string fault;
    std::thread observer([&] {
      for (is_watching = true; !is_over && fault.empty();)
        if (const unsigned count = released;
            count > 0 && published[count - 1] != expected[count - 1])
          fault = "published[" + std::to_string(count - 1) + "] is stale after its release";
    });
    while (!is_watching) std::this_thread::yield();
    launch(kernel, sizes, arrays);
    is_over = true;
    observer.join();
    return fault;
  }

  const bool executes_;
  sycl::queue queue_;
  std::mt19937_64 random_;
};

} // namespace

int main(int argc, char** argv) {
  const bool executes = argc < 2 || argv[1] != std::string_view("--compile-only");
  const unsigned long first = argc > 2 - executes ? std::stoul(argv[argc - 1]) : 0;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  Checker checker(executes);
  bool has_failed = false;
  for (const RandomKernel& kernel : random_kernels) {
    if (kernel.seed < first || !checker.supports(kernel.plan)) continue;
    std::printf("seed %u starts\n", kernel.seed);
    const std::string fault = checker.check(kernel);
    if (!fault.empty()) std::printf("seed %u differs: %s\n", kernel.seed, fault.c_str());
    has_failed |= !fault.empty();
  }
  std::puts("done");
  return has_failed;
}
