#pragma once

#include "check/check.hpp"
#include "jit/compilation.hpp"
#include "runtime/scheduler/event.hpp"
#include "streams/stream_group.hpp"

namespace cliffless {

struct Command {
  PooledStream* stream = nullptr; ///< A host task ignores it.
  Operation operation;
  std::vector<EventPtr> dependencies;
  std::shared_ptr<ErrorSink> errors; ///< May be null, as for report_current_exception().
  bool profiled = false;
  /// Unless null, the command may go into any stream of this group, whose first is `stream`.
  StreamGroup* group = nullptr;
  /// An imminent command that is issued first, but need not end first.
  EventPtr predecessor{};
  std::shared_ptr<Compilation> compilation{};      ///< Of a launch that has no executable yet.
  std::shared_ptr<check::LaunchChecker> checker{}; ///< Only for a launch under `cliffless check`.
};

/// A host task of the runtime's own. Without work, it only joins its dependencies.
inline Command host_command(std::unique_ptr<HostWork> work, std::vector<EventPtr> dependencies,
                            std::shared_ptr<ErrorSink> errors = nullptr) {
  return {nullptr, HostTask{std::move(work)}, std::move(dependencies), std::move(errors)};
}

/// Puts a device's command in a stream, behind those of its dependencies that are in others, and
/// records its footprint there. Its compilation must be done.
StreamGroup::Position issue_to_stream(Command& command, Profile* profile);

} // namespace cliffless
