#include "streams/stream_group.hpp"

#include "devices/common.hpp"

namespace cliffless {
namespace {

/// Some tens of microseconds, in one work-item's instructions or in bytes.
constexpr std::uint64_t brief_instructions = 20'000, brief_bytes = 512 * kibibyte;
/// How many work-items keep a core, or a multiprocessor, busy.
constexpr std::uint64_t items_per_core = 256, items_per_multiprocessor = 1024;

Load load_of_launch(const Launch& launch, const DeviceProperties& device) {
  const LaunchPlan& plan = launch.executable->plan;
  const std::uint64_t capacity = std::max(device.compute_units, 1U) *
                                 (device.is_gpu ? items_per_multiprocessor : items_per_core);
  const std::uint64_t waves = items_of(launch.geometry) / capacity;
  // Far fewer work-items than that issue an instruction in one cycle.
  if (!plan.may_run_long &&
      saturating_product({1 + 8 * waves, plan.item_cost}) < brief_instructions)
    return Load::brief;
  return waves > 0 ? Load::full : Load::partial;
}

} // namespace

Load load_of(const Operation& operation, const Device& device) {
  const DeviceProperties& properties = device.properties();
  if (const auto* launch = std::get_if<Launch>(&operation))
    return load_of_launch(*launch, properties);
  if (const auto* fill = std::get_if<Fill>(&operation))
    return fill->to.box.bytes() < brief_bytes ? Load::brief : Load::full;
  if (std::holds_alternative<NativeCommand>(operation) ||
      std::holds_alternative<LaunchSequence>(operation))
    return Load::full;
  // A GPU has engines for copies.
  if (const auto* copy = std::get_if<Copy>(&operation);
      copy && copy->from.box.bytes() >= brief_bytes)
    return properties.is_gpu ? Load::partial : Load::full;
  return Load::brief;
}

StreamGroup::~StreamGroup() {
  for (const Member& member : members()) member.stream->release();
}

bool StreamGroup::is_simple_for(Load load) const {
  return is_merged_ ||
         (members_[0].obstacle_for(load) <= first.known_done() &&
          std::all_of(members_.data() + 1, members_.data() + count_,
                      [](const Member& member) { return member.stream->is_known_to_be_idle(); }));
}

PooledStream& StreamGroup::place(const Footprint& footprint, Load load,
                                 std::span<const Position> dependencies) {
  const std::lock_guard lock(mutex_);
  if (is_merged_) return first;
  std::array<Ticket, most_streams> conflicts{};
  Member *unobstructed = nullptr, *needed = nullptr;
  for (unsigned index = count_; index-- > 0;) {
    Member& member = members_[index];
    if (!member.stream->is_known_to_be_idle())
      conflicts[index] = member.stream->last_conflict(footprint);
    Ticket need = conflicts[index];
    for (const auto& [stream, ticket] : dependencies)
      if (stream == member.stream) need = std::max(need, ticket);
    const Ticket done = member.stream->known_done();
    if (member.obstacle_for(load) > std::max(need, done)) continue;
    unobstructed = &member;
    if (need > done) needed = &member;
  }

  Member* chosen = needed ? needed : unobstructed;
  if (!chosen && count_ < most_streams) {
    chosen = &members_[count_];
    chosen->stream = &PooledStream::acquire(first.device());
    ++count_;
  }
  if (!chosen) chosen = &members_[next_in_turn_++ % most_streams];
  for (unsigned index = 0; index < count_; ++index)
    if (conflicts[index] != Ticket{} && &members_[index] != chosen)
      chosen->stream->wait_for(*members_[index].stream, conflicts[index]);
  return *chosen->stream;
}

void StreamGroup::note(const PooledStream& stream, Ticket ticket, Load load) {
  Member& member = *std::ranges::find(members(), &stream, &Member::stream);
  member.last_long = ticket;
  if (load == Load::partial) member.last_partial = ticket;
}

void StreamGroup::merge() {
  const std::lock_guard lock(mutex_);
  if (is_merged_) return;
  for (const Member& member : members().subspan(1))
    first.wait_for(*member.stream, member.stream->last_ticket());
  is_merged_ = true;
}

} // namespace cliffless
