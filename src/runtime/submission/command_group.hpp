#pragma once

#include "jit/constants.hpp"
#include "runtime/buffers/accessor.hpp"
#include "runtime/kernel_registry.hpp"
#include "runtime/submission/graph_notes.hpp"
#include "runtime/submission/queue.hpp"

namespace cliffless {

namespace opencl {
class NativeTask;
} // namespace opencl

/// The whole buffer of an accessor.
struct NativeMemory {
  void* address;
  std::size_t bytes;
  bool writes;
};

/// What a host task with an interop_handle, or a native command, may ask for.
struct InteropState {
  PooledStream* stream;
  bool has_buffers_on_host = false; ///< Otherwise they are on the device.
  std::map<const Binding*, NativeMemory> buffers{};
  std::shared_ptr<opencl::NativeTask> opencl{};
};

/// What a handler collects: one operation, with the events and the buffers that it needs.
class CommandGroup {
public:
  struct Requirement {
    AccessorPtr accessor;
    std::shared_ptr<Buffer> buffer;
    BufferUse use;
    void* address; ///< Of the accessor's first element, as the operation has it.
  };

  explicit CommandGroup(Queue& queue) : queue_(queue) {}

  Queue& queue() const { return queue_; }
  Device& device() const { return queue_.device; }
  std::size_t local_bytes() const { return local_bytes_; }

  const EventList& dependencies() const { return command_.dependencies; }
  Barrier barrier() const { return barrier_; }
  bool has_notes() const { return notes_ != nullptr; }
  GraphNotes& notes();

  void depend_on(const EventPtr& event) { command_.dependencies.push_back(event); }
  /// Requires an accessor that is being constructed, and gives it an address.
  void require_new(AccessorState& accessor);
  /// Adds the requirement unless the accessor has one. Null for null.
  Requirement* require(Binding* binding);
  /// The operation replaces all that this required accessor covers.
  void overwrite(Binding* binding);
  std::size_t reserve_local_memory(std::size_t bytes, std::size_t alignment);
  /// Holds a reference until the command is done.
  void keep_alive(std::shared_ptr<const void> owner) { kept_alive_ = std::move(owner); }

  /// Throws if the group has an operation already.
  template <typename Kind, typename... Arguments> Kind& set_operation(Arguments&&... arguments) {
    claim_operation();
    return command_.operation.emplace<Kind>(std::forward<Arguments>(arguments)...);
  }
  /// For a group that has claimed its operation before it knew that it would have work.
  void replace_marker(Operation operation) { command_.operation = std::move(operation); }
  /// Has `native` define the operation now, and keeps it for a graph.
  void set_native_operation(graph::NodeType kind, NativeOperation native);
  /// The operation is to bring this accessor's data to the program's memory.
  void set_update_host(Binding* binding);
  void set_barrier(Barrier barrier) {
    set_operation<Marker>();
    barrier_ = barrier;
    type = graph::NodeType::ext_oneapi_barrier;
  }
  /// The host task finds the buffers of the device's accessors here.
  void set_interop_state(std::shared_ptr<InteropState> interop) { interop_ = std::move(interop); }
  /// Runs on the host after the operation, and before the command counts as complete.
  void add_epilogue(std::function<void()> work) { epilogues_.push_back(std::move(work)); }

  void forgo_profiling() { command_.may_be_profiled = false; }

  EventPtr submit();

  /// The kernels that it may launch, if the program has chosen a bundle.
  std::optional<std::vector<const KernelRecord*>> bundle;
  ConstantValues constants; ///< The bundle's, or those that the handler has set.
  std::vector<NativeArgument> native_arguments;
  KernelOrigin kernel; ///< Must be set with a launch.
  graph::NodeType type = graph::NodeType::empty;
  const char* unrecordable = nullptr; ///< What it has that no graph may hold.

private:
  friend class graph::Action;

  void claim_operation();
  Requirement& add_requirement(AccessorState& accessor);
  bool place_buffers();
  void set_address(Requirement& requirement, void* address);
  void choose_executable();
  void discard_what_is_replaced(Launch& launch);
  void bind_native_buffers();
  void bind_host_task(HostTask& task);
  EventPtr enqueue();
  EventPtr submit_without_buffers();
  EventPtr submit_with_buffers();

  Queue& queue_;
  Command command_;
  std::vector<Requirement> requirements_;
  std::shared_ptr<const void> kept_alive_;
  std::shared_ptr<InteropState> interop_;
  std::vector<std::function<void()>> epilogues_;
  std::unique_ptr<GraphNotes> notes_;
  std::size_t local_bytes_ = 0;
  Barrier barrier_ = Barrier::none;
  bool has_operation_ = false;
  bool updates_host_ = false;
};

[[noreturn]] void refuse_unbound_placeholder(const KernelImage& kernel);

} // namespace cliffless
