// The building of a variant, which other threads may wait for.
#pragma once

#include "devices/device.hpp"
#include "os/lock_order.hpp"

#include <atomic>
#include <exception>

namespace cliffless {

/// One attempt to compile and load a variant. Thread-safe.
class Compilation {
public:
  bool is_done() const { return is_done_; }
  bool has_failed() const { return is_done_ && failure_; }
  /// Throws what the attempt threw.
  const Executable& wait() const;
  /// Calls `action`, which must not throw, on the thread that ends the attempt, or else now.
  void when_done(std::function<void()> action);

private:
  friend class VariantCode;

  void end(const Executable* executable, std::exception_ptr failure);

  os::LeafMutex mutex_;
  std::vector<std::function<void()>> actions_;
  const Executable* executable_ = nullptr;
  std::exception_ptr failure_;
  std::atomic<bool> is_done_ = false;
};

/// The code of one variant. After a failure, the next launch tries again. Thread-safe.
class VariantCode {
public:
  using Build = std::function<std::unique_ptr<Executable>()>;

  struct Attempt {
    std::shared_ptr<Compilation> compilation;
    bool is_new; ///< The caller must see to carry_out().
  };

  /// Null until an attempt has succeeded.
  const Executable* executable() const { return executable_.load(std::memory_order_acquire); }

  /// The attempt that is running or has succeeded, or else a new one.
  Attempt join();
  /// Any number of attempts may run at once. The first that succeeds supplies the code.
  void carry_out(Compilation& compilation, const Build& build) noexcept;

private:
  std::atomic<const Executable*> executable_ = nullptr;
  os::LeafMutex mutex_;
  std::shared_ptr<Compilation> latest_;
  /// A device may point to any that it has loaded.
  std::vector<std::unique_ptr<Executable>> loaded_;
};

/// Runs a job, which must not throw, on one of the compiler's threads. There is one for each core.
/// Returns false, and drops the job, at exit or if there is no thread.
bool post_to_compiler_threads(std::function<void()> job);

} // namespace cliffless
