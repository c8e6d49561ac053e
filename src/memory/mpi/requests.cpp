#include "memory/mpi/requests.hpp"

#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"

#include <atomic>
#include <list>
#include <utility>

namespace cliffless::mpi {
namespace {

using Stagings = std::unordered_map<Request, Staging>;

struct Pending {
  os::LeafMutex mutex;
  Stagings stagings;
  /// Those that the program has freed while MPI may still be using their copies.
  std::list<std::pair<Request, Staging>> abandoned;
};

/// Of the requests with copies that the program has yet to end.
constinit std::atomic<std::size_t> open_requests = 0;

Pending& pending() { return os::immortal<Pending>(); }

/// MPI reuses the handle of a request that has ended, perhaps at once and for another thread. So
/// this takes the copies out of the table for as long as a call may end their requests.
class CompletionScope {
public:
  CompletionScope(const Request* requests, int count) {
    const std::lock_guard lock(pending().mutex);
    for (int i = 0; requests && i < count && !pending().stagings.empty(); ++i)
      if (Stagings::node_type entry = pending().stagings.extract(requests[i]))
        entries_.emplace_back(&requests[i], std::move(entry));
  }
  CompletionScope(const CompletionScope&) = delete;
  ~CompletionScope() {
    for (auto& [handle, entry] : entries_) {
      if (*handle != entry.key()) {
        entry.mapped().finish();
        --open_requests;
      } else {
        const std::lock_guard lock(pending().mutex);
        pending().stagings.insert(std::move(entry));
      }
    }
  }

private:
  std::vector<std::pair<const Request*, Stagings::node_type>> entries_;
};

Stagings::node_type take(Request request) {
  const std::lock_guard lock(pending().mutex);
  Stagings::node_type entry = pending().stagings.extract(request);
  if (entry) --open_requests;
  return entry;
}

/// MPI_Wait and MPI_Test.
template <typename... Rest> int complete_one(Request* request, Rest... rest) {
  const CompletionScope scope(request, 1);
  return os::original<complete_one<Rest...>>(request, rest...);
}

enum class Which : std::uint8_t { all, any, some, some_if_ready };

/// Their forms for an array.
template <Which which, typename... Rest> int complete(int count, Request* requests, Rest... rest) {
  const CompletionScope scope(requests, count);
  return os::original<complete<which, Rest...>>(count, requests, rest...);
}

int get_status(Request request, int* is_complete, Status* status) {
  const int result = os::original<get_status>(request, is_complete, status);
  if (result == success && *is_complete)
    if (const Stagings::node_type entry = take(request)) entry.mapped().finish();
  return result;
}

int free_request(Request* request) {
  const Stagings::node_type entry = request ? take(*request) : Stagings::node_type();
  if (!entry) return os::original<free_request>(request);
  *request = library()->no_request;

  std::unique_lock lock(pending().mutex);
  auto abandoned = std::exchange(pending().abandoned, {});
  lock.unlock();
  abandoned.emplace_back(entry.key(), std::move(entry.mapped()));
  abandoned.remove_if([](std::pair<Request, Staging>& operation) {
    int is_complete = 0;
    library()->test(&operation.first, &is_complete, nullptr);
    if (is_complete) operation.second.finish();
    return is_complete != 0;
  });
  lock.lock();
  pending().abandoned.splice(pending().abandoned.end(), abandoned);
  return success;
}

} // namespace

void keep_until_complete(Request request, Staging staging) {
  if (staging.empty()) return;
  // The operations that are complete at once all share one handle.
  int is_complete = 0;
  if (library()->request_get_status(request, &is_complete, nullptr) == success && is_complete)
    return staging.finish();
  const std::lock_guard lock(pending().mutex);
  if (pending().stagings.insert_or_assign(request, std::move(staging)).second) ++open_requests;
}

bool has_open_requests() { return open_requests.load(std::memory_order_relaxed) > 0; }

std::vector<os::Redirect> request_redirects() {
  using enum Which;
  return {
      os::redirect<complete_one<Status*>>("MPI_Wait"),
      os::redirect<complete_one<int*, Status*>>("MPI_Test"),
      os::redirect<complete<all, Status*>>("MPI_Waitall"),
      os::redirect<complete<all, int*, Status*>>("MPI_Testall"),
      os::redirect<complete<any, int*, Status*>>("MPI_Waitany"),
      os::redirect<complete<any, int*, int*, Status*>>("MPI_Testany"),
      os::redirect<complete<some, int*, int*, Status*>>("MPI_Waitsome"),
      os::redirect<complete<some_if_ready, int*, int*, Status*>>("MPI_Testsome"),
      os::redirect<get_status>("MPI_Request_get_status"),
      os::redirect<free_request>("MPI_Request_free"),
  };
}

} // namespace cliffless::mpi
