#include "check/log.hpp"

#include "os/lock_order.hpp"
#include "support/settings.hpp"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <set>

namespace cliffless::check {
namespace {

struct Log {
  explicit Log(const char* path) : path(path) { append(Event::started); }

  /// The file is opened each time, since programs close descriptors that they do not know.
  void append(Event event) const { std::ofstream(path, std::ios::app) << static_cast<char>(event); }

  const std::string path;
  os::LeafMutex mutex;
  std::set<std::string> faults;
  std::set<const void*> kernels;
};

/// Made as the runtime is loaded, so that even a program without kernels is known to be ours.
Log* const the_log = [] {
  const char* path = secure_getenv(check_log_variable);
  return path && *path ? new Log(path) : nullptr;
}();

} // namespace

bool is_on() { return the_log != nullptr; }

void report_fault(const std::string& identity, const std::string& text) {
  const std::lock_guard lock(the_log->mutex);
  if (!the_log->faults.insert(identity).second) return;
  the_log->append(Event::fault);
  std::fprintf(stderr, "cliffless check: %s\n", text.c_str());
}

void report_kernel(const void* kernel) {
  const std::lock_guard lock(the_log->mutex);
  if (the_log->kernels.insert(kernel).second) the_log->append(Event::kernel);
}

} // namespace cliffless::check
