// The inputs of the kernels, and checks of their results in double precision. Standard C++ only.
// Each problem has side * side work-items, and as many floats as its result.
#pragma once

#include "../cliffs/measure.hpp"

#include <cmath>
#include <random>
#include <string_view>
#include <tuple>

using Floats = std::vector<float>;

constexpr int repeats = 21;

inline Floats random_floats(std::size_t count, std::uint64_t seed, float low = 0, float high = 1) {
  Floats values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = low + (high - low) * noise((seed << 40) + i);
  return values;
}

// Linear interpolation in a table, at data-dependent positions.
struct Gather {
  static constexpr const char* name = "kernels.gather";
  Floats table = random_floats(1 << 14, 1), positions;

  explicit Gather(int side) : positions(random_floats(side * side, 2, 0, table.size() - 2)) {}

  bool is_right(std::size_t i, float result) const {
    const auto k = static_cast<std::size_t>(positions[i]);
    const double share = positions[i] - k;
    return std::fabs(result - (table[k] * (1 - share) + table[k + 1] * share)) < 1e-6;
  }
};

// Stores through a permutation that shuffles each block of 4096.
struct Scatter {
  static constexpr const char* name = "kernels.scatter";
  Floats values;
  std::vector<int> targets, sources;

  explicit Scatter(int side)
      : values(random_floats(side * side, 3)), targets(values.size()), sources(values.size()) {
    const int count = side * side;
    std::iota(targets.begin(), targets.end(), 0);
    std::mt19937 random(side);
    for (int i = 0; i < count; i += 4096)
      std::shuffle(targets.begin() + i, targets.begin() + std::min(i + 4096, count), random);
    for (int i = 0; i < count; ++i) sources[targets[i]] = i;
  }

  bool is_right(std::size_t i, float result) const { return result == 2 * values[sources[i]] + 1; }
};

// The Black-Scholes price of a European call.
struct Options {
  static constexpr const char* name = "kernels.options";
  float rate = 0.02f, volatility = 0.3f;
  Floats spots, strikes, years;

  explicit Options(int side)
      : spots(random_floats(side * side, 4, 5, 30)), strikes(random_floats(side * side, 5, 1, 100)),
        years(random_floats(side * side, 6, 0.25f, 10)) {}

  bool is_right(std::size_t i, float result) const {
    const auto normal = [](double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; };
    const double spot = spots[i], strike = strikes[i], time = years[i];
    const double spread = volatility * std::sqrt(time);
    const double d = (std::log(spot / strike) + rate * time) / spread + spread / 2;
    const double price = spot * normal(d) - strike * std::exp(-rate * time) * normal(d - spread);
    return std::fabs(result - price) < 1e-4;
  }
};

// Horner's rule, for a degree that is known only at run time.
struct Polynomial {
  static constexpr const char* name = "kernels.polynomial";
  Floats coefficients = random_floats(48, 7, -1, 1), points;

  explicit Polynomial(int side) : points(random_floats(side * side, 8, -1, 1)) {}

  bool is_right(std::size_t i, float result) const {
    double sum = 0;
    for (const float coefficient : coefficients) sum = sum * points[i] + coefficient;
    return std::fabs(result - sum) < 1e-4;
  }
};

// Marches a ray from each pixel into a lattice of spheres, until it hits one or goes too far.
struct March {
  static constexpr const char* name = "kernels.march";
  int side, max_steps = 64;
  float radius = 0.3f, near = 1e-3f, far = 12;

  explicit March(int side) : side(side) {}

  // A ray that grazes a sphere magnifies rounding, so this checks what must hold of any result: the
  // ray has passed through no sphere, and it ended on one, went too far, or ran out of steps.
  bool is_right(std::size_t i, float result) const {
    const std::size_t row = i / side, column = i % side;
    const double u = (column + 0.5) / side - 0.5, v = (row + 0.5) / side - 0.5;
    const double scale = 1 / std::sqrt(u * u + v * v + 1);
    const auto gap = [&](double t) {
      const auto fold = [&](double x) { return x * scale * t - std::floor(x * scale * t) - 0.5; };
      return std::hypot(fold(u), fold(v), fold(1)) - radius;
    };
    double t = 0;
    int steps = 0;
    for (; t < std::min(result, far) - near && steps < 4 * max_steps; ++steps) {
      if (gap(t) < near / 2) return false;
      t += gap(t);
    }
    return result >= far || std::fabs(gap(result)) < 2 * near || steps >= max_steps - 2;
  }
};

// A 2-D convolution with clamped borders, and a radius that is known only at run time.
struct Convolution {
  static constexpr const char* name = "kernels.convolution";
  int side, radius = 2;
  Floats weights = random_floats((2 * radius + 1) * (2 * radius + 1), 9), image;

  explicit Convolution(int side) : side(side), image(random_floats(side * side, 10)) {}

  bool is_right(std::size_t i, float result) const {
    const int y = i / side, x = i % side;
    const auto inside = [&](int at) { return std::clamp(at, 0, side - 1); };
    const float* weight = weights.data();
    double sum = 0;
    for (int dy = -radius; dy <= radius; ++dy)
      for (int dx = -radius; dx <= radius; ++dx)
        sum += double{*weight++} * image[inside(y + dy) * side + inside(x + dx)];
    return std::fabs(result - sum) < 1e-4;
  }
};

// Binary search of a sorted table: a divergent loop around a gather.
struct Search {
  static constexpr const char* name = "kernels.search";
  Floats table = random_floats(1000, 11), keys;

  explicit Search(int side) : keys(random_floats(side * side, 12)) {
    std::sort(table.begin(), table.end());
  }

  bool is_right(std::size_t i, float result) const {
    return result == std::lower_bound(table.begin(), table.end(), keys[i]) - table.begin();
  }
};

template <typename Problem> void check(const Problem& problem, const Floats& results) {
  // Every result of a small run, and a sample of a large one that meets every column.
  const std::size_t step = results.size() > 100000 ? 61 : 1;
  for (std::size_t i = 0; i < results.size(); i += step)
    require(problem.is_right(i, results[i]), Problem::name);
}

// Reads "[side=2048] [name]", and calls `run(problem, side)` for each problem with that name.
template <typename Run> void for_each_problem(int argc, char** argv, const Run& run) {
  const std::size_t side = argument(argc, argv, 1, 2048);
  require(side >= 1 && side <= 46340, "the side must be from 1 to 46340");
  const auto consider = [&](auto* type) {
    using Problem = std::remove_pointer_t<decltype(type)>;
    if (argc <= 2 || std::string_view(Problem::name).find(argv[2]) != std::string_view::npos)
      run(Problem(side), static_cast<int>(side));
  };
  std::apply([&](auto*... types) { (consider(types), ...); },
             std::tuple<Gather*, Scatter*, Options*, Polynomial*, March*, Convolution*, Search*>());
}
