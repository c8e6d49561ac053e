#include "runtime/scheduler/command.hpp"

#include "memory/columns/columns.hpp"
#include "memory/footprints.hpp"
#include "memory/objects/objects.hpp"

namespace cliffless {

StreamGroup::Position issue_to_stream(Command& command, Profile* profile) {
  Operation& operation = command.operation;
  auto* launch = std::get_if<Launch>(&operation);
  if (command.compilation) launch->executable = &command.compilation->wait();
  PooledStream* stream = command.stream;
  Device& device = stream->device();
  if (launch && !command.checker && objects::may_capture(*launch))
    objects::capture(*launch, device);

  llvm::SmallVector<StreamGroup::Position, 4> dependencies;
  for (const EventPtr& dependency : command.dependencies)
    if (PooledStream* other = dependency->stream(); other && &other->device() == &device)
      dependencies.push_back({other, dependency->ticket()});

  // A launch's takes a while, and is not needed if the launch ends at once. Columns may redirect
  // the operands of other operations.
  std::optional<Footprint> footprint;
  if (!launch) footprint = footprint_of(operation, Precision::allocations);
  const Load load = command.group ? load_of(operation, device) : Load::brief;
  if (launch && load == Load::partial) footprint = footprint_of(operation, Precision::bytes);
  if (command.group && !command.group->is_simple_for(load)) {
    if (!footprint) footprint = footprint_of(operation, Precision::bytes);
    stream = &command.group->place(*footprint, load, dependencies);
  }

  for (const auto& [other, ticket] : dependencies)
    if (other != stream) stream->wait_for(*other, ticket);
  if (command.checker) command.checker->prepare(*launch, *stream);
  const Ticket ticket = columns::issue(operation, *stream, profile);
  if (stream->known_done() < ticket) {
    stream->note_footprint(
        footprint ? *footprint : footprint_of(operation, objects::footprint_precision()), ticket);
    if (launch) objects::note_launch(*launch, *stream, ticket);
    if (load != Load::brief) command.group->note(*stream, ticket, load);
  }
  return {stream, ticket};
}

} // namespace cliffless
