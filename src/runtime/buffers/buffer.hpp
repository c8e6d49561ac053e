#pragma once

#include "runtime/buffers/storage.hpp"

#include <optional>

namespace cliffless {

/// A sub-buffer's offset must be a multiple of this for a device to use it.
inline constexpr std::size_t sub_buffer_alignment = 128;

/// The program's references have a count of their own, which holds one of the plain references
/// that shared_from_this() gives. Host tasks hold the others.
class Buffer : public std::enable_shared_from_this<Buffer> {
public:
  Buffer(std::shared_ptr<Storage> storage, std::size_t bytes, sycl::property_list properties)
      : storage(std::move(storage)), bytes(bytes), properties(std::move(properties)) {}
  Buffer(const std::shared_ptr<Buffer>& parent, std::size_t offset, std::size_t bytes)
      : parent(parent), storage(parent->storage), offset(offset), bytes(bytes),
        properties(parent->properties) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { finish(); }

  /// Blocks if the program's memory is in use, or must receive the contents. A second call writes
  /// back only if there have been writes since.
  void finish() noexcept;
  /// Whether the program will get the final contents, from it or from its parent.
  bool will_write_back() const;

  BufferUse use(bool writes, bool discards) const {
    return {nullptr, offset, offset + bytes, writes, discards};
  }

  friend void set_final_data(Buffer& buffer, std::function<void(const void*)> deliver);
  friend void set_write_back(Buffer& buffer, bool enabled);

  const std::shared_ptr<Buffer> parent;
  const std::shared_ptr<Storage> storage;
  const std::size_t offset = 0, bytes;
  const sycl::property_list properties;
  std::shared_ptr<_cl_mem> opencl_memory; ///< If it was made from one.

private:
  bool ends_in_user_memory() const { return !parent && writes_back_ && !final_data_; }
  const Replica* final_replica() const;
  void write_back();
  void release_storage();

  /// Without a value, the contents go back to where they came from.
  std::optional<std::function<void(const void*)>> final_data_;
  bool writes_back_ = true;
  std::uint64_t writes_delivered_ = 0;
};

} // namespace cliffless
