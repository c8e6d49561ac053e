#include "mock_driver.hpp"

#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace cliffless::gpu::mock {
namespace {

float gpu_milliseconds = 0; ///< Each kernel takes one, as does each whole MiB of a copy.

} // namespace

std::mutex driver_mutex;
std::list<OpaqueStream> streams;
std::list<OpaqueEvent> events;
std::map<const char*, Block, std::greater<>> blocks;

const Block* block_of(const void* address) {
  const auto* byte = static_cast<const char*>(address);
  const auto found = blocks.lower_bound(byte);
  return found != blocks.end() && byte < found->first + found->second.bytes ? &found->second
                                                                            : nullptr;
}

std::size_t available_bytes() {
  std::size_t left = mock_gpu().memory_bytes;
  for (const auto& [address, block] : blocks)
    if (block.place == Place::device) left -= std::min(left, block.bytes);
  return left;
}

Status allocate(void** address, std::size_t bytes, Place place) {
  if (bytes > mock_gpu().memory_bytes || posix_memalign(address, 256, bytes) != 0)
    return Status::out_of_memory;
  blocks[static_cast<const char*>(*address)] = {bytes, place};
  return Status::success;
}

Status release(void* address, Place place) {
  const auto block = blocks.extract(static_cast<const char*>(address));
  if (!block || block.mapped().place != place) return Status::invalid_value;
  std::free(address);
  return Status::success;
}

Status create_physical(PhysicalHandle* handle, std::size_t bytes, Location location) {
  if (location.type == Location::Type::device && bytes > available_bytes())
    return Status::out_of_memory;
  const int file = memfd_create("backing", 0);
  *handle = file;
  return success_if(ftruncate(file, bytes) == 0);
}

void enqueue_copy(void* to, const void* from, std::size_t bytes, StreamHandle stream) {
  const std::string staged(static_cast<const char*>(from), block_of(from) ? 0 : bytes);
  stream->enqueue([=, to = as_the_gpu_sees(to), from = as_the_gpu_sees(from)] {
    std::memcpy(to, staged.empty() ? from : staged.data(), bytes);
    gpu_milliseconds += float(bytes >> 20);
  });
}

void enqueue_launch(std::array<unsigned, 3> grid, std::array<unsigned, 3> block,
                    unsigned shared_bytes, void** parameters, StreamHandle stream) {
  const std::size_t index = mock_gpu().launches.size();
  mock_gpu().launches.push_back(
      {grid, block, shared_bytes, parameter<LaunchArguments>(parameters, 1)});
  stream->enqueue([index, word = parameter<std::uint64_t>(parameters, 0)] {
    test::RecordedLaunch& launch = mock_gpu().launches[index];
    launch.closure_word =
        mock_gpu().closure_by_address ? *reinterpret_cast<std::uint64_t*>(word) : word;
    launch.has_run = true;
    ++gpu_milliseconds;
  });
}

void enqueue_wait(StreamHandle stream, EventHandle event) {
  stream->enqueue([recorded = *event] { recorded.stream->run_until(recorded.position); });
}

void enqueue_record(EventHandle event, StreamHandle stream) {
  stream->enqueue([=] { event->milliseconds = gpu_milliseconds; });
  *event = {event->timed, stream, stream->submitted};
}

Status elapsed_time(float* milliseconds, EventHandle start, EventHandle end) {
  if (!start->timed || !end->timed) return invalid_handle;
  *milliseconds = end->milliseconds - start->milliseconds;
  return success_if(start->has_happened() && end->has_happened(), Status::not_ready);
}

} // namespace cliffless::gpu::mock

namespace cliffless::test {

MockGpu& mock_gpu() {
  static MockGpu gpu;
  return gpu;
}

void advance_mock_gpu() {
  for (gpu::OpaqueStream& stream : gpu::mock::streams)
    stream.run_until(std::min(stream.completed + 1, stream.submitted));
}

} // namespace cliffless::test
