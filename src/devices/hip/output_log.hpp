#pragma once

#include "compiler/interface/amdgpu_abi.hpp"
#include "os/lock_order.hpp"

#include <atomic>

namespace cliffless::hip {

/// The host's end of the log to which the kernels of one stream print. Thread-safe.
class OutputLog {
public:
  /// `memory` is coherent host memory for an amdgpu_abi::Log, and `counter` a zero in device
  /// memory. Both must outlast this object and the kernels.
  OutputLog(void* memory, std::uint64_t* counter);

  /// For the next launch.
  amdgpu_abi::Output parameter() const;
  /// Writes out the complete records, which include all those of kernels that are done. They
  /// stay for the next call if another thread holds on to one of the files.
  void flush(std::FILE* output = stdout, std::FILE* errors = stderr);
  /// Whether a kernel has failed an assertion or reached a trap.
  bool has_failed() const;

private:
  amdgpu_abi::RecordHeader& header_at(std::uint64_t position) const;

  amdgpu_abi::Log& log_;
  std::uint64_t* const counter_;
  os::LeafMutex mutex_;
  std::atomic<std::uint64_t> consumed_ = 0;
};

} // namespace cliffless::hip
