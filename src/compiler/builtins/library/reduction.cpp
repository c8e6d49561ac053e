// The end of a reduction on a SIMT device: from one state in each thread to the result.
#include "compiler/interface/launch_plan.hpp"

#include <cliffless/intrinsics.hpp>

using Word = std::uint32_t;

cliffless::BeginFunction begin asm("cliffless.begin");
cliffless::CombineFunction combine asm("cliffless.combine");
cliffless::FinishFunction finish asm("cliffless.finish");

namespace {

constexpr int device_scope = 3;
constexpr std::size_t header_words = cliffless::reduction_header / 4;

struct Block {
  const void* closure;
  unsigned words; ///< In a state.
  unsigned sub_group_size, thread, threads;
  Word* state; ///< This thread's.
  Word* spare; ///< Room for another.

  void copy(Word* to, const Word* from) const {
    for (unsigned i = 0; i < words; ++i) to[i] = from[i];
  }

  /// Leaves the total of all threads in `total`, which they all can reach. The order is fixed, so
  /// results repeat.
  void reduce(Word* total) const {
    const unsigned lane = thread % sub_group_size;
    for (unsigned distance = sub_group_size / 2; distance > 0; distance /= 2) {
      for (unsigned i = 0; i < words; ++i)
        spare[i] = __cliffless_sub_group_shuffle(state[i], lane + distance);
      if (lane < distance && thread + distance < threads) combine(closure, state, spare);
    }
    for (unsigned leader = 0; leader < threads; leader += sub_group_size) {
      if (thread == leader) {
        if (leader > 0) {
          copy(spare, total);
          combine(closure, state, spare);
        }
        copy(total, state);
      }
      __cliffless_group_barrier();
    }
  }
};

} // namespace

/// Each block leaves its total in `memory`, and the last to do so adds them up. `shared` is local
/// memory for a flag, and after two words for a state if that is small enough. With
/// `delivers_by_block`, each block finishes its own total instead.
extern "C" void cliffless_reduce_grid(const void* closure, Word* state, Word* spare, unsigned words,
                                      unsigned sub_group_size, unsigned thread, unsigned threads,
                                      unsigned block, unsigned blocks, Word* memory, Word* shared,
                                      bool shared_holds_state, bool delivers_by_block) {
  const Block self{closure, words, sub_group_size, thread, threads, state, spare};
  const auto total_of = [&](std::size_t index) { return memory + header_words + index * words; };
  Word* total = shared_holds_state ? shared + 2 : total_of(block);
  const auto deliver = [&] {
    if (thread != 0) return;
    self.copy(state, total);
    finish(closure, state);
  };
  self.reduce(total);
  if (delivers_by_block) return deliver();

  Word& is_last = *shared;
  if (thread == 0) {
    if (shared_holds_state) self.copy(total_of(block), total);
    __cliffless_fence(__ATOMIC_ACQ_REL, device_scope);
    auto* arrived = static_cast<Word*>(__cliffless_scoped(memory, device_scope));
    is_last = __atomic_fetch_add(arrived, 1, __ATOMIC_RELAXED) == blocks - 1;
    __cliffless_fence(__ATOMIC_ACQ_REL, device_scope);
  }
  __cliffless_group_barrier();
  if (!is_last) return;

  begin(closure, state);
  for (unsigned other = thread; other < blocks; other += threads) {
    const volatile Word* others = total_of(other);
    for (unsigned i = 0; i < words; ++i) spare[i] = others[i];
    combine(closure, state, spare);
  }
  __cliffless_group_barrier();
  self.reduce(total);
  deliver();
  if (thread == 0) *memory = 0;
}
