#include "memory/shared/transfers.hpp"

#include <cstring>
#include <utility>

namespace cliffless::shared {
namespace {

constexpr std::size_t staging_bytes = 64 * kibibyte;

} // namespace

Transfers::Transfers(Device& device)
    : stream_(device.create_stream()),
      staging_(static_cast<std::byte*>(device.allocate(staging_bytes, 1, MemoryKind::host))) {}

void Transfers::upload(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (!recorded_uploads_)
    recorded_uploads_.emplace(record::Activity::shared_upload, 0,
                              reinterpret_cast<std::uintptr_t>(to));
  recorded_uploads_->add_bytes(bytes);
  last_ = stream_->copy(to, from, bytes, nullptr);
}

void Transfers::download(std::byte* to, const std::byte* from, std::size_t bytes) {
  const bool is_small = bytes <= staging_bytes;
  last_ = stream_->copy(is_small ? staging_ : to, from, bytes, nullptr);
  if (!is_small) return;
  finish();
  std::memcpy(to, staging_, bytes);
}

void Transfers::finish() {
  if (last_ != Ticket{}) stream_->wait(std::exchange(last_, {}));
  recorded_uploads_.reset();
}

} // namespace cliffless::shared
