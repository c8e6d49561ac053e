// What a random chain consists of, and how one is drawn.
#pragma once

#include "kernels.hpp"

#include <ostream>
#include <random>

namespace chains {

/// Each array has two slots, so a command may have both its operands in one.
constexpr int array_count = 3, slot_count = 2 * array_count, array_words = 2 * slot_words;

struct Place {
  int array() const { return slot / 2; }
  int offset() const { return slot % 2 * slot_words + shift; }

  int slot, shift;
};

/// What the host does after a step, with that step's output.
enum class Interruption : std::uint8_t {
  none,
  download,
  access, ///< Through a host accessor, or a pointer to shared memory.
  query,
  poll_event,
  poll_flag,
  host_task,
  free,
};

struct Step {
  const Kernel* kernel;
  Place in, out;
  Arguments arguments;
  Interruption interruption;
};

enum class Memory : std::uint8_t { device, shared, buffers };
enum class Order : std::uint8_t { in_order, events, two_queues };

struct Chain {
  std::vector<Step> steps;
  Memory memory;
  Order order;
  int threads; ///< Each runs all the steps on arrays of its own, in the same queues.
};

class Random {
public:
  Random(unsigned seed, unsigned purpose) : engine_(std::uint64_t{purpose} << 32 | seed) {}

  Word word() { return Word(engine_()); }
  int below(int limit) { return int(word() % limit); }
  int between(int least, int greatest) { return least + below(greatest - least + 1); }
  bool one_in(int count) { return below(count) == 0; }

private:
  std::mt19937_64 engine_;
};

inline const Kernel* draw_kernel(Random& random, Kind kind) {
  for (;;)
    if (const Kernel* kernel = &kernels[random.below(std::size(kernels))]; kernel->kind == kind)
      return kernel;
}

/// Most steps read what the one before has written, at the same index.
inline std::vector<Step> draw_sequence(Random& random) {
  std::vector<Step> steps(random.one_in(10) ? 9 : random.between(2, 5));
  const int stencil_odds = random.one_in(3) ? 2 : 12;
  int latest = 0;
  for (Step& step : steps) {
    const bool is_last = &step == &steps.back();
    const Kind kind = random.one_in(is_last ? 3 : 16) ? Kind::reduction
                      : random.one_in(stencil_odds)   ? Kind::stencil
                      : random.one_in(5)              ? Kind::transfer
                                                      : Kind::pointwise;
    do step.kernel = draw_kernel(random, kind);
    while (step.kernel == ordered_sum && !is_last);
    step.in.slot = random.one_in(4) ? random.below(slot_count) : latest;
    step.out.slot = random.one_in(4) ? step.in.slot : random.below(slot_count);
    latest = step.out.slot;
  }
  return steps;
}

inline Arguments draw_grid(Random& random, bool is_padded, int stride) {
  Arguments grid{};
  grid.stride = stride;
  grid.width = random.one_in(8) ? 1027 : random.between(2, 150);
  grid.pitch = grid.width + (is_padded ? random.between(1, 9) : 0);
  const int most_rows = most_cells / grid.pitch;
  grid.depth = random.between(1, std::min(5, most_rows / 2));
  grid.height = random.between(2, most_rows / grid.depth);
  return grid;
}

/// Changes which elements of one step meet those of the others.
inline void disturb(Step& step, Random& random) {
  Arguments& arguments = step.arguments;
  switch (random.below(8)) {
  case 0: step.in.shift += random.between(1, 3); break;
  case 1: step.out.shift += random.one_in(2) ? 1 : arguments.pitch; break;
  case 2: arguments.dx = random.between(1, 3); break;
  case 3: arguments.dy = 1; break;
  case 4: arguments.width = std::max(arguments.width - 1, 1); break;
  case 5: arguments.height = random.between(1, arguments.height); break;
  case 6: arguments.stride = random.between(1, most_stride); break;
  default: step.in.slot = random.below(slot_count);
  }
}

/// The work-items of one command must not race with each other.
inline void avoid_races(Step& step) {
  if (step.in.slot != step.out.slot) return;
  if (step.kernel->kind == Kind::pointwise && step.in.shift == step.out.shift &&
      step.arguments.dx + step.arguments.dy == 0)
    return;
  step.out.slot ^= 1;
}

/// So many consecutive seeds share their kernels and the roles of their arrays, as to compile a
/// fused kernel takes far longer than to run it. Half of them share their sizes and addresses too,
/// which would show a plan that was kept too long.
inline Chain draw_chain(unsigned seed, unsigned seeds_per_sequence) {
  Random shared(seed / seeds_per_sequence, 0), own(seed, 1);
  Chain chain{};
  chain.steps = draw_sequence(shared);
  const auto any_step = [&](Random& random) -> Step& {
    return chain.steps[random.below(int(chain.steps.size()))];
  };
  chain.memory = shared.one_in(4) ? Memory::buffers : Memory(own.below(2));
  chain.order = Order(own.below(3));
  chain.threads = own.one_in(8) ? own.between(2, 3) : 1;

  const bool is_padded = shared.one_in(5);
  const int stride = shared.one_in(4) ? most_stride : 1;
  Random layout = own.one_in(2) ? Random(seed, 2) : Random(seed / seeds_per_sequence, 3);
  const Arguments grid = draw_grid(layout, is_padded, stride);
  std::array<int, slot_count> shifts{};
  for (int& shift : shifts) shift = layout.one_in(2) ? 0 : layout.below(20);
  for (Step& step : chain.steps) {
    step.in.shift = shifts[step.in.slot];
    step.out.shift = shifts[step.out.slot];
    step.arguments = grid;
    // Threads change which variants there are, and so the order of a sum.
    step.arguments.value = own.word() >> (chain.threads > 1 ? 24 : 0);
  }

  Step& interrupted = any_step(shared);
  if (own.one_in(3)) interrupted.interruption = Interruption(own.between(1, 7));
  if (shared.one_in(3)) disturb(any_step(shared), shared);
  if (own.one_in(3)) disturb(any_step(own), own);
  for (Step& step : chain.steps) avoid_races(step);
  return chain;
}

inline std::ostream& operator<<(std::ostream& out, const Chain& chain) {
  out << "memory " << int(chain.memory) << ", order " << int(chain.order) << ", threads "
      << chain.threads << '\n';
  for (const auto& [kernel, from, to, s, interruption] : chain.steps)
    out << "  " << kernel->name << ": slot " << from.slot << " + " << from.shift << " to slot "
        << to.slot << " + " << to.shift << ", " << s.depth << " x " << s.height << " x " << s.width
        << ", pitch " << s.pitch << ", stride " << s.stride << ", dx " << s.dx << ", dy " << s.dy
        << ", interruption " << int(interruption) << '\n';
  return out;
}

} // namespace chains
