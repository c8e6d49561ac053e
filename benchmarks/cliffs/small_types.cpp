// Adds one to each byte of an array, seen as various small types, beside the same on plain bytes.
// And sums within sub-groups by ladders of shuffles, beside the group algorithms.
// Usage: small_types [mebibytes=12]
#include "twins.hpp"

namespace {

using Byte = std::uint8_t;

struct Rgb {
  Byte red, green, blue;
};

template <typename T, typename Function>
void increment(sycl::queue& queue, const DeviceArray<Byte>& bytes, const char* name,
               Function function) {
  const Byte* in = bytes.data;
  compare<Byte>(
      queue, std::string("small_types.") + name, bytes.count,
      [&](Byte* out) {
        queue.parallel_for(bytes.count / sizeof(T), [=](sycl::id<1> i) {
          reinterpret_cast<T*>(out)[i] = function(reinterpret_cast<const T*>(in)[i]);
        });
      },
      [&](Byte* out) {
        queue.parallel_for(bytes.count, [=](sycl::id<1> i) { out[i] = in[i] + 1; });
      });
}

void elements(sycl::queue& queue, std::size_t count) {
  const DeviceArray<Byte> bytes(queue, count, [](std::size_t i) { return 64 * noise(i); });
  const auto plus_one = [](auto value) { return value + Byte(1); };
  increment<sycl::uchar4>(queue, bytes, "uchar4", plus_one);
  increment<sycl::uchar16>(queue, bytes, "uchar16", plus_one);
  increment<sycl::marray<Byte, 3>>(queue, bytes, "marray3", plus_one);
  increment<sycl::marray<Byte, 16>>(queue, bytes, "marray16", plus_one);
  increment<Rgb>(queue, bytes, "rgb",
                 [](Rgb p) { return Rgb{Byte(p.red + 1), Byte(p.green + 1), Byte(p.blue + 1)}; });
  increment<sycl::uint8>(queue, bytes, "uint8", [](auto words) { return words + 0x01010101U; });
  increment<sycl::uint16>(queue, bytes, "uint16", [](auto words) { return words + 0x01010101U; });
  increment<sycl::float4>(queue, bytes, "as", [](sycl::float4 reals) {
    return (reals.as<sycl::uchar16>() + Byte(1)).as<sycl::float4>();
  });
}

void ladders(sycl::queue& queue, std::size_t count) {
  const DeviceArray<int> values(queue, count, [](std::size_t i) { return 64 * noise(i); });
  const auto with = [&](auto function) {
    return [&, function](int* out) {
      queue.parallel_for(
          sycl::nd_range<1>(count, 256), [=, in = values.data](sycl::nd_item<1> item) {
            out[item.get_global_id(0)] = function(item.get_sub_group(), in[item.get_global_id(0)]);
          });
    };
  };
  compare<int>(queue, "small_types.scan_ladder", count, with([](sycl::sub_group team, int sum) {
                 for (unsigned distance = 1; distance < team.get_local_range()[0]; distance *= 2)
                   if (const int earlier = shift_group_right(team, sum, distance);
                       team.get_local_id()[0] >= distance)
                     sum += earlier;
                 return sum;
               }),
               with([](sycl::sub_group team, int term) {
                 return inclusive_scan_over_group(team, term, sycl::plus<>());
               }));
  compare<int>(queue, "small_types.sum_ladder", count, with([](sycl::sub_group team, int sum) {
                 const unsigned size = team.get_local_range()[0];
                 for (unsigned distance = size / 2; distance > 0; distance /= 2)
                   if (const int later = shift_group_left(team, sum, distance);
                       team.get_local_id()[0] + distance < size)
                     sum += later;
                 return group_broadcast(team, sum);
               }),
               with([](sycl::sub_group team, int term) {
                 return reduce_over_group(team, term, sycl::plus<>());
               }));
}

} // namespace

int main(int argc, char** argv) {
  const std::size_t bytes = argument(argc, argv, 1, 12) << 20;
  sycl::queue queue{sycl::property::queue::in_order()};
  elements(queue, bytes);
  ladders(queue, bytes / sizeof(int));
}
