#pragma once

#include "devices/device.hpp"
#include "record/recorder.hpp"

#include <optional>

namespace cliffless::shared {

/// Copies between the host and one device, beside whatever its queues are doing. Not thread-safe,
/// and never destroyed.
class Transfers {
public:
  explicit Transfers(Device& device);

  /// Both are done once finish() has returned.
  void upload(std::byte* to, const std::byte* from, std::size_t bytes);
  void download(std::byte* to, const std::byte* from, std::size_t bytes);
  void finish();

private:
  const std::unique_ptr<Stream> stream_;
  std::byte* const staging_; ///< Pinned, which halves the latency of a small download.
  Ticket last_{};
  std::optional<record::Scope> recorded_uploads_; ///< Those that are not yet finished.
};

} // namespace cliffless::shared
