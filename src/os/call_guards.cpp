// Each guarded function has a stub, which passes its entry in r11 to code that all of them share.
// That keeps to the System V ABI for x86-64, but for the upper halves of AVX arguments.
#include "os/call_guards.hpp"

#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"

#include <map>
#include <string>

namespace cliffless::os {

struct GuardEntry {
  void* function;
  const std::byte* path; ///< Where the stub jumps.
  const CallGuard* guard;
  const char* name;
  std::uint64_t context;
};

// What the assembly names.
#pragma GCC visibility push(hidden)
extern "C" {
extern const std::byte cliffless_guard_stubs[], cliffless_guard_filter[], cliffless_guard_call[];
[[gnu::used]] constinit GuardEntry cliffless_guard_entries[most_guarded_functions]{};

/// How many words of the stack to pass on, or -1 to jump to the function.
[[gnu::used]] std::ptrdiff_t cliffless_guard_before(GuardedCall& call, const GuardEntry& entry) {
  call = {call.arguments, 0, entry.name, entry.context, 0, 0};
  if (entry.guard->before(call) == CallGuard::Then::call) return -1;
  return static_cast<std::ptrdiff_t>(entry.guard->stack_words);
}

[[gnu::used]] bool cliffless_guard_after(GuardedCall& call, const GuardEntry& entry) {
  return entry.guard->after(call);
}
}
#pragma GCC visibility pop

namespace {

constexpr std::size_t stub_bytes = 16;

static_assert(most_guarded_functions == 16384 && sizeof(GuardEntry) == 40 &&
                  sizeof(GuardedCall) == 80 && offsetof(GuardedCall, result) == 48,
              "the assembly has these numbers");

asm(R"(
  .pushsection .text
  .set .Lcall, -272     # A GuardedCall.
  .set .Lresult, -224
  .set .Lentry, -192
  .set .Lrax, -184      # A variadic function's count of vector arguments.
  .set .Lwords, -176
  .set .Lrdx_result, -168
  .set .Lxmm, -160
  .set .Lxmm_result, -32

  .macro cliffless_load_arguments
    .set .Lat, .Lcall
    .irp register, rdi, rsi, rdx, rcx, r8, r9
      mov .Lat(%rbp), %\register
      .set .Lat, .Lat + 8
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
      movups .Lxmm + 16 * \number(%rbp), %xmm\number
    .endr
    mov .Lrax(%rbp), %rax
    mov .Lentry(%rbp), %r11
  .endm

  .p2align 4
cliffless_guard_stubs:
  .cfi_startproc
  .set .Lindex, 0
  .rept 16384
    endbr64
    lea cliffless_guard_entries + 40 * .Lindex(%rip), %r11
    jmp *8(%r11)
    .p2align 4
    .set .Lindex, .Lindex + 1
  .endr

cliffless_guard_filter:
  endbr64
  .irp register, rdi, rsi, rdx, rcx, r8, r9
    cmp cliffless_fault_hull(%rip), %\register
    jb 1f
    cmp cliffless_fault_hull + 8(%rip), %\register
    jb cliffless_guard_call
1:
  .endr
  jmp *(%r11)

cliffless_guard_call:
  endbr64
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  lea .Lcall(%rbp), %rsp
  .set .Lat, .Lcall
  .irp register, rdi, rsi, rdx, rcx, r8, r9
    mov %\register, .Lat(%rbp)
    .set .Lat, .Lat + 8
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\number, .Lxmm + 16 * \number(%rbp)
  .endr
  mov %rax, .Lrax(%rbp)
  mov %r11, .Lentry(%rbp)
  mov %rsp, %rdi
  mov %r11, %rsi
  call cliffless_guard_before
  mov %rax, .Lwords(%rbp)
  test %rax, %rax
  jns .Lattempt
  cliffless_load_arguments
  .cfi_remember_state
  leave
  .cfi_def_cfa %rsp, 8
  jmp *(%r11)
  .cfi_restore_state

.Lattempt:
  mov .Lwords(%rbp), %rcx
  jrcxz 2f
1:
  pushq 8(%rbp, %rcx, 8)
  dec %rcx
  jnz 1b
2:
  cliffless_load_arguments
  call *(%r11)
  lea .Lcall(%rbp), %rsp
  mov %rax, .Lresult(%rbp)
  mov %rdx, .Lrdx_result(%rbp)
  movups %xmm0, .Lxmm_result(%rbp)
  movups %xmm1, .Lxmm_result + 16(%rbp)
  mov %rsp, %rdi
  mov .Lentry(%rbp), %rsi
  call cliffless_guard_after
  test %al, %al
  jnz .Lattempt
  mov .Lresult(%rbp), %rax
  mov .Lrdx_result(%rbp), %rdx
  movups .Lxmm_result(%rbp), %xmm0
  movups .Lxmm_result + 16(%rbp), %xmm1
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .popsection
)");

struct Stubs {
  LeafMutex mutex;
  std::map<std::tuple<Address, Address, std::string>, std::size_t> indices;
};

} // namespace

void* guarded(void* function, std::string_view name, const CallGuard& guard,
              std::uint64_t context) {
  auto& [mutex, indices] = immortal<Stubs>();
  const std::lock_guard lock(mutex);
  const std::tuple key(address_of(function), address_of(&guard), std::string(name));
  auto found = indices.find(key);
  if (found == indices.end()) {
    if (indices.size() == most_guarded_functions) return nullptr;
    found = indices.emplace(key, indices.size()).first;
    cliffless_guard_entries[found->second] = {
        function, guard.is_for_fault_ranges ? cliffless_guard_filter : cliffless_guard_call, &guard,
        std::get<std::string>(found->first).c_str(), context};
  }
  return pointer_to(address_of(cliffless_guard_stubs) + found->second * stub_bytes);
}

bool is_guarded(const void* function) {
  return AddressRange::of(cliffless_guard_stubs, most_guarded_functions * stub_bytes)
      .contains(address_of(function));
}

} // namespace cliffless::os
