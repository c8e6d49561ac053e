#include "runtime/scheduler/command.hpp"

#include "memory/columns/columns.hpp"
#include "memory/footprints.hpp"
#include "memory/objects/objects.hpp"
#include "memory/shared/shared_memory.hpp"
#include "os/faults.hpp"
#include "os/signal_deferral.hpp"

namespace cliffless {

void Command::drop_program_code() {
  if (auto* task = std::get_if<HostTask>(&operation)) task->work.reset();
  errors.reset();
}

bool may_be_slow_to_issue(Operation& operation, const Device& device) {
  if (std::holds_alternative<HostTask>(operation) || std::holds_alternative<Marker>(operation))
    return false;
  auto* launch = std::get_if<Launch>(&operation);
  return columns::may_convert(operation) || (launch && objects::may_capture(*launch)) ||
         (!device.properties().shares_host_memory && (!launch || shared::is_active()));
}

StreamGroup::Position issue_to_stream(Command& command, Profile* profile,
                                      std::optional<StreamGroup::Position> after) {
  Operation& operation = command.operation;
  auto* launch = std::get_if<Launch>(&operation);
  if (command.compilation) launch->executable = &command.compilation->wait();
  PooledStream* stream = command.stream;
  Device& device = stream->device();
  const os::SignalDeferral deferral(os::KernelsServeFaults::for_handlers());
  if (launch && !command.checker && objects::may_capture(*launch))
    objects::capture(*launch, device);

  llvm::SmallVector<StreamGroup::Position, 4> dependencies;
  if (after) dependencies.push_back(*after);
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
  // A copy of pageable memory holds its stream while it is issued, so others must go round it now.
  if (!launch && load != Load::brief) command.group->note_next(*stream, load);
  const Ticket ticket = columns::issue(operation, *stream, profile);
  if (stream->known_done() < ticket) {
    const std::uint64_t identity = launch ? launch->identity : 0;
    if (identity == 0 || !stream->note_repeat(identity, ticket))
      stream->note_footprint(footprint ? *footprint
                                       : footprint_of(operation, objects::footprint_precision()),
                             ticket, identity);
    if (launch) objects::note_launch(*launch, *stream, ticket);
    if (load != Load::brief) command.group->note(*stream, ticket, load);
  }
  return {stream, ticket};
}

} // namespace cliffless
