#pragma once

#include "check/check.hpp"
#include "jit/compilation.hpp"
#include "runtime/scheduler/event.hpp"
#include "streams/stream_group.hpp"

namespace cliffless {

struct Command {
  bool runs_on_host() const { return std::holds_alternative<HostTask>(operation); }
  /// An issued dependency is met if it is on the same device, since the streams then order the two.
  bool is_met(const Event& dependency) const {
    const PooledStream* other = dependency.stream();
    return (other && !runs_on_host() && &other->device() == &stream->device()) ||
           dependency.is_done();
  }
  /// Must come before its event is under way: the program may then unload the library that has the
  /// code of the task and of the handler.
  void drop_program_code();

  PooledStream* stream = nullptr; ///< A host task ignores it.
  Operation operation = Marker{};
  EventList dependencies{};
  /// Only one that is not issued at once has it. May be null, as for report_current_exception().
  std::shared_ptr<ErrorSink> errors{};
  bool profiled = false;
  bool may_be_profiled = true; ///< Otherwise it is not, whatever its queue says.
  /// Unless null, the command may go into any stream of this group, whose first is `stream`.
  StreamGroup* group = nullptr;
  /// An imminent command that is issued first, but need not end first.
  EventPtr predecessor{};
  std::shared_ptr<Compilation> compilation{};      ///< Of a launch that has no executable yet.
  std::shared_ptr<check::LaunchChecker> checker{}; ///< Only for a launch under `cliffless check`.
};

/// A command that waits for the host.
struct Deferred {
  Deferred(Command&& held, EventPtr event)
      : command(std::move(held)), event(std::move(event)),
        group(command.group ? command.group->shared_from_this() : nullptr) {}

  Command command;
  const EventPtr event;
  const std::shared_ptr<StreamGroup> group; ///< It may outlive its queue.
  std::atomic<std::size_t> unmet_dependencies = 0;
};

/// A host task of the runtime's own. Without work, it only joins its dependencies.
inline Command host_command(std::unique_ptr<HostWork> work, EventList dependencies) {
  return {nullptr, HostTask{std::move(work)}, std::move(dependencies)};
}

/// Whether issue_to_stream() may take long: to convert a layout, or to move pageable or shared
/// memory.
bool may_be_slow_to_issue(Operation& operation, const Device& device);

/// Puts a device's command in a stream, behind those of its dependencies that are in others, and
/// records its footprint there. Its compilation must be done. `after` is one more dependency.
StreamGroup::Position issue_to_stream(Command& command, Profile* profile,
                                      std::optional<StreamGroup::Position> after = {});

} // namespace cliffless
