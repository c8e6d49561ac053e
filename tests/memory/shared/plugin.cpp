// Libraries for the tests to load, one for each macro.
#include <aio.h>
#include <csignal>
#include <tuple>
#include <unistd.h>

extern "C" {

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
#endif
}
