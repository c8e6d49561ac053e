// What a random kernel is written against. Each is a function template that asks a trial for its
// arrays and launches one body. `OnHost` runs that body in plain loops, and `OnDevice` through
// SYCL.
#pragma once

#include "arrays.hpp"
#include "groups.hpp"
#include "teams.hpp"

#include <cmath>
#include <cstdint>

enum class Launch : std::uint8_t {
  range,
  nd_range, ///< Rounded up to whole work-groups, which do not cooperate.
  groups,
};

enum class Extents : std::uint8_t {
  any,
  sweep, ///< A loop strides by the range, which is far only if that is large.
  nest,  ///< Enough for a few tiles, and no more, as each work-item has long loops.
};

/// What the sizes of a launch must be like.
struct Plan {
  Launch launch;
  int dimensions;
  bool is_one_row;    ///< Otherwise a launch of one dimension counts through all the rows.
  bool is_transposed; ///< Neighbours in a row differ in the first index, not in the last.
  Extents extents;
  unsigned sub_group_size;
};

struct Sizes {
  /// A row has `n` work-items, a plane `rows` rows. `k` is between 1 and 4.
  std::size_t n, rows, planes, k;
  /// Of the launch, with the last index first.
  std::array<std::size_t, 3> global, local;
};

template <typename T> struct Shifted {
  T* base;
  std::ptrdiff_t first;

  T& operator[](std::ptrdiff_t index) const { return base[first + index]; }
};

/// Stands for a reducer, and updates the variable at once.
template <typename T, typename Operation> struct HostReducer {
  T* variable;
  Operation operation;

  void combine(T value) const { *variable = operation(*variable, value); }
  HostReducer operator[](std::size_t index) const { return {variable + index, operation}; }
};

/// A body that lies in memory, behind `Depth` pointers.
template <typename Body, int Depth> struct Stored {
  const std::conditional_t<Depth == 1, Body, Stored<Body, Depth - 1>>* inner;

  template <typename... Arguments> void operator()(Arguments&&... arguments) const {
    (*inner)(arguments...);
  }
};

/// An operation whose identity SYCL does not know.
struct Largest {
  unsigned operator()(unsigned a, unsigned b) const { return a < b ? b : a; }
};

/// The sign and the payload of a NaN are left open, so a number stands for them all.
template <typename T> T canonical(T value) { return std::isnan(value) ? T(12345) : value; }

inline unsigned bits_of(float value) { return sycl::bit_cast<unsigned>(canonical(value)); }
inline unsigned bits_of(double value) {
  const auto bits = sycl::bit_cast<std::uint64_t>(canonical(value));
  return bits ^ bits >> 32;
}

/// Zero where the conversion would be undefined.
template <typename Integer, typename Real> Integer convert(Real value, Real limit) {
  return value > (Integer(-1) < 0 ? -limit : -1) && value < limit ? Integer(value) : 0;
}

template <typename T, char Operator> unsigned guarded_division(T dividend, T divisor) {
  if (divisor == 0 || (divisor == T(-1) && dividend == std::numeric_limits<T>::min())) return 5;
  return Operator == '/' ? dividend / divisor : dividend % divisor;
}

/// Unlike `?:` on two captures, this chooses between their values and not their addresses.
template <typename T> T either(bool test, T first, T second) { return test ? first : second; }

template <typename T> unsigned checked_product(T a, T b) {
  T product = 0;
  return __builtin_mul_overflow(a, b, &product) ? 7 : product;
}

/// Of the bytes of two words. Those of the second are rotated, masked and lessened first.
template <typename First, typename Second>
unsigned dot_product(unsigned x, unsigned y, unsigned turn, unsigned mask, unsigned bias) {
  unsigned sum = 0;
  for (unsigned at = 0; at < 32; at += 8)
    sum += First(x >> at) * (Second(y >> (at + turn) % 32 & mask) - bias);
  return sum;
}

/// Zero, unless a power on the device depends on whether its exponent is known.
template <typename T> unsigned power_mismatch(T base, T literal, T computed) {
  if (!__cliffless_on_device()) return 0;
  return bits_of(sycl::pow(base, literal)) - bits_of(sycl::pow(base, computed));
}

/// Takes and returns a small struct by value, which makes it an integer of any size.
template <typename T, std::size_t N> std::array<T, N> rotated(std::array<T, N> fields, T term) {
  std::array<T, N> result;
  for (std::size_t i = 0; i < N; ++i) result[i] = fields[(i + 1) % N] + term * i;
  return result;
}

template <typename T, std::size_t N> std::array<T, N> multiples(unsigned factor) {
  std::array<T, N> table;
  for (std::size_t i = 0; i < N; ++i) table[i] = static_cast<T>((i + 1) * factor * 0x9e3779b9);
  return table;
}

template <typename Table> unsigned element_of(Table copy, unsigned index) {
  return static_cast<unsigned>(copy[index % copy.size()]);
}

template <typename Table>
unsigned element_after_clearing(Table copy, unsigned index, unsigned cleared) {
  copy[cleared % copy.size()] = 0;
  return element_of(copy, index);
}

template <typename Atomic> void add_by_exchange(Atomic variable, unsigned term) {
  for (unsigned seen = variable; !variable.compare_exchange_strong(seen, seen + term);) continue;
}

template <sycl::memory_scope Scope, typename T> auto relaxed(T& variable) {
  return sycl::atomic_ref<T, sycl::memory_order::relaxed, Scope>(variable);
}

inline constexpr unsigned table[8] = {0x80000000, 0x7fffffff, ~0U, 1, 0, 0x80000001, 2, ~1U};

class Trial {
public:
  Trial(Side side, const Sizes& sizes, Arrays& arrays)
      : sizes(sizes), side_(side), arrays_(arrays) {}

  const Sizes sizes;

  template <typename T>
  T* array(const char* name, std::size_t count, Contents contents,
           Placement placement = Placement::any) {
    return static_cast<T*>(arrays_.pointer(side_, {name, count, sizeof(T), contents, placement}));
  }

  /// `other` in some launches, and an array of its own in others.
  template <typename T> T* alias(const char* name, std::size_t count, Contents contents, T* other) {
    return arrays_.is_alias(name) ? other : array<T>(name, count, contents);
  }

  template <typename T> Shifted<T> shifted(const char* name, std::size_t count, Contents contents) {
    T* start = array<T>(name, count, contents);
    const std::ptrdiff_t first =
        arrays_.shift(side_, {name, count, sizeof(T), contents, Placement::any});
    return {start - first, first};
  }

protected:
  const Side side_;
  Arrays& arrays_;
};

class OnHost : public Trial {
public:
  /// Unless `executes`, this only learns which arrays there are.
  OnHost(const Sizes& sizes, Arrays& arrays, bool executes)
      : Trial(Side::host, sizes, arrays), executes_(executes) {}

  unsigned* accessor(const char* name, std::size_t count, Contents contents) {
    return array<unsigned>(name, count, contents, Placement::buffer);
  }

  template <int Depth, typename Body> Body stored(const Body& body) { return body; }

  template <std::size_t Count, typename T, typename Operation>
  HostReducer<T, Operation> reduction(T* variables, Operation operation) {
    return {variables, operation};
  }

  template <Launch Kind, int Dimensions, unsigned SubGroupSize, typename Body, typename... Reducers>
  void launch(const Body& body, Reducers... reducers) {
    if constexpr (Kind == Launch::groups)
      run_groups(SubGroupSize,
                 [&](const Id& id, const HostGroup& group) { body(id, group, reducers...); });
    else
      run_items([&](const Id& id) { body(id, reducers...); });
  }

  template <int Dimensions> void launch_teams(const std::function<void(const HostTeam&)>& body) {
    run_teams(body);
  }

private:
  void run_teams(const std::function<void(const HostTeam&)>& body) const;
  void run_items(const std::function<void(const Id&)>& body) const;
  void run_groups(unsigned sub_group_size,
                  const std::function<void(const Id&, const HostGroup&)>& body) const;

  const bool executes_;
};

class OnDevice : public Trial {
public:
  OnDevice(const Sizes& sizes, Arrays& arrays, sycl::handler& commands)
      : Trial(Side::device, sizes, arrays), commands_(commands) {}

  sycl::accessor<unsigned> accessor(const char* name, std::size_t, Contents) {
    return arrays_.accessor(name, commands_);
  }

  template <int Depth, typename Body> auto stored(const Body& body) {
    if constexpr (Depth == 0) {
      return body;
    } else {
      const auto inner = stored<Depth - 1>(body);
      return Stored<Body, Depth>{
          static_cast<decltype(&inner)>(arrays_.store(&inner, sizeof inner))};
    }
  }

  template <std::size_t Count, typename T, typename Operation>
  auto reduction(T* variables, Operation operation) {
    if constexpr (Count == 1)
      return sycl::reduction(variables, operation);
    else
      return sycl::reduction(sycl::span<T, Count>(variables, Count), operation);
  }

  template <Launch Kind, int D, unsigned SubGroupSize, typename Body, typename... Reductions>
  void launch(const Body& body, const Reductions&... reductions) {
    if constexpr (Kind == Launch::range) {
      commands_.parallel_for(range_of<D>(sizes.global), reductions...,
                             [=](sycl::item<D> item, auto&... reducers) {
                               body(id_of(item.get_id(), item.get_range()), reducers...);
                             });
    } else if constexpr (Kind == Launch::nd_range) {
      commands_.parallel_for(
          nd_range<D>(), reductions..., [=](sycl::nd_item<D> item, auto&... reducers) {
            const sycl::id<D> start =
                item.get_group().get_group_id() * sycl::id<D>(item.get_local_range());
            body(id_of(start + item.get_local_id(), item.get_global_range()), reducers...);
          });
    } else {
      const sycl::local_accessor<unsigned> memory(range_of<D>(sizes.local).size(), commands_);
      commands_.parallel_for(nd_range<D>(), reductions...,
                             [=](sycl::nd_item<D> item, auto&... reducers)
                                 [[sycl::reqd_sub_group_size(SubGroupSize)]] {
                                   body(id_of(item.get_global_id(), item.get_global_range()),
                                        DeviceGroup<D>{item, memory}, reducers...);
                                 });
    }
  }

  template <int D, typename Body> void launch_teams(const Body& body) {
    commands_.parallel_for_work_group(nd_range<D>().get_group_range(), range_of<D>(sizes.local),
                                      [=](sycl::group<D> group) { body(DeviceTeam<D>{group}); });
  }

private:
  template <int D> static sycl::range<D> range_of(const std::array<std::size_t, 3>& extents) {
    sycl::range<D> range;
    for (int axis = 0; axis < D; ++axis) range[D - 1 - axis] = extents[axis];
    return range;
  }

  template <int D> sycl::nd_range<D> nd_range() const {
    return {range_of<D>(sizes.global), range_of<D>(sizes.local)};
  }

  sycl::handler& commands_;
};

struct RandomKernel {
  unsigned seed;
  Plan plan;
  /// It writes each element of the array `published` once, and releases some of their indices.
  bool publishes;
  void (*on_host)(OnHost&);
  void (*on_device)(OnDevice&);
};

/// Those of the generated program.
extern const std::vector<RandomKernel> random_kernels;
