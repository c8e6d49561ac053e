// Kernels of different shapes in plain SYCL. kernels.ispc does the same arithmetic.
// Usage: kernels [side=2048] [name]
#include "problems.hpp"
#include <sycl/sycl.hpp>

namespace {

// Device copies of a problem's inputs, and room for its result.
class Device {
public:
  Device(sycl::queue& queue, int side) : queue_(queue), side_(side) {
    out = upload(Floats(side_ * side_));
  }
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() {
    for (void* allocation : allocations_) sycl::free(allocation, queue_);
  }

  template <typename T> T* upload(const std::vector<T>& values) {
    T* copy = sycl::malloc_device<T>(values.size(), queue_);
    require(copy != nullptr, "out of device memory");
    allocations_.push_back(copy);
    queue_.copy(values.data(), copy, values.size()).wait();
    return copy;
  }

  template <typename Kernel> void time_items(const char* name, const Kernel& kernel) {
    measure(name, repeats, [&] { queue_.parallel_for(side_ * side_, kernel).wait(); });
  }

  template <typename Kernel> void time_pixels(const char* name, const Kernel& kernel) {
    measure(name, repeats,
            [&] { queue_.parallel_for(sycl::range<2>(side_, side_), kernel).wait(); });
  }

  Floats results() {
    Floats values(side_ * side_);
    queue_.copy(out, values.data(), values.size()).wait();
    return values;
  }

  float* out = nullptr;

private:
  sycl::queue& queue_;
  std::size_t side_;
  std::vector<void*> allocations_;
};

void run(Device& device, const Gather& problem, float* out) {
  const float *table = device.upload(problem.table), *positions = device.upload(problem.positions);
  device.time_items(Gather::name, [=](sycl::id<1> i) {
    const int k = static_cast<int>(positions[i]);
    out[i] = table[k] + (positions[i] - k) * (table[k + 1] - table[k]);
  });
}

void run(Device& device, const Scatter& problem, float* out) {
  const float* values = device.upload(problem.values);
  const int* targets = device.upload(problem.targets);
  device.time_items(Scatter::name, [=](sycl::id<1> i) { out[targets[i]] = 2 * values[i] + 1; });
}

// The normal distribution function, by Abramowitz and Stegun's formula 26.2.17.
float normal(float x) {
  const float k = 1 / (1 + 0.2316419f * sycl::fabs(x));
  const float series =
      k * (0.31938153f +
           k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  const float tail = 0.39894228f * sycl::exp(-0.5f * x * x) * series;
  return x > 0 ? 1 - tail : tail;
}

void run(Device& device, const Options& problem, float* out) {
  const float *spots = device.upload(problem.spots), *strikes = device.upload(problem.strikes);
  const float* years = device.upload(problem.years);
  const float rate = problem.rate, volatility = problem.volatility;
  device.time_items(Options::name, [=](sycl::id<1> i) {
    const float spread = volatility * sycl::sqrt(years[i]);
    const float d = (sycl::log(spots[i] / strikes[i]) + rate * years[i]) / spread + 0.5f * spread;
    out[i] = spots[i] * normal(d) - strikes[i] * sycl::exp(-rate * years[i]) * normal(d - spread);
  });
}

void run(Device& device, const Polynomial& problem, float* out) {
  const float* coefficients = device.upload(problem.coefficients);
  const float* points = device.upload(problem.points);
  const int terms = problem.coefficients.size();
  device.time_items(Polynomial::name, [=](sycl::id<1> i) {
    float sum = 0;
    for (int k = 0; k < terms; ++k) sum = sum * points[i] + coefficients[k];
    out[i] = sum;
  });
}

float fold(float x) { return x - sycl::floor(x) - 0.5f; }

void run(Device& device, const March& scene, float* out) {
  device.time_pixels(March::name, [=](sycl::id<2> at) {
    const int row = at[0], column = at[1];
    const float u = (column + 0.5f) / scene.side - 0.5f, v = (row + 0.5f) / scene.side - 0.5f;
    const float dz = 1 / sycl::sqrt(u * u + v * v + 1), dx = u * dz, dy = v * dz;
    float t = 0;
    for (int step = 0; step < scene.max_steps; ++step) {
      const float x = fold(dx * t), y = fold(dy * t), z = fold(dz * t);
      const float gap = sycl::sqrt(x * x + y * y + z * z) - scene.radius;
      if (gap < scene.near) break;
      t += gap;
      if (t > scene.far) break;
    }
    out[row * scene.side + column] = t;
  });
}

void run(Device& device, const Convolution& problem, float* out) {
  const float *image = device.upload(problem.image), *weights = device.upload(problem.weights);
  const int side = problem.side, radius = problem.radius, width = 2 * radius + 1;
  device.time_pixels(Convolution::name, [=](sycl::id<2> at) {
    const int y = at[0], x = at[1];
    float sum = 0;
    for (int dy = -radius; dy <= radius; ++dy)
      for (int dx = -radius; dx <= radius; ++dx)
        sum += weights[(dy + radius) * width + dx + radius] *
               image[sycl::clamp(y + dy, 0, side - 1) * side + sycl::clamp(x + dx, 0, side - 1)];
    out[y * side + x] = sum;
  });
}

void run(Device& device, const Search& problem, float* out) {
  const float *table = device.upload(problem.table), *keys = device.upload(problem.keys);
  const int size = problem.table.size();
  device.time_items(Search::name, [=](sycl::id<1> i) {
    int low = 0, high = size;
    while (low < high) {
      const int middle = (low + high) >> 1;
      if (table[middle] < keys[i])
        low = middle + 1;
      else
        high = middle;
    }
    out[i] = low;
  });
}

} // namespace

int main(int argc, char** argv) {
  sycl::queue queue;
  for_each_problem(argc, argv, [&](const auto& problem, int side) {
    Device device(queue, side);
    run(device, problem, device.out);
    check(problem, device.results());
  });
}
