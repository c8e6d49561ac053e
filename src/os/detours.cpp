// The first five bytes of the function become a jump to a trampoline, which jumps on to the guard.
// The guard calls the rest of the trampoline: the displaced instructions, and a jump back.
//
//   function:  jmp trampoline        trampoline:      jmp guard
//              ...                   trampoline + 16: push %r15; push %r14; push %r13
//                                                     jmp function + 6
//
// Only the instructions of usual prologues are understood. The jump is written by one store, but a
// thread that is between the displaced instructions at that very moment would not survive it.
#include "os/detours.hpp"

#include "os/lifecycle.hpp"
#include "os/mappings.hpp"

#include <atomic>
#include <cstring>

#include <sys/auxv.h>
#include <sys/mman.h>

namespace cliffless::os {
namespace {

using Byte = unsigned char;
using Code = std::vector<Byte>;

constexpr Byte near_jump = 0xe9, return_instruction = 0xc3;
constexpr std::size_t jump_bytes = 5, trampoline_bytes = 64, displaced_offset = 16;
/// Less than a near jump spans, by more than a block of trampolines.
constexpr std::size_t reach = 2000 * mebibyte;

template <typename T> T read_at(const Byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

void append(Code& code, std::initializer_list<Byte> start, Address operand) {
  code.insert(code.end(), start);
  const auto bytes = std::bit_cast<std::array<Byte, sizeof operand>>(operand);
  code.insert(code.end(), bytes.begin(), bytes.end());
}

void append_jump(Code& code, Address to) { append(code, {0xff, 0x25, 0, 0, 0, 0}, to); }

/// Where a distance in the four bytes before `end` leads.
Address target_before(const Byte* end) { return address_of(end) + read_at<std::int32_t>(end - 4); }

/// The length of an instruction that does the same at any address. Zero if it is not known to.
std::size_t movable_length(const Byte* code) {
  if (read_at<std::uint32_t>(code) == 0xfa1e0ff3) return 4; // endbr64
  const std::size_t prefix = (code[0] & 0xf0) == 0x40 ? 1 : 0;
  const bool is_wide = prefix != 0 && (code[0] & 8) != 0;
  const Byte opcode = code[prefix];
  if ((opcode & 0xf0) == 0x50) return prefix + 1;                 // push, pop
  if ((opcode & 0xf8) == 0xb8) return prefix + (is_wide ? 9 : 5); // mov of a constant

  const Byte form = code[prefix + 1] >> 6, base = code[prefix + 1] & 7;
  const bool has_index = form != 3 && base == 4;
  if (form == 0 && (base == 5 || (has_index && (code[prefix + 2] & 7) == 5))) return 0;
  const std::size_t length = prefix + 2 + (has_index ? 1 : 0) + (form == 1 ? 1 : form == 2 ? 4 : 0);
  switch (opcode) {
  case 0x31: // xor
  case 0x63: // movslq
  case 0x85: // test
  case 0x89: // mov
  case 0x8b: // mov
  case 0x8d: // lea
    return length;
  case 0x83: return length + 1; // arithmetic with a constant
  case 0x81: return length + 4;
  default: return 0;
  }
}

/// Appends the equivalent of one instruction, and returns its length. Zero if it is not understood.
std::size_t displace(const Byte* from, Code& to) {
  if (from[0] == near_jump) {
    append_jump(to, target_before(from + jump_bytes));
    return jump_bytes;
  }
  if (from[0] == 0x48 && from[1] == 0x8d && from[2] == 0x05) { // lea distance(%rip), %rax
    append(to, {0x48, 0xb8}, target_before(from + 7));
    return 7;
  }
  const std::size_t length = movable_length(from);
  to.insert(to.end(), from, from + length);
  return length;
}

/// A push, or a subtraction from the stack pointer. No loop passes one of a prologue.
bool grows_stack(const Byte* code) {
  const std::size_t prefix = (code[0] & 0xf0) == 0x40 ? 1 : 0;
  return (code[prefix] & 0xf8) == 0x50 ||
         (code[0] == 0x48 && (code[1] | 2) == 0x83 && code[2] == 0xec);
}

/// Whether any bytes near its start, read as a jump, lead into the middle of `head`.
bool may_jump_into(AddressRange head, Address limit) {
  const AddressRange inside{head.begin + 1, head.end};
  const auto* end = reinterpret_cast<const Byte*>(std::min(head.end + 4 * kibibyte, limit) - 6);
  for (const auto* at = reinterpret_cast<const Byte*>(head.end); at < end; ++at) {
    const bool is_short = at[0] == 0xeb || (at[0] & 0xf0) == 0x70;
    const bool is_near = at[0] == near_jump || (at[-1] == 0x0f && (at[0] & 0xf0) == 0x80);
    if ((is_short && inside.contains(address_of(at + 2) + read_at<std::int8_t>(at + 1))) ||
        (is_near && inside.contains(target_before(at + jump_bytes))))
      return true;
  }
  return false;
}

/// What does the work of the function without passing its entry. Empty if there is no such code.
Code displaced_head(const LoadedObject& object, const void* entry) {
  if (address_of(entry) % sizeof(std::uint64_t) != 0) return {};
  const auto* function = static_cast<const Byte*>(entry);
  const Address limit = object.code_at(address_of(entry)).end;
  Code code;
  std::size_t bytes = 0;
  bool may_loop = false;
  while (bytes < jump_bytes) {
    // Nothing can lead into the middle of the first.
    may_loop = bytes > 0 && !grows_stack(function + bytes);
    const std::size_t length = displace(function + bytes, code);
    if (length == 0) return {};
    bytes += length;
  }
  if (may_loop && may_jump_into(AddressRange::of(function, bytes), limit)) return {};
  append_jump(code, address_of(function) + bytes);
  return code;
}

/// Pages within a near jump of all the code, and clear of the first thread's stack.
AddressRange map_near(AddressRange code, std::size_t bytes) {
  const Address stack = getauxval(AT_RANDOM);
  for (Address at = round_up(code.end - std::min(code.end - mebibyte, reach), mebibyte);
       at < code.begin + reach; at += mebibyte) {
    if (stack - at < 256 * mebibyte) continue;
    void* start = mmap(pointer_to(at), bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (start == pointer_to(at)) return AddressRange::of(start, bytes);
    // An old system takes the address for a hint.
    if (start != MAP_FAILED) munmap(start, bytes);
  }
  return {};
}

bool write_jump(void* function, Address to) {
  const AddressRange page = AddressRange::block_at(address_of(function), page_bytes());
  if (mprotect(page.data(), page.size(), PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
  const std::atomic_ref head(*static_cast<std::uint64_t*>(function));
  const auto distance = static_cast<std::uint32_t>(to - address_of(function) - jump_bytes);
  head = (head >> 40 << 40) | (std::uint64_t{distance} << 8) | near_jump;
  mprotect(page.data(), page.size(), PROT_READ | PROT_EXEC);
  return true;
}

struct Blocks : std::vector<AddressRange> {};

bool needs_detour(const void* function) {
  const auto* code = static_cast<const Byte*>(function);
  if (code[0] != near_jump) return code[0] != return_instruction;
  return std::ranges::none_of(immortal<Blocks>(), [&](AddressRange block) {
    return block.contains(target_before(code + jump_bytes));
  });
}

} // namespace

bool can_have_detour(const LoadedObject& object, void* function) {
  return !needs_detour(function) || !displaced_head(object, function).empty();
}

std::optional<std::string_view> install_detours(const LoadedObject& object,
                                                std::span<const Detour> detours) {
  std::vector<std::pair<Detour, Code>> planned;
  for (const Detour& detour : detours) {
    if (!needs_detour(detour.function)) continue;
    Code head = displaced_head(object, detour.function);
    if (head.empty()) return detour.name;
    planned.emplace_back(detour, std::move(head));
  }
  if (planned.empty()) return std::nullopt;

  const std::string_view first = planned.front().first.name;
  const AddressRange block =
      map_near(object.extent(), round_up(planned.size() * trampoline_bytes, page_bytes()));
  if (block.empty()) return first;
  immortal<Blocks>().push_back(block);
  for (std::byte* trampoline = block.data(); auto& [detour, head] : planned) {
    void* guard = guarded(trampoline + displaced_offset, detour.name, *detour.guard);
    if (!guard) return detour.name;
    Code code;
    append_jump(code, address_of(guard));
    std::memcpy(trampoline, code.data(), code.size());
    std::memcpy(trampoline + displaced_offset, head.data(), head.size());
    trampoline += trampoline_bytes;
  }
  if (mprotect(block.data(), block.size(), PROT_READ | PROT_EXEC) != 0) return first;
  for (Address trampoline = block.begin; const auto& [detour, head] : planned) {
    if (!write_jump(detour.function, trampoline)) return detour.name;
    trampoline += trampoline_bytes;
  }
  return std::nullopt;
}

} // namespace cliffless::os
