// The commands that chains are made of. They are few, and captured values decide what each touches.
#pragma once

#include <sycl/sycl.hpp>

namespace chains {

using Word = std::uint32_t;

/// A grid with its padding has at most so many cells. No command reaches `slot_words` into an
/// array.
constexpr int most_cells = 6000, most_stride = 3, slot_words = 24'000;

struct Totals {
  Word* bits;
  float *greatest, *sum;
};

struct Arguments {
  int rows() const { return depth * height; }
  int size() const { return rows() * width; }
  int at(int row, int x) const { return (row * pitch + x) * stride; }

  int depth, height, width, pitch;
  int stride; ///< In words, from one cell to the next.
  int dx, dy; ///< Where the input is read. They are small, and not negative.
  Word value;
  Totals totals;
};

inline Word mix(Word a, Word b) { return a * 0x9e3779b1 + (b ^ b >> 15); }
inline int round_up(int number, int unit) { return (number + unit - 1) / unit * unit; }

template <typename T, typename Array> T* as(const Array& array) {
  return reinterpret_cast<T*>(&array[0]);
}

/// Either end may be an accessor, whose range is then the count.
template <typename From, typename To> void copy(sycl::handler& h, From from, To to, int count) {
  if constexpr (std::is_pointer_v<From> && std::is_pointer_v<To>)
    h.copy(from, to, count);
  else
    h.copy(from, to);
}

using Reader = sycl::accessor<Word, 1, sycl::access_mode::read>;
using Writer = sycl::accessor<Word>;

enum class Kind : std::uint8_t {
  pointwise, ///< Without shifts, its input may be its output.
  transfer,  ///< Its accessors have the range `size() * stride`.
  stencil,
  reduction,
};

struct Kernel {
  template <typename Submit>
  constexpr Kernel(const char* name, Kind kind, Submit submit, bool reads_totals = false)
      : name(name), kind(kind), uses_totals(reads_totals || kind == Kind::reduction),
        on_usm(submit), on_buffers(submit) {}

  const char* name;
  Kind kind;
  bool uses_totals;
  void (*on_usm)(sycl::handler&, const Word* in, Word* out, Arguments);
  void (*on_buffers)(sycl::handler&, Reader in, Writer out, Arguments);
};

// No operation on floats has two operands from memory: of two NaNs, either may be the result.
inline constexpr Kernel kernels[] = {
    {"update", Kind::pointwise,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(s.size(), [=](sycl::id<1> i) {
         out[i * s.stride] = mix(out[i * s.stride], in[i * s.stride + s.dx]) + s.value;
       });
     }},
    {"store if", Kind::pointwise,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(s.size(), [=](sycl::item<1> item) {
         const int i = int(item[0]) * s.stride;
         if (const Word word = in[i + s.dx]; word & 5) out[i] = mix(word, item.get_range(0));
       });
     }},
    {"rows", Kind::pointwise,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(sycl::range<2>(s.rows(), s.width), [=](sycl::id<2> at) {
         const int y = at[0], x = at[1];
         out[s.at(y, x)] = mix(in[s.at(y + s.dy, x + s.dx)], y);
       });
     }},
    {"planes", Kind::pointwise,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(sycl::range<3>(s.depth, s.height, s.width), [=](sycl::item<3> item) {
         const std::size_t i = item.get_linear_id() * s.stride;
         out[i] += mix(in[i + s.dx], item[1]);
       });
     }},
    {"flat rows", Kind::pointwise,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(s.size(), [=](sycl::id<1> i) {
         const int y = int(i) / s.width, x = int(i) % s.width;
         out[s.at(y, x)] = mix(in[s.at(y + s.dy, x + s.dx)], x);
       });
     }},
    {"guarded groups", Kind::pointwise,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(sycl::nd_range<1>(round_up(s.size(), 32), 32), [=](sycl::nd_item<1> item) {
         const int i = item.get_group(0) * item.get_local_range(0) + item.get_local_id(0);
         if (i < s.size()) out[i * s.stride] ^= mix(in[i * s.stride + s.dx], item.get_group(0));
       });
     }},
    {"interior", Kind::pointwise,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       const sycl::range<2> range(round_up(s.rows(), 2), round_up(s.width, 8));
       h.parallel_for(sycl::nd_range<2>(range, {2, 8}), [=](sycl::nd_item<2> item) {
         const int y = item.get_global_id(0), x = item.get_global_id(1);
         if (y < 1 || y >= s.rows() || x < 1 || x >= s.width) return;
         out[s.at(y, x)] = mix(in[s.at(y + s.dy, x + s.dx)], item.get_local_linear_id());
       });
     }},
    {"channels", Kind::pointwise,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(s.size(), [=](sycl::id<1> i) {
         for (int c = 0; c < s.stride; ++c)
           out[i * s.stride + c] = mix(in[i * s.stride + c + s.dx], c);
       });
     }},
    {"multiply floats", Kind::pointwise,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(s.size(), [=](sycl::id<1> i) {
         as<float>(out)[i * s.stride] = float(in[i * s.stride + s.dx]) * 1.7e-9F;
       });
     }},
    {"add floats", Kind::pointwise,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(s.size(), [=](sycl::id<1> i) {
         as<float>(out)[i * s.stride] = as<const float>(in)[i * s.stride + s.dx] - 3;
       });
     }},
    {"bytes to halves", Kind::pointwise,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(s.size(), [=](sycl::id<1> i) {
         // Its byte is in the next cell unless `dx` is 0.
         as<std::uint16_t>(out)[2 * i * s.stride + 1] +=
             as<const std::uint8_t>(in)[4 * i * s.stride + 3 + s.dx];
       });
     }},
    {"single task", Kind::pointwise,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.single_task([=] { out[s.dy] = mix(in[s.dx], *s.totals.bits); });
     },
     /*reads_totals=*/true},

    {"copy", Kind::transfer,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       copy(h, in, out, s.size() * s.stride);
     }},
    {"fill", Kind::transfer,
     [](sycl::handler& h, auto, auto out, Arguments s) {
       if constexpr (!std::is_pointer_v<decltype(out)>)
         h.fill(out, s.value);
       else if (s.dx > 0)
         h.memset(as<char>(out) + s.dx, int(s.value), 4 * s.size() - s.dy);
       else if (s.stride == most_stride)
         h.fill(out, std::array<Word, most_stride>{s.value, 1, 2}, s.size());
       else
         h.fill(out, s.value, s.size());
     }},

    {"clamped", Kind::stencil,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(sycl::range<3>(s.depth, s.height, s.width), [=](sycl::id<3> at) {
         const auto index = [&](int z, int y, int x) {
           return s.at(sycl::min(z, s.depth - 1) * s.height + sycl::max(y, 0),
                       sycl::clamp(x, 0, s.width - 1));
         };
         const int z = at[0], y = at[1], x = at[2];
         out[index(z, y, x)] += mix(in[index(z + 1, y, x)], in[index(z, y - 1, x + s.dx - 1)]);
       });
     }},
    {"periodic", Kind::stencil,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(sycl::range<2>(s.rows(), s.width), [=](sycl::id<2> at) {
         const int y = at[0], x = at[1];
         out[s.at(y, x)] = mix(in[s.at((y + 1) % s.rows(), x)],
                               in[s.at(y == 0 ? s.rows() - 1 : y - 1, (x + s.dx) % s.width)]);
       });
     }},
    {"swapped indices", Kind::stencil,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(sycl::range<2>(s.width, s.rows()), [=](sycl::id<2> at) {
         const int x = at[0], y = at[1];
         out[s.at(y, x)] += mix(in[s.at(y + s.dy, x)], x);
       });
     }},
    {"backwards", Kind::stencil,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(s.size(), [=](sycl::id<1> at) {
         const int i = s.size() - 1 - int(at);
         Word total = 0;
         for (int k = 0; k <= s.dx; ++k) total = mix(total, in[i + 9 * k]);
         out[i] = total;
       });
     }},
    {"runs", Kind::stencil,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(s.rows(), [=](sycl::id<1> y) {
         for (int i = int(y) * s.width; i < int(y + 1) * s.width; ++i) out[i] = mix(in[i + 1], i);
       });
     }},
    {"gather", Kind::stencil,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(s.size(), [=](sycl::id<1> i) { out[i] = in[in[i] % 1024] + *s.totals.bits; });
     },
     /*reads_totals=*/true},
    {"barrier", Kind::stencil,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       const sycl::local_accessor<Word> tile(16, h);
       h.parallel_for(sycl::nd_range<1>(round_up(s.size(), 16), 16), [=](sycl::nd_item<1> item) {
         const int i = item.get_global_id(0), lane = item.get_local_id(0);
         tile[lane] = in[i + s.dx];
         sycl::group_barrier(item.get_group());
         out[i] = mix(tile[lane], tile[15 - lane]);
       });
     }},

    {"sum of integers", Kind::reduction,
     [](sycl::handler& h, auto in, auto, Arguments s) {
       h.parallel_for(sycl::range<1>(s.size()), sycl::reduction(s.totals.bits, sycl::plus<Word>()),
                      [=](sycl::id<1> i, auto& sum) { sum += in[i * s.stride + s.dx]; });
     }},
    {"greatest float", Kind::reduction,
     [](sycl::handler& h, auto in, auto out, Arguments s) {
       h.parallel_for(sycl::range<2>(s.rows(), s.width),
                      sycl::reduction(s.totals.greatest, sycl::maximum<float>(),
                                      sycl::property::reduction::initialize_to_identity()),
                      [=](sycl::id<2> at, auto& greatest) {
                        const int i = s.at(at[0], at[1]);
                        greatest.combine(float(out[i] += in[i]));
                      });
     }},
    {"sum of floats", Kind::reduction,
     [](sycl::handler& h, auto in, auto, Arguments s) {
       h.parallel_for(sycl::range<1>(s.size()), sycl::reduction(s.totals.sum, sycl::plus<float>()),
                      [=](sycl::id<1> i, auto& sum) { sum += float(in[i] & s.value); });
     }},
};

/// Its bits depend on the order of its terms, unless `value` has only a few low bits.
inline constexpr const Kernel* ordered_sum = std::end(kernels) - 1;

} // namespace chains
