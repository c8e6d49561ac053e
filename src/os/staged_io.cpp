// A call that moves data may stop short at a protected page, or lose a message. So these
// replacements give the system a staging buffer, and copy between that and a fault range like any
// other code.
//
// To hold the pages on the host for the call instead would stall every kernel that uses them, or a
// neighbour in the same page, for as long as the call blocks.
#include "os/faults.hpp"

#include "os/fault_ranges.hpp"
#include "os/mappings.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <memory>
#include <span>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

namespace cliffless::os {
namespace {

using Parts = std::span<const iovec>;

enum class Direction : bool { in, out };

/// Aligned for direct I/O, and larger than any datagram. Safe in a signal handler, as read is.
class StagingBuffer {
public:
  static constexpr std::size_t bytes = 4 * mebibyte;

  StagingBuffer() {
    for (std::atomic<std::byte*>& spare : spares)
      if (data_ = spare.exchange(nullptr); data_) return;
    data_ = map(bytes, Access::read_write).data();
  }
  StagingBuffer(const StagingBuffer&) = delete;
  ~StagingBuffer() {
    for (std::atomic<std::byte*>& spare : spares)
      if (data_) data_ = spare.exchange(data_);
    if (data_) unmap(AddressRange::of(data_, bytes));
  }

  /// Null, with errno set, if there is no memory.
  std::byte* data() const { return data_; }

private:
  static inline constinit std::array<std::atomic<std::byte*>, 4> spares{};

  std::byte* data_ = nullptr;
};

/// Copies between a staging buffer and the bytes of `parts` that start at `position`.
void copy_parts(Direction direction, Parts parts, std::size_t position,
                std::span<std::byte> staged) {
  for (const iovec& part : parts) {
    const std::size_t skipped = std::min(position, part.iov_len);
    const std::size_t bytes = std::min(part.iov_len - skipped, staged.size());
    position -= skipped;
    if (bytes == 0) continue;
    std::byte* own = static_cast<std::byte*>(part.iov_base) + skipped;
    if (direction == Direction::in)
      std::memcpy(own, staged.data(), bytes);
    else
      std::memcpy(staged.data(), own, bytes);
    staged = staged.subspan(bytes);
  }
}

/// Stands for a call that waits until all its bytes have come.
constexpr int no_file = -1;

/// Whether a read returns what has arrived, so that a second one might block where it should not.
bool reads_short(int file) {
  struct stat status{};
  return file != no_file && fstat(file, &status) == 0 &&
         (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

/// Moves `parts` through a staging buffer by `call(chunk, bytes_before)`, which answers as read
/// does.
template <typename Call> ssize_t staged(Direction direction, int file, Parts parts, Call call) {
  const StagingBuffer staging;
  if (!staging.data()) return -1;
  std::size_t total = 0;
  for (const iovec& part : parts) total += part.iov_len;

  for (std::size_t done = 0;;) {
    const std::span chunk(staging.data(), std::min(total - done, StagingBuffer::bytes));
    if (direction == Direction::out) copy_parts(direction, parts, done, chunk);
    const ssize_t result = call(iovec{chunk.data(), chunk.size()}, done);
    if (result < 0) return done > 0 ? static_cast<ssize_t>(done) : result;
    // With MSG_TRUNC the result can exceed the chunk.
    const std::size_t moved = std::min<std::size_t>(result, chunk.size());
    if (direction == Direction::in) copy_parts(direction, parts, done, chunk.first(moved));
    done += result;
    if (moved < chunk.size() || done >= total || (direction == Direction::in && reads_short(file)))
      return static_cast<ssize_t>(done);
  }
}

template <typename Call>
ssize_t staged(Direction direction, int file, const void* data, std::size_t bytes, Call call) {
  const iovec whole{const_cast<void*>(data), bytes};
  return staged(direction, file, {&whole, 1}, call);
}

/// False for arguments that the system is going to refuse.
bool needs_staging(const iovec* parts, std::size_t count) {
  if (!parts || count > IOV_MAX) return false;
  return in_fault_range(parts) || std::ranges::any_of(Parts(parts, count), [](const iovec& part) {
           return in_fault_range(part.iov_base);
         });
}

/// An offset of -1 stands for the file's own.
off_t advanced(off_t offset, std::size_t bytes) {
  return offset < 0 ? offset : offset + static_cast<off_t>(bytes);
}
int advanced(int flags, std::size_t) { return flags; }

/// read, write, pread and pwrite.
template <Direction direction, typename... Rest>
ssize_t plain(int file, void* data, std::size_t bytes, Rest... rest) {
  const auto function = original<plain<direction, Rest...>>;
  if (!in_fault_range(data)) return function(file, data, bytes, rest...);
  return staged(direction, file, data, bytes, [&](iovec chunk, [[maybe_unused]] std::size_t done) {
    return function(file, chunk.iov_base, chunk.iov_len, advanced(rest, done)...);
  });
}

/// readv, writev, and their forms with an offset and with flags.
template <Direction direction, typename... Rest>
ssize_t vectored(int file, const iovec* parts, int count, Rest... rest) {
  const auto function = original<vectored<direction, Rest...>>;
  if (!needs_staging(parts, count)) return function(file, parts, count, rest...);
  return staged(direction, file, Parts(parts, count),
                [&](iovec chunk, [[maybe_unused]] std::size_t done) {
                  return function(file, &chunk, 1, advanced(rest, done)...);
                });
}

/// sendmsg and recvmsg. The address and the control data travel with the first chunk.
template <Direction direction> ssize_t message(int socket, msghdr* header, int flags) {
  const auto function = original<message<direction>>;
  if (!header || header->msg_iovlen > IOV_MAX ||
      !(in_fault_range(header) || in_fault_range(header->msg_name) ||
        in_fault_range(header->msg_control) || needs_staging(header->msg_iov, header->msg_iovlen)))
    return function(socket, header, flags);

  const StagingBuffer extras;
  if (!extras.data()) return -1;
  constexpr std::size_t half = StagingBuffer::bytes / 2;
  const iovec name{header->msg_name, std::min<std::size_t>(header->msg_namelen, half)};
  const iovec control{header->msg_control, std::min(header->msg_controllen, half)};
  const auto copy_extras = [&](std::size_t name_bytes, std::size_t control_bytes) {
    if (name.iov_base) copy_parts(direction, {&name, 1}, 0, {extras.data(), name_bytes});
    if (control.iov_base)
      copy_parts(direction, {&control, 1}, 0, {extras.data() + half, control_bytes});
  };

  const auto call = [&](iovec chunk, std::size_t done) {
    msghdr own{};
    own.msg_iov = &chunk;
    own.msg_iovlen = 1;
    if (done > 0) return function(socket, &own, flags);
    own.msg_name = name.iov_base ? extras.data() : nullptr;
    own.msg_namelen = name.iov_len;
    own.msg_control = control.iov_base ? extras.data() + half : nullptr;
    own.msg_controllen = control.iov_len;
    if (direction == Direction::out) copy_extras(name.iov_len, control.iov_len);
    const ssize_t result = function(socket, &own, flags);
    if (direction == Direction::out || result < 0) return result;
    copy_extras(own.msg_namelen, own.msg_controllen);
    header->msg_namelen = own.msg_namelen;
    header->msg_controllen = own.msg_controllen;
    header->msg_flags = own.msg_flags;
    return result;
  };
  const bool waits_for_all = (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
  return staged(direction, waits_for_all ? no_file : socket,
                Parts(header->msg_iov, header->msg_iovlen), call);
}

template <Direction direction>
ssize_t as_message(int socket, iovec data, int flags, void* peer, socklen_t* peer_bytes) {
  msghdr header{};
  header.msg_iov = &data;
  header.msg_iovlen = 1;
  if (peer && peer_bytes) {
    header.msg_name = peer;
    header.msg_namelen = *peer_bytes;
  }
  const ssize_t result = message<direction>(socket, &header, flags);
  if (result >= 0 && header.msg_name) *peer_bytes = header.msg_namelen;
  return result;
}

/// send and recv.
template <Direction direction>
ssize_t connected(int socket, void* data, std::size_t bytes, int flags) {
  if (!in_fault_range(data)) return original<connected<direction>>(socket, data, bytes, flags);
  return as_message<direction>(socket, {data, bytes}, flags, nullptr, nullptr);
}

ssize_t our_sendto(int socket, void* data, std::size_t bytes, int flags, sockaddr* peer,
                   socklen_t peer_bytes) {
  if (!in_fault_range(data) && !in_fault_range(peer))
    return original<our_sendto>(socket, data, bytes, flags, peer, peer_bytes);
  return as_message<Direction::out>(socket, {data, bytes}, flags, peer, &peer_bytes);
}

ssize_t our_recvfrom(int socket, void* data, std::size_t bytes, int flags, sockaddr* peer,
                     socklen_t* peer_bytes) {
  if (!in_fault_range(data) && !in_fault_range(peer) && !in_fault_range(peer_bytes))
    return original<our_recvfrom>(socket, data, bytes, flags, peer, peer_bytes);
  return as_message<Direction::in>(socket, {data, bytes}, flags, peer, peer_bytes);
}

ssize_t our_getrandom(void* data, std::size_t bytes, unsigned flags) {
  if (!in_fault_range(data)) return original<our_getrandom>(data, bytes, flags);
  return staged(Direction::in, no_file, data, bytes, [&](iovec chunk, std::size_t) {
    return original<our_getrandom>(chunk.iov_base, chunk.iov_len, flags);
  });
}

/// The system calls of the functions above, by their numbers.
long our_syscall(long number, long a, void* b, long c, long d, void* e, void* f) {
  using enum Direction;
  const auto file = static_cast<int>(a), flags = static_cast<int>(d), count = static_cast<int>(c);
  const auto last = static_cast<int>(address_of(f));
  const auto* parts = static_cast<const iovec*>(b);
  if (in_fault_range(b)) switch (number) {
    case SYS_read: return plain<in>(file, b, c);
    case SYS_write: return plain<out>(file, b, c);
    case SYS_pread64: return plain<in, off_t>(file, b, c, d);
    case SYS_pwrite64: return plain<out, off_t>(file, b, c, d);
    case SYS_recvfrom:
      return our_recvfrom(file, b, c, flags, static_cast<sockaddr*>(e), static_cast<socklen_t*>(f));
    case SYS_sendto: return our_sendto(file, b, c, flags, static_cast<sockaddr*>(e), last);
    default: break;
    }
  switch (number) {
  case SYS_readv: return vectored<in>(file, parts, count);
  case SYS_writev: return vectored<out>(file, parts, count);
  case SYS_preadv: return vectored<in, off_t>(file, parts, count, d);
  case SYS_pwritev: return vectored<out, off_t>(file, parts, count, d);
  case SYS_preadv2: return vectored<in, off_t, int>(file, parts, count, d, last);
  case SYS_pwritev2: return vectored<out, off_t, int>(file, parts, count, d, last);
  case SYS_recvmsg: return message<in>(file, static_cast<msghdr*>(b), count);
  case SYS_sendmsg: return message<out>(file, static_cast<msghdr*>(b), count);
  default: return original<our_syscall>(number, a, b, c, d, e, f);
  }
}

enum class Locking : bool { unlocked, locked };

/// fread and fwrite, which hand large blocks straight to the system.
template <Direction direction, Locking locking>
std::size_t buffered(void* data, std::size_t size, std::size_t count, FILE* file) {
  const auto function = original<buffered<direction, locking>>;
  std::size_t bytes = 0;
  if (!in_fault_range(data) || __builtin_mul_overflow(size, count, &bytes) || bytes == 0)
    return function(data, size, count, file);
  const std::unique_ptr<FILE, void (*)(FILE*)> lock(locking == Locking::locked ? file : nullptr,
                                                    funlockfile);
  if (lock) flockfile(file);
  const ssize_t moved = staged(direction, no_file, data, bytes, [&](iovec chunk, std::size_t) {
    return static_cast<ssize_t>(function(chunk.iov_base, 1, chunk.iov_len, file));
  });
  return moved < 0 ? 0 : moved / size;
}

/// A stream may use a buffer of its own in place of the one that it is offered.
int our_setvbuf(FILE* file, char* buffer, int mode, std::size_t bytes) {
  return original<our_setvbuf>(file, in_fault_range(buffer) ? nullptr : buffer, mode, bytes);
}

void our_setbuffer(FILE* file, char* buffer, std::size_t bytes) {
  our_setvbuf(file, buffer, buffer ? _IOFBF : _IONBF, bytes);
}

void our_setbuf(FILE* file, char* buffer) { our_setbuffer(file, buffer, BUFSIZ); }

// What _FORTIFY_SOURCE calls. The original reports an overflow.

ssize_t checked_pread(int file, void* data, std::size_t bytes, off_t offset, std::size_t room) {
  if (bytes <= room) return plain<Direction::in, off_t>(file, data, bytes, offset);
  return original<checked_pread>(file, data, bytes, offset, room);
}

template <auto unchecked, typename... Rest>
ssize_t checked(int file, void* data, std::size_t bytes, std::size_t room, Rest... rest) {
  if (bytes <= room) return unchecked(file, data, bytes, rest...);
  return original<checked<unchecked, Rest...>>(file, data, bytes, room, rest...);
}

template <Locking locking>
std::size_t checked_fread(void* data, std::size_t room, std::size_t size, std::size_t count,
                          FILE* file) {
  if (saturating_product({size, count}) <= room)
    return buffered<Direction::in, locking>(data, size, count, file);
  return original<checked_fread<locking>>(data, room, size, count, file);
}

} // namespace

std::vector<os::Redirect> io_redirects() {
  // One staging buffer is set aside now, for when the process has run out of mappings.
  const StagingBuffer first;
  using enum Direction;
  using enum Locking;
  return {
      redirect<plain<in>>("read"),
      redirect<plain<in, off_t>>("pread"),
      redirect<plain<in, off_t>>("pread64"),
      redirect<plain<out>>("write"),
      redirect<plain<out, off_t>>("pwrite"),
      redirect<plain<out, off_t>>("pwrite64"),
      redirect<vectored<in>>("readv"),
      redirect<vectored<in, off_t>>("preadv"),
      redirect<vectored<in, off_t>>("preadv64"),
      redirect<vectored<in, off_t, int>>("preadv2"),
      redirect<vectored<in, off_t, int>>("preadv64v2"),
      redirect<vectored<out>>("writev"),
      redirect<vectored<out, off_t>>("pwritev"),
      redirect<vectored<out, off_t>>("pwritev64"),
      redirect<vectored<out, off_t, int>>("pwritev2"),
      redirect<vectored<out, off_t, int>>("pwritev64v2"),
      redirect<connected<in>>("recv"),
      redirect<connected<out>>("send"),
      redirect<our_recvfrom>("recvfrom"),
      redirect<our_sendto>("sendto"),
      redirect<message<in>>("recvmsg"),
      redirect<message<out>>("sendmsg"),
      redirect<our_getrandom>("getrandom"),
      redirect<our_syscall>("syscall"),
      redirect<buffered<in, locked>>("fread"),
      redirect<buffered<in, unlocked>>("fread_unlocked"),
      redirect<buffered<out, locked>>("fwrite"),
      redirect<buffered<out, unlocked>>("fwrite_unlocked"),
      redirect<our_setvbuf>("setvbuf"),
      redirect<our_setbuffer>("setbuffer"),
      redirect<our_setbuf>("setbuf"),
      redirect<checked<plain<in>>>("__read_chk"),
      redirect<checked_pread>("__pread_chk"),
      redirect<checked_pread>("__pread64_chk"),
      redirect<checked<connected<in>, int>>("__recv_chk"),
      redirect<checked<our_recvfrom, int, sockaddr*, socklen_t*>>("__recvfrom_chk"),
      redirect<checked_fread<locked>>("__fread_chk"),
      redirect<checked_fread<unlocked>>("__fread_unlocked_chk"),
  };
}

} // namespace cliffless::os
