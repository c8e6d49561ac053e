#pragma once

#include "devices/device.hpp"
#include "support/address_range.hpp"

#include <llvm/ADT/SmallVector.h>

namespace cliffless::objects {

/// Reads integers in USM, as they will be when all commands that are in streams have ended. It
/// moves no shared memory. It serves one launch, on one thread.
class ObjectReader {
public:
  static constexpr std::uint64_t for_ever = UINT64_MAX;

  /// If `may_download`, it also reads what only the device has, which takes some microseconds.
  ObjectReader(Device& device, bool may_download) : device_(device), may_download_(may_download) {}

  /// Waits for so long for the commands that may write to the bytes. Nothing if they cannot be
  /// read.
  std::optional<std::uint64_t> read(AddressRange bytes, std::uint64_t wait_ns);

  /// Why the latest read has failed.
  const char* obstacle() const { return obstacle_; }
  std::span<const AddressRange> bytes_read() const { return bytes_read_; }
  /// Whether a read that might wait has found an unfinished writer.
  bool has_met_writers() const { return has_met_writers_; }

private:
  struct Download {
    AddressRange bytes;
    std::vector<std::byte> contents;
  };

  std::nullopt_t fail(const char* obstacle);
  std::optional<std::uint64_t> download(AddressRange bytes, AddressRange allocation);

  Device& device_;
  const bool may_download_;
  const char* obstacle_ = nullptr;
  bool has_met_writers_ = false;
  llvm::SmallVector<AddressRange, 16> bytes_read_;
  std::vector<Download> downloads_;
};

} // namespace cliffless::objects
