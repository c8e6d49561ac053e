// The descriptor goes to system calls directly: whatever wraps the C library's functions would take
// its number for one of the program's.
#include "os/userfaultfd.hpp"

#include "os/lock_order.hpp"
#include "os/mappings.hpp"
#include "os/threads.hpp"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

namespace cliffless::os {
namespace {

/// Gives this thread an empty table of descriptors, and opens one there. Negative if that fails.
long open_in_own_table() {
  if (syscall(SYS_close_range, 0U, ~0U, CLOSE_RANGE_UNSHARE) != 0) return -1;
  const long file = syscall(SYS_userfaultfd, O_CLOEXEC);
  uffdio_api handshake{UFFD_API, 0, 0};
  return file >= 0 && syscall(SYS_ioctl, file, UFFDIO_API, &handshake) == 0 ? file : -1;
}

void read_faults(long file, const std::function<void(Address)>& serve) {
  become_service_thread("cliffless-uffd");
  for (uffd_msg message{};;) {
    if (syscall(SYS_read, file, &message, sizeof message) != sizeof message) {
      if (errno == EINTR || errno == EAGAIN) continue;
      return;
    }
    serve(message.arg.pagefault.address);
    const AddressRange page = AddressRange::block_at(message.arg.pagefault.address, page_bytes());
    uffdio_range woken{page.begin, page.size()};
    syscall(SYS_ioctl, file, UFFDIO_WAKE, &woken);
  }
}

} // namespace

/// Runs jobs for other threads, one at a time. It starts with the descriptors of its creator.
class Userfaultfd::Thread {
public:
  Thread() : thread_([this] { work(); }) {}
  Thread(const Thread&) = delete;
  ~Thread() {
    run([this] { is_stopped_ = true; });
    thread_.join();
  }

  /// Returns once the job is done.
  void run(const std::function<void()>& job) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !job_; });
    job_ = &job;
    changed_.notify_all();
    changed_.wait(lock, [&] { return job_ != &job; });
  }

private:
  void work() {
    become_service_thread("cliffless-uffd");
    for (std::unique_lock lock(mutex_); !is_stopped_;) {
      changed_.wait(lock, [&] { return job_; });
      lock.unlock();
      (*job_)();
      lock.lock();
      job_ = nullptr;
      changed_.notify_all();
    }
  }

  LeafMutex mutex_;
  ConditionVariable changed_;
  const std::function<void()>* job_ = nullptr;
  bool is_stopped_ = false;
  std::thread thread_;
};

Userfaultfd* Userfaultfd::open(const std::function<void(Address)>& serve) {
  auto owner = std::make_unique<Thread>();
  long file = -1;
  owner->run([&] { file = open_in_own_table(); });
  if (file < 0) return nullptr;

  // Serving a fault may compile a kernel, print, or wait for a thread that is calling watch().
  const auto forward = [server = std::make_shared<Thread>(), serve](Address address) {
    server->run([&] { serve(address); });
  };
  bool is_reading = true;
  owner->run([&] {
    try {
      std::thread(read_faults, file, forward).detach();
    } catch (const std::system_error&) {
      is_reading = false;
    }
  });
  return is_reading ? new Userfaultfd(*owner.release(), file) : nullptr;
}

bool Userfaultfd::watch(AddressRange pages, bool is_wanted) {
  uffdio_register request{{pages.begin, pages.size()}, UFFDIO_REGISTER_MODE_MISSING, 0};
  int error = 0;
  owner_.run([&] {
    if ((is_wanted ? syscall(SYS_ioctl, file_, UFFDIO_REGISTER, &request)
                   : syscall(SYS_ioctl, file_, UFFDIO_UNREGISTER, &request.range)) != 0)
      error = errno;
  });
  errno = error;
  return error == 0;
}

} // namespace cliffless::os
