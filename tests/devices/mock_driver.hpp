// What the mocks of CUDA and HIP share: streams, events and memory. All but call() need its lock.
#pragma once

#include "devices/gpu/context.hpp"
#include "mock_gpu.hpp"

#include <deque>
#include <functional>
#include <list>
#include <mutex>

namespace cliffless::gpu {

struct OpaqueContext {};

struct OpaqueStream {
  void enqueue(std::function<void()> command) {
    commands.push_back(std::move(command));
    ++submitted;
  }

  void run_until(std::size_t position) {
    for (; completed < position; ++completed, commands.pop_front()) commands.front()();
  }

  void discard() {
    commands.clear();
    completed = submitted;
  }

  std::deque<std::function<void()>> commands;
  std::size_t submitted = 0, completed = 0;
};

struct OpaqueEvent {
  bool has_happened() const { return stream->completed >= position; }

  bool timed;
  StreamHandle stream = nullptr;
  std::size_t position = 0;
  float milliseconds = 0;
};

} // namespace cliffless::gpu

namespace cliffless::gpu::mock {

using Place = MemoryPlace;
using test::mock_gpu;

inline constexpr Status invalid_handle{400};

struct Block {
  std::size_t bytes;
  Place place;
  char* view = nullptr; ///< Of mapped memory, whose addresses the host may take for its own pages.
};

extern std::mutex driver_mutex;
extern std::list<OpaqueStream> streams;
extern std::list<OpaqueEvent> events;
extern std::map<const char*, Block, std::greater<>> blocks;

/// Counts the call, and fails it if the test has asked for that. `body` may return a Status.
template <typename Body> Status call(const char* function, Body body) {
  const std::lock_guard lock(driver_mutex);
  ++mock_gpu().calls[function];
  if (mock_gpu().failures.contains(function)) return mock_gpu().failures[function];
  if constexpr (std::is_same_v<decltype(body()), Status>) {
    return body();
  } else {
    body();
    return Status::success;
  }
}

inline Status success_if(bool condition, Status failure = Status::invalid_value) {
  return condition ? Status::success : failure;
}

template <typename T> T parameter(void** parameters, int index) {
  return *static_cast<T*>(parameters[index]);
}

const Block* block_of(const void* address);

template <typename T> T* as_the_gpu_sees(T* address) {
  const auto* byte = static_cast<const char*>(address);
  const Block* block = block_of(address);
  return block && block->view ? block->view + (byte - blocks.lower_bound(byte)->first) : address;
}

std::size_t available_bytes();
Status allocate(void** address, std::size_t bytes, Place place);
Status release(void* address, Place place);
/// The handle is that of a file.
Status create_physical(PhysicalHandle* handle, std::size_t bytes, Location location);

template <typename T>
Status enqueue_fill(void* to, T value, std::size_t count, StreamHandle stream) {
  stream->enqueue(
      [=, first = static_cast<T*>(as_the_gpu_sees(to))] { std::fill_n(first, count, value); });
  return success_if(block_of(to) && reinterpret_cast<std::uintptr_t>(to) % sizeof(T) == 0);
}

void enqueue_copy(void* to, const void* from, std::size_t bytes, StreamHandle stream);
void enqueue_launch(std::array<unsigned, 3> grid, std::array<unsigned, 3> block,
                    unsigned shared_bytes, void** parameters, StreamHandle stream);
void enqueue_wait(StreamHandle stream, EventHandle event);
void enqueue_record(EventHandle event, StreamHandle stream);
Status elapsed_time(float* milliseconds, EventHandle start, EventHandle end);

} // namespace cliffless::gpu::mock
