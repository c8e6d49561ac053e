// Hierarchical kernels, each beside the same with an nd_range and barriers.
// Usage: hierarchy [count=16777216]
#include "twins.hpp"

namespace {

using sycl::group, sycl::h_item, sycl::nd_item, sycl::range;

constexpr std::size_t size = 256;

// `tuned` gets a tile of local memory.
template <typename Plain, typename Tuned>
void by_groups(sycl::queue& queue, const std::string& name, std::size_t count, Plain plain,
               Tuned tuned) {
  const auto hierarchical = [&](float* out) {
    queue.submit([&](sycl::handler& commands) {
      commands.parallel_for_work_group(range(count / size), range(size),
                                       [=](group<1> team) { plain(team, out); });
    });
  };
  const auto with_barriers = [&](float* out) {
    queue.submit([&](sycl::handler& commands) {
      const sycl::local_accessor<float> tile(size, commands);
      commands.parallel_for(sycl::nd_range<1>(count, size),
                            [=](nd_item<1> item) { tuned(item, tile, out); });
    });
  };
  compare<float>(queue, "hierarchy." + name, count, hierarchical, with_barriers);
}

void reverse(sycl::queue& queue, const float* in, std::size_t count) {
  by_groups(
      queue, "reverse", count,
      [=](group<1> team, float* out) {
        float tile[size];
        team.parallel_for_work_item(
            [&](h_item<1> item) { tile[item.get_local_id(0)] = in[item.get_global_id(0)]; });
        team.parallel_for_work_item([&](h_item<1> item) {
          out[item.get_global_id(0)] = tile[size - 1 - item.get_local_id(0)];
        });
      },
      [=](nd_item<1> item, const auto& tile, float* out) {
        tile[item.get_local_id(0)] = in[item.get_global_id(0)];
        group_barrier(item.get_group());
        out[item.get_global_id(0)] = tile[size - 1 - item.get_local_id(0)];
      });
}

// Each element less the sum of its group.
void center(sycl::queue& queue, const float* in, std::size_t count) {
  by_groups(
      queue, "center", count,
      [=](group<1> team, float* out) {
        float tile[size];
        sycl::private_memory<float> own(team);
        team.parallel_for_work_item([&](h_item<1> item) {
          tile[item.get_local_id(0)] = own(item) = in[item.get_global_id(0)];
        });
        for (std::size_t half = size / 2; half > 0; half /= 2)
          team.parallel_for_work_item(range(half), [&](h_item<1> item) {
            tile[item.get_local_id(0)] += tile[item.get_local_id(0) + half];
          });
        team.parallel_for_work_item(
            [&](h_item<1> item) { out[item.get_global_id(0)] = own(item) - tile[0]; });
      },
      [=](nd_item<1> item, const auto& tile, float* out) {
        const std::size_t i = item.get_local_id(0);
        const float own = tile[i] = in[item.get_global_id(0)];
        for (std::size_t half = size / 2; half > 0; half /= 2) {
          group_barrier(item.get_group());
          if (i < half) tile[i] += tile[i + half];
        }
        group_barrier(item.get_group());
        out[item.get_global_id(0)] = own - tile[0];
      });
}

} // namespace

int main(int argc, char** argv) {
  const std::size_t count = argument(argc, argv, 1, 1 << 24);
  sycl::queue queue{sycl::property::queue::in_order()};
  const DeviceArray<float> values(queue, count, [](std::size_t i) { return noise(i); });
  reverse(queue, values.data, count);
  center(queue, values.data, count);
}
