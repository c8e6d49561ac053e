// Strikes a metal box with an electromagnetic pulse, listens to it ring, and compares its lowest
// note with the one that theory gives.
//
// Usage: fdtd [cells along the box = 80] [picture = fdtd.ppm]
#include "cavity.hpp"
#include "picture.hpp"
#include "spectrum.hpp"

#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstring>

namespace {

constexpr int fewest_cells = 20, most_cells = 4000;
constexpr double tolerance = 0.005;

bool is_first_rank() { return ranks::own() == 0; }

/// The cell at these fractions of a box's sides.
Cell part_of(Cell box, double x, double y, double z) {
  return {int(x * box.x), int(y * box.y), int(z * box.z)};
}

/// The current in the antenna: one swing each way, which leaves no charge behind. The time is in
/// units of what light takes to cross the box.
float pulse(double time) {
  const double phase = (time - 0.25) / 0.05;
  return static_cast<float>(-phase * std::exp(-phase * phase / 2));
}

/// Ez halfway up the box, in rows along x.
std::vector<float> cross_section(const Cavity& cavity) {
  const auto [box, begin, end] = cavity.slab();
  std::vector<float> values(std::size_t(box.x) * box.y);
  for (int x = begin; x < end; ++x)
    for (int y = 0; y < box.y; ++y) values[y * box.x + x] = cavity.e().z(x, y, box.z / 2);
  return ranks::sum(values);
}

struct Recording {
  std::vector<float> heard;    ///< By the probes together, at each step.
  std::vector<float> snapshot; ///< Of the pulse, as it comes back from the nearer walls.
};

Recording ring(Cavity& cavity) {
  const Slab& slab = cavity.slab();
  const Component& ez = cavity.e().z;
  const Cell antenna = part_of(slab.box, 0.35, 0.4, 0.45);
  const Cell probes[] = {part_of(slab.box, 0.7, 0.55, 0.3), part_of(slab.box, 0.45, 0.7, 0.6)};
  const double steps_to_cross = slab.box.x / time_step;
  const int steps = static_cast<int>(16 * steps_to_cross);

  std::vector<float> heard(steps), snapshot;
  const auto start = std::chrono::steady_clock::now();
  for (int step = 1; step <= steps; ++step) {
    cavity.step();
    const double time = step / steps_to_cross;
    if (slab.contains(antenna) && time < 1) ez[antenna] += pulse(time);
    for (const Cell probe : probes)
      if (slab.contains(probe)) heard[step - 1] += ez[probe];
    if (snapshot.empty() && time >= 0.8) snapshot = cross_section(cavity);

    if (is_first_rank() && step % (steps / 8) == 0) {
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      std::printf("  step %6d of %d, %.2f s\n", step, steps, taken.count());
      std::fflush(stdout);
    }
  }
  return {ranks::sum(heard), snapshot};
}

/// Depends on each bit of both fields and on its place, but not on how the box is cut.
std::uint64_t checksum(const Cavity& cavity) {
  const auto [box, begin, end] = cavity.slab();
  std::uint64_t total = 0;
  for (int x = begin; x < end; ++x) {
    std::uint64_t of_plane = x;
    for (const Component& component : cavity.components())
      for (int i = 0; i < cavity.slab().plane_size(); ++i)
        of_plane =
            (of_plane ^ sycl::bit_cast<std::uint32_t>(component.plane(x)[i])) * 0x100000001b3;
    total += of_plane;
  }
  return ranks::sum(total);
}

bool simulate(int cells, const std::string& picture) {
  const Cell box{cells, cells * 4 / 5, cells * 3 / 5};
  const sycl::device device = ranks::claim_device();
  std::printf("rank %d of %d: %s (compute units: %u)\n", ranks::own(), ranks::count(),
              device.get_info<sycl::info::device::name>().c_str(),
              device.get_info<sycl::info::device::max_compute_units>());
  std::fflush(stdout);

  Cavity cavity(device, box);
  const auto [heard, snapshot] = ring(cavity);
  const std::uint64_t fingerprint = checksum(cavity);
  if (!is_first_rank()) return true;

  // The lowest mode has half a wave along x and along y, and is the same at every height.
  const double expected = 0.5 * std::hypot(1.0 / box.x, 1.0 / box.y);
  const double found = lowest_resonance(heard, 2.0 / box.x * time_step) / time_step;
  const double error = std::abs(found / expected - 1);
  std::printf("field: %d x %d x %d cells, checksum %016llx\n", box.x, box.y, box.z,
              static_cast<unsigned long long>(fingerprint));
  std::printf("resonance: %.6f, in theory %.6f, off by %.3f%%: %s\n", found, expected, 100 * error,
              error < tolerance ? "ok" : "WRONG");
  write_picture(picture, snapshot, box.x);
  std::printf("picture: %s\n", picture.c_str());
  return error < tolerance;
}

/// Zero unless the text is a number.
int number(const char* text) {
  int value = 0;
  const char* end = text + std::strlen(text);
  return std::from_chars(text, end, value).ptr == end ? value : 0;
}

} // namespace

int main(int argc, char** argv) {
  const ranks::Session session(argc, argv);
  const int cells = argc > 1 ? number(argv[1]) : 80;
  const int fewest = std::max(fewest_cells, ranks::count());
  if (argc > 3 || cells < fewest || cells > most_cells) {
    if (is_first_rank())
      std::fprintf(stderr, "Usage: fdtd [cells, %d to %d] [picture.ppm]\n", fewest, most_cells);
    return 2;
  }
  try {
    return simulate(cells, argc > 2 ? argv[2] : "fdtd.ppm") ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "fdtd: %s\n", error.what());
    ranks::abort();
  }
}
