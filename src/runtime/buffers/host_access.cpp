#include "runtime/buffers/host_access.hpp"

#include "record/recorder.hpp"
#include "runtime/scheduler/deadlock.hpp"
#include "runtime/scheduler/scheduler.hpp"

#include <utility>

namespace cliffless {
namespace {

struct Announcement {
  const char* file = nullptr;
  unsigned line = 0;
};

constinit thread_local Announcement announced;

} // namespace

void announce_host_accessor(const char* file, unsigned line) noexcept {
  if (record::is_on() && !announced.file) announced = {file, line};
}

HostAccess::HostAccess(Storage& storage, BufferUse use)
    : event_(std::make_shared<Event>(Event::State::running)) {
  event_->accessing_thread = std::this_thread::get_id();
  EventList dependencies;
  Scheduler::Batch transfers;
  {
    const std::lock_guard lock(buffer_graph_mutex);
    if (!use.replica) use.replica = &storage.replica_for(nullptr, use.writes);
    if (const auto [file, line] = std::exchange(announced, {}); file)
      if (const std::size_t bytes = storage.stale_bytes(use))
        record::note_host_accessor(file, line, use.writes, bytes);
    storage.prepare(use, nullptr, dependencies);
    event_->host_accesses = host_accesses_behind(dependencies);
    storage.record(use, event_);
  }
  address_ = use.replica->address + use.begin;

  try {
    transfers.issue();
    for (const EventPtr& dependency : dependencies) {
      if (dependency->accessing_thread.load() == std::this_thread::get_id())
        overlapped_.push_back(dependency);
      else
        dependency->wait();
    }
    declared_layout_.emplace(use.bytes(), use.writes);
  } catch (...) {
    // It now stands for commands, which this thread's next access must wait for.
    event_->accessing_thread = std::thread::id();
    scheduler().complete_after(event_, std::move(dependencies));
    throw;
  }
}

HostAccess::~HostAccess() {
  declared_layout_.reset();
  scheduler().complete_after(event_, std::move(overlapped_));
}

} // namespace cliffless
