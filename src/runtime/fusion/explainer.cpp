#include "runtime/fusion/explainer.hpp"

#include "record/recorder.hpp"
#include "runtime/fusion/group.hpp"

namespace cliffless::fusion {
namespace {

constexpr unsigned least_sightings = 3;

const char* phrase_for(FusionObstacle obstacle) {
  using enum FusionObstacle;
  switch (obstacle) {
  case none: break;
  case loop: return "has a loop that accesses memory";
  case private_memory: return "needs much private memory";
  case fast_math: return "uses fast math, whose bits would depend on its neighbours";
  case ordered_reduction: return "has a reduction whose bits depend on the order of its terms";
  case cooperation: return "uses barriers, sub-groups or local memory";
  case unknown_memory: return "loads pointers from memory";
  case effects: return "has atomic or volatile accesses, output or an assertion";
  }
  return "";
}

/// Empty if nothing would be gained.
std::string phrase_for(Refusal refusal, const Part& earlier, const Part& later) {
  using enum Refusal;
  switch (refusal) {
  case obstacle:
    return later.obstacle != FusionObstacle::none
               ? std::string("it ") + phrase_for(later.obstacle)
               : std::string("that one ") + phrase_for(earlier.obstacle);
  case signal: return "the host may be watching what it writes";
  case shifted_index: return "they use the same array at shifted indices, and one writes to it";
  case unknown_index: return "one of them writes to an array that is used at irregular indices";
  case ranges: return "their ranges differ too much";
  case reductions: return "both have reductions";
  case size: return "together they would be too large";
  case no_gain: break;
  }
  return "";
}

bool may_share_memory(const Part& earlier, const Part& later) {
  const auto is_shared = [&](const ItemAccess& access) {
    return std::ranges::any_of(earlier.accesses, [&](const ItemAccess& other) {
      return other.bytes.overlaps(access.bytes);
    });
  };
  return earlier.signature->reach.is_unbounded || later.signature->reach.is_unbounded ||
         std::ranges::any_of(later.accesses, is_shared);
}

} // namespace

void Explainer::note(Operation& operation, const Device& device, bool is_profiled) {
  const std::lock_guard lock(mutex_);
  auto* launch = std::get_if<Launch>(&operation);
  const bool follows_wait = record::waits_of_this_thread() != waits_;
  waits_ = record::waits_of_this_thread();
  pair_[0] = std::exchange(pair_[1], Marker{});
  if (!launch || !launch->executable || !launch->executable->recorded) return;
  const std::span<const std::byte> closure = launch->closure.span();
  pair_[1]
      .emplace<Launch>(lasting_image(*launch->image), closure.data(), closure.size(),
                       launch->geometry)
      .executable = launch->executable;

  const auto* previous = std::get_if<Launch>(pair_.data());
  if (!previous || previous->executable == launch->executable ||
      ++sightings_[{previous->executable, launch->executable}] != least_sightings)
    return;
  const std::vector<Part> parts = Part::all_of(pair_);
  if (!may_share_memory(parts[0], parts[1])) return;
  std::string reason;
  if (const std::optional<Refusal> refusal = Group(parts[0], device).add(parts[1]))
    reason = phrase_for(*refusal, parts[0], parts[1]);
  else if (follows_wait || is_profiled)
    reason = follows_wait ? "the host waits in between" : "its queue is profiled";
  if (!reason.empty())
    record::note_unfused(*launch->executable->recorded,
                         "it is not fused with the kernel at " + parts[0].name + ", as " + reason);
}

} // namespace cliffless::fusion
