// A particle simulation as an array of 64-byte structs, and its twin with an array for each field.
// Each row is one whole run: its steps, and the conversions and compilations that they cause.
// Usage: particles [count=2097152] [shared allocations too=1]
#include "cliffs/measure.hpp"
#include <sycl/sycl.hpp>

constexpr int steps = 200, repeats = 3;
constexpr float interval = 0.01f;

struct Particle {
  float position[3], mass;
  float velocity[3], charge;
  float colour[3], radius;
  float age, temperature;
  std::uint32_t species, cell;
};
static_assert(sizeof(Particle) == 64);

inline Particle newborn(std::size_t i) {
  const float a = noise(3 * i), b = noise(3 * i + 1), c = noise(3 * i + 2);
  return {{a, b, c}, 1 + a, {b, c, a}, c - 0.5f, {a, a, a}, b, 0, 300 * c, std::uint32_t(i % 3), 0};
}

// An electric field along x and a magnetic one along z.
inline void push(float& vx, float& vy, float charge, float mass) {
  const float kick = interval * charge / mass, turned = vx + kick * (1 + vy);
  vy -= kick * vx;
  vx = turned;
}

inline void cool(float& age, float& temperature) {
  age += interval;
  temperature -= interval * temperature / (1 + age);
}

inline std::uint32_t fingerprint(float x, float y, float z, float temperature) {
  const auto bits = [](float value) { return sycl::bit_cast<std::uint32_t>(value); };
  return bits(x) + 3 * bits(y) + 5 * bits(z) + 7 * bits(temperature);
}

struct Structs {
  Structs(sycl::queue& queue, std::size_t count, sycl::usm::alloc kind)
      : queue(queue), count(count), particles(sycl::malloc<Particle>(count, queue, kind)) {
    queue.parallel_for(count, [p = particles](std::size_t i) { p[i] = newborn(i); });
  }
  ~Structs() { sycl::free(particles, queue); }

  void step() {
    Particle* p = particles;
    queue.parallel_for(count, [=](std::size_t i) {
      push(p[i].velocity[0], p[i].velocity[1], p[i].charge, p[i].mass);
    });
    queue.parallel_for(count, [=](std::size_t i) {
      for (int axis = 0; axis < 3; ++axis) p[i].position[axis] += interval * p[i].velocity[axis];
    });
    queue.parallel_for(count, [=](std::size_t i) { cool(p[i].age, p[i].temperature); });
  }

  auto fingerprints() const {
    return [p = particles](std::size_t i) {
      return fingerprint(p[i].position[0], p[i].position[1], p[i].position[2], p[i].temperature);
    };
  }

  sycl::queue& queue;
  std::size_t count;
  Particle* particles;
};

struct Arrays {
  struct Fields {
    float *x, *y, *z, *vx, *vy, *vz, *mass, *charge, *age, *temperature;
  };

  Arrays(sycl::queue& queue, std::size_t count, sycl::usm::alloc kind)
      : queue(queue), count(count) {
    for (float** array : all()) *array = sycl::malloc<float>(count, queue, kind);
    queue.parallel_for(count, [f = fields](std::size_t i) {
      const Particle p = newborn(i);
      f.x[i] = p.position[0], f.y[i] = p.position[1], f.z[i] = p.position[2];
      f.vx[i] = p.velocity[0], f.vy[i] = p.velocity[1], f.vz[i] = p.velocity[2];
      f.mass[i] = p.mass, f.charge[i] = p.charge, f.age[i] = p.age,
      f.temperature[i] = p.temperature;
    });
  }
  ~Arrays() {
    for (float** array : all()) sycl::free(*array, queue);
  }

  std::array<float**, 10> all() {
    auto& [x, y, z, vx, vy, vz, mass, charge, age, temperature] = fields;
    return {&x, &y, &z, &vx, &vy, &vz, &mass, &charge, &age, &temperature};
  }

  void step() {
    const Fields f = fields;
    queue.parallel_for(count,
                       [=](std::size_t i) { push(f.vx[i], f.vy[i], f.charge[i], f.mass[i]); });
    queue.parallel_for(count, [=](std::size_t i) {
      f.x[i] += interval * f.vx[i], f.y[i] += interval * f.vy[i], f.z[i] += interval * f.vz[i];
    });
    queue.parallel_for(count, [=](std::size_t i) { cool(f.age[i], f.temperature[i]); });
  }

  auto fingerprints() const {
    return [f = fields](std::size_t i) {
      return fingerprint(f.x[i], f.y[i], f.z[i], f.temperature[i]);
    };
  }

  sycl::queue& queue;
  std::size_t count;
  Fields fields{};
};

// Each run has new particles, which start in their declared layout. Returns the last one's
// checksum.
template <typename Simulation>
std::uint32_t run(sycl::queue& queue, const char* name, std::size_t count, sycl::usm::alloc kind) {
  auto* total = sycl::malloc_host<std::uint32_t>(1, queue);
  std::vector<double> times;
  for (int repeat = 0; repeat <= repeats; ++repeat) {
    Simulation simulation(queue, count, kind);
    queue.wait();
    times.push_back(milliseconds([&] {
      for (int step = 0; step < steps; ++step) simulation.step();
      queue.wait();
    }));
    *total = 0;
    queue.parallel_for(
        count, sycl::reduction(total, std::plus<>()),
        [of = simulation.fingerprints()](sycl::id<1> i, auto& sum) { sum += of(i); });
    queue.wait();
  }
  report(name, times.front(), {times.begin() + 1, times.end()});
  const std::uint32_t checksum = *total;
  sycl::free(total, queue);
  return checksum;
}

int main(int argc, char** argv) {
  using sycl::usm::alloc;
  const std::size_t count = argument(argc, argv, 1, std::size_t{1} << 21);
  sycl::queue queue{sycl::property::queue::in_order()};
  const std::uint32_t expected = run<Arrays>(queue, "particles.arrays", count, alloc::device);
  require(run<Structs>(queue, "particles.structs_device", count, alloc::device) == expected,
          "device");
  if (argument(argc, argv, 2, 1))
    require(run<Structs>(queue, "particles.structs_shared", count, alloc::shared) == expected,
            "shared");
}
