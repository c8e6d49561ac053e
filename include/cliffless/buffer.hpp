// Buffers and accessors without their types: what the templates need of the runtime.
#pragma once

#include <cliffless/export.hpp>
#include <sycl/property_list.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace cliffless {

/// A buffer or a sub-buffer. Its destructor writes the data back.
class Buffer;
class CommandGroup;

/// The program's own memory behind a buffer.
struct HostData {
  void* address = nullptr;
  bool writable = false;
  bool initialized = true;
  std::shared_ptr<const void> owner;
};

CLIFFLESS_API std::shared_ptr<Buffer> create_buffer(std::size_t bytes, std::size_t alignment,
                                                    HostData host,
                                                    const sycl::property_list& properties);
CLIFFLESS_API std::shared_ptr<Buffer> create_sub_buffer(const std::shared_ptr<Buffer>& parent,
                                                        std::size_t offset, std::size_t bytes);
/// Where the constructor puts the contents of a new buffer.
CLIFFLESS_API void* initial_contents(Buffer& buffer);
/// `deliver` receives the final contents. If it is empty, they go nowhere.
CLIFFLESS_API void set_final_data(Buffer& buffer, std::function<void(const void*)> deliver);
CLIFFLESS_API void set_write_back(Buffer& buffer, bool enabled);
CLIFFLESS_API bool is_sub_buffer(const Buffer& buffer);
CLIFFLESS_API const sycl::property_list& properties_of(const Buffer& buffer);

/// While one lives, this thread is storing a host task. The buffers that it copies or moves into
/// the task do not put off the write-back, which comes when the program's own last copy is gone.
class CLIFFLESS_API HostTaskCapture {
public:
  HostTaskCapture() noexcept;
  HostTaskCapture(const HostTaskCapture&) = delete;
  HostTaskCapture& operator=(const HostTaskCapture&) = delete;
  ~HostTaskCapture();
};

/// The reference for a sycl::buffer that is copied or moved from one that had `reference`.
CLIFFLESS_API std::shared_ptr<Buffer>
reference_for_copy(std::shared_ptr<Buffer> reference) noexcept;

/// What an accessor asks of its buffer.
struct AccessRequest {
  enum class UsedBy : std::uint8_t { device, host_task, host };

  UsedBy used_by;
  bool writes;
  bool discards;      ///< By its mode. The no_init property has the same effect.
  bool whole;         ///< Its range is the buffer's.
  std::size_t offset; ///< Of its first element, in bytes.
};

/// What all copies of an accessor share. Only host code may follow a pointer to it.
struct Binding {
  /// The first element as a host task sees it. Null until such a task starts.
  void* host_address = nullptr;
};

/// An accessor as it lies in a closure. If the data turns out to be elsewhere when the command is
/// submitted, as with every placeholder, the runtime finds this pair and corrects the address.
struct BoundAddress {
  void* address = nullptr;
  Binding* binding = nullptr;
};

/// Makes a binding with one reference. `group` is null for a placeholder, and for an access by the
/// host, which blocks until the data is there.
CLIFFLESS_API BoundAddress bind(const std::shared_ptr<Buffer>& buffer, const AccessRequest& request,
                                const sycl::property_list& properties, CommandGroup* group);
/// For `cliffless explain`: where this thread is about to make a host accessor. Of several calls
/// before its bind(), the first counts.
CLIFFLESS_API void announce_host_accessor(const char* file, unsigned line) noexcept;
CLIFFLESS_API void retain(Binding& binding) noexcept;
CLIFFLESS_API void release(Binding& binding) noexcept;
CLIFFLESS_API bool is_placeholder(const Binding* binding) noexcept;
CLIFFLESS_API const sycl::property_list& properties_of(const Binding* binding) noexcept;

/// A local accessor as it lies in a closure.
struct LocalAddress {
  std::size_t offset = 0;     ///< From __cliffless_local_memory().
  std::uint64_t identity = 0; ///< Unique in the process, and unlike any ordinary value.
};

CLIFFLESS_API LocalAddress reserve_local_memory(CommandGroup& group, std::size_t bytes,
                                                std::size_t alignment);

/// The bytes that an accessor covers, from its first element on: planes of rows of equal length.
struct Box {
  std::size_t row_bytes = 0;
  std::size_t rows = 1, row_pitch = 0;
  std::size_t planes = 1, plane_pitch = 0;

  std::size_t bytes() const { return row_bytes * rows * planes; }
};

/// One side of a copy or a fill: an accessor if there is a binding, and otherwise a pointer.
struct Operand {
  Binding* binding = nullptr;
  const void* address = nullptr;
  Box box;
};

} // namespace cliffless
