#include "memory/objects/object_reader.hpp"

#include "memory/allocations.hpp"
#include "memory/columns/store_table.hpp"
#include "memory/shared/region.hpp"
#include "memory/shared/shared_memory.hpp"
#include "streams/pooled_stream.hpp"
#include "support/clock.hpp"

#include <cstring>
#include <thread>

namespace cliffless::objects {
namespace {

/// No page is smaller, so shared memory has each such block in one place, and nothing is mapped at
/// the first.
constexpr std::size_t block_bytes = 4 * kibibyte;
constexpr std::size_t most_downloads = 8;

/// Whether the commands that may write to the bytes end within that time.
bool writers_end(AddressRange bytes, std::uint64_t wait_ns) {
  bool all_end = true;
  const auto await = [&](PooledStream& stream, Ticket last) {
    if (!all_end || last <= stream.known_done()) return;
    const MemoryUse use{bytes, /*writes=*/false};
    const Ticket writer = stream.last_conflict({&use, 1});
    if (writer == Ticket{}) return;
    if (wait_ns == ObjectReader::for_ever) return stream.wait(writer);
    for (const std::uint64_t start = now_ns(); all_end && !stream.done(writer);) {
      all_end = now_ns() - start < wait_ns;
      if (all_end) std::this_thread::yield();
    }
  };
  PooledStream::for_each(std::ref(await));
  return all_end;
}

std::uint64_t integer_at(const std::byte* address, std::size_t bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, address, bytes);
  return value;
}

} // namespace

std::nullopt_t ObjectReader::fail(const char* obstacle) {
  obstacle_ = obstacle;
  return std::nullopt;
}

std::optional<std::uint64_t> ObjectReader::read(AddressRange bytes, std::uint64_t wait_ns) {
  if (bytes.begin < block_bytes) return 0;
  const std::optional<Allocation> owner = allocations().owner_of(bytes.data());
  if (!owner || owner->context == ContextId{}) return fail("an object is not in USM");
  const AddressRange allocation = AddressRange::of(owner->address, owner->bytes);
  if (bytes.end > allocation.end || bytes.begin % bytes.size() != 0)
    return fail("a member of an object is misaligned, or outside its allocation");
  if (columns::has_stores() && columns::store_at(bytes.begin))
    return fail("an object is in an array that may have columns");

  if (!writers_end(bytes, 0)) {
    has_met_writers_ |= wait_ns > 0;
    if (wait_ns == 0 || !writers_end(bytes, wait_ns))
      return fail("an unfinished command may change them");
  }
  bytes_read_.push_back(bytes);
  if (owner->kind == MemoryKind::host || owner->device->properties().shares_host_memory)
    return shared::read_integer(bytes.data(), bytes.size());
  if (const std::optional<std::uint64_t> value = allocations().peek(bytes.data(), bytes.size()))
    return value;
  if (owner->device != &device_) return fail("an object is on another device");
  return download(bytes, allocation);
}

std::optional<std::uint64_t> ObjectReader::download(AddressRange bytes, AddressRange allocation) {
  for (const auto& [known, contents] : downloads_)
    if (bytes.within(known) == bytes)
      return integer_at(&contents[bytes.begin - known.begin], bytes.size());
  if (!may_download_ || downloads_.size() == most_downloads)
    return fail("to download its objects would take too long");

  // The other members are probably wanted next.
  AddressRange part = bytes.rounded_out(block_bytes).within(allocation);
  if (!writers_end(part, 0)) part = bytes;
  std::byte* contents =
      downloads_.emplace_back(part, std::vector<std::byte>(part.size())).contents.data();
  PooledStream& stream = PooledStream::internal(device_, PooledStream::Purpose::objects);
  Stream& raw = stream.device_stream();
  const Ticket ticket =
      shared::is_active()
          ? shared::Commands(device_, raw).copy(contents, part.data(), part.size(), nullptr)
          : raw.copy(contents, part.data(), part.size(), nullptr);
  stream.note_ticket(ticket);
  stream.wait(ticket);
  return integer_at(contents + (bytes.begin - part.begin), bytes.size());
}

} // namespace cliffless::objects
