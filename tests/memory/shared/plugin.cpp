// Libraries for the tests to load, one for each macro.
#include <aio.h>
#include <csignal>
#include <dlfcn.h>
#include <tuple>
#include <unistd.h>

using Body = void (*)(void*);

extern "C" {

void blas_run(Body body, void* argument);
double blas_mix(long a, double b, long c, long d, long e, long f, long g, long h, double i, long j);

#if defined(WRITES)
ssize_t plugin_write(int file, const void* data, size_t bytes) { return write(file, data, bytes); }
#elif defined(USES_MPI)
int MPI_Init(int*, char***) { return 0; }
#elif defined(ENDS_REQUESTS)
int MPI_Waitall(int count, void* requests, void* statuses);
int plugin_wait(int count, void* requests) { return MPI_Waitall(count, requests, nullptr); }
#elif defined(USES_CUDA)
const char* driver_name() { return "libcuda.so.1"; }
#elif defined(USES_AIO)
int start_reading(aiocb* request) { return aio_read(request); }
#elif defined(HANDLES_FAULTS)
[[gnu::constructor]] void install_handler() { std::ignore = std::signal(SIGSEGV, _exit); }
#elif defined(BLAS)
// The fake device counts this one as a known user of its driver.
// Its prologue is a usual one, and the same with every compiler.
[[gnu::naked, gnu::aligned(16)]] void blas_run(Body, void*) {
  asm("push %rbx; mov %rdi, %rbx; mov %rsi, %rdi; call *%rbx; pop %rbx; ret");
}
[[gnu::naked, gnu::aligned(16)]] void blas_run_later(Body, void*) {
  asm("mov %rdi, %rax; mov %rsi, %rdi; jmp *%rax");
}
double blas_mix(long a, double b, long c, long d, long e, long f, long g, long h, double i,
                long j) {
  return b / i + static_cast<double>(a + 2 * c + 3 * d + 4 * e + 5 * f + 6 * g + 7 * h + 8 * j);
}
#elif defined(ODD_BLAS)
// Its loop begins among the bytes that a detour would take.
[[gnu::naked, gnu::aligned(16)]] void odd_count(long) {
  asm("xor %eax, %eax; 1: add $1, %rax; cmp %rdi, %rax; jb 1b; ret");
}
#elif defined(CALLS_BLAS) || defined(CALLS_BLAS_WITHOUT_PLT)
void client_run(Body body, void* argument) { blas_run(body, argument); }
#elif defined(KEEPS_BLAS_ADDRESS)
auto* client_function() { return blas_run; }
#elif defined(LOOKS_UP_BLAS)
void client_find(void** found) { *found = dlsym(RTLD_DEFAULT, "blas_run"); }
#elif defined(LOOKS_UP) || defined(LINKS_ODD_BLAS)
void* client_look_up(void* library, const char* name) { return dlsym(library, name); }
#elif defined(CALLS_USES_CUDA)
const char* driver_name();
const char* client_name() { return driver_name(); }
#elif defined(VERBS)
void ibv_reg_mr() {}
#elif defined(LENDS_MEMORY)
void ibv_reg_mr();
void blas_run_later(Body, void*);
void client_register() { ibv_reg_mr(); }
void client_run_later(Body body, void* argument) { blas_run_later(body, argument); }
#endif
}
