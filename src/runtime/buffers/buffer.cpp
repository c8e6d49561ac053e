#include "runtime/buffers/buffer.hpp"

#include "os/threads.hpp"
#include "runtime/buffers/host_access.hpp"
#include "runtime/errors.hpp"
#include "runtime/scheduler/scheduler.hpp"

#include <sycl/buffer.hpp>

namespace cliffless {
namespace {

constinit thread_local unsigned host_tasks_being_stored = 0;

/// The program's first reference to a buffer. `parent` is its reference to a sub-buffer's parent.
std::shared_ptr<Buffer> user_reference(std::shared_ptr<Buffer> buffer,
                                       std::shared_ptr<Buffer> parent = nullptr) {
  Buffer* const address = buffer.get();
  // A deleter lives as long as any weak reference, so it must reset its captures itself.
  return {address, [buffer = std::move(buffer), parent = std::move(parent)](Buffer*) mutable {
            if (buffer.use_count() > 1) buffer->finish();
            buffer.reset();
            parent.reset();
          }};
}

/// Null if the program shares no memory with the buffer under a mutex.
std::mutex* mutex_of(const HostData& host, const sycl::property_list& properties) {
  using Guarded = sycl::property::buffer::use_mutex;
  return host.address && host.initialized && properties.has_property<Guarded>()
             ? properties.get_property<Guarded>().get_mutex_ptr()
             : nullptr;
}

} // namespace

void Buffer::finish() noexcept {
  const tsan::IgnoreAccesses ignored;
  for (const auto step : {&Buffer::write_back, &Buffer::release_storage}) {
    try {
      (this->*step)();
    } catch (...) {
      std::unique_lock lock(buffer_graph_mutex);
      const std::shared_ptr<ErrorSink> errors = storage->errors;
      lock.unlock();
      report_current_exception(errors.get());
      if (errors) errors->deliver_if_closed();
    }
  }
}

/// The program's memory, if the contents go there. Needs buffer_graph_mutex.
const Replica* Buffer::final_replica() const {
  // Nobody could see memory of which this is the last owner.
  const bool is_seen = ends_in_user_memory() && storage->host_data().owner.use_count() != 1;
  return is_seen ? storage->writable_user_memory() : nullptr;
}

bool Buffer::will_write_back() const {
  if (parent && parent->will_write_back()) return true;
  const std::lock_guard lock(buffer_graph_mutex);
  return writes_back_ && (final_replica() || (final_data_ && *final_data_));
}

void Buffer::write_back() {
  BufferUse read = use(false, false);
  EventList users_of_mutex;
  {
    const std::lock_guard lock(buffer_graph_mutex);
    if (!writes_back_) return;
    if (std::exchange(writes_delivered_, storage->writes()) == storage->writes()) return;
    read.replica = final_replica();
    if (storage->host_mutex) users_of_mutex = storage->users();
  }
  const bool delivers = final_data_ && *final_data_;
  if (!delivers && !read.replica) return;

  for (const EventPtr& user : users_of_mutex) user->wait();
  std::unique_lock<std::mutex> guard;
  if (storage->host_mutex && os::owner_of(*storage->host_mutex) != os::thread_id())
    guard = std::unique_lock(*storage->host_mutex);
  const HostAccess access(*storage, read);
  if (delivers) (*final_data_)(access.address());
}

void Buffer::release_storage() {
  if (parent) return;
  std::unique_lock lock(buffer_graph_mutex);
  EventList users = storage->users();
  const std::shared_ptr<ErrorSink> errors = storage->errors;
  lock.unlock();

  // Waiting for streams keeps a loop over temporary buffers from piling them up.
  if (storage->host_data().address || std::ranges::all_of(users, &Event::is_under_way)) {
    for (const EventPtr& user : users) user->wait();
    storage->release_user_memory();
  } else {
    scheduler().submit(host_command(make_host_work([kept = storage] {}), std::move(users)), errors);
  }
}

std::shared_ptr<Buffer> create_buffer(std::size_t bytes, std::size_t alignment, HostData host,
                                      const sycl::property_list& properties) {
  // Memory without contents comes from an allocator that the program chose.
  const bool in_place =
      properties.has_property<sycl::property::buffer::use_host_ptr>() || !host.initialized;
  std::mutex* const mutex = bytes > 0 ? mutex_of(host, properties) : nullptr;
  auto storage = std::make_shared<Storage>(bytes, alignment, std::move(host), in_place, mutex);
  return user_reference(std::make_shared<Buffer>(std::move(storage), bytes, properties));
}

std::shared_ptr<Buffer> create_sub_buffer(const std::shared_ptr<Buffer>& parent, std::size_t offset,
                                          std::size_t bytes) {
  if (parent->parent)
    throw sycl::exception(sycl::errc::invalid, "a sub-buffer cannot have sub-buffers");
  return user_reference(std::make_shared<Buffer>(parent->shared_from_this(), offset, bytes),
                        parent);
}

HostTaskCapture::HostTaskCapture() noexcept { ++host_tasks_being_stored; }
HostTaskCapture::~HostTaskCapture() { --host_tasks_being_stored; }

std::shared_ptr<Buffer> reference_for_copy(std::shared_ptr<Buffer> reference) noexcept {
  // A program that moves its last copy into a task has handed the buffer over.
  if (host_tasks_being_stored == 0 || reference.use_count() <= 1) return reference;
  return reference->shared_from_this();
}

void* initial_contents(Buffer& buffer) {
  return translated([&] { return HostAccess(*buffer.storage, buffer.use(true, true)).address(); });
}

void set_final_data(Buffer& buffer, std::function<void(const void*)> deliver) {
  const std::lock_guard lock(buffer_graph_mutex);
  buffer.final_data_ = std::move(deliver);
  if (!buffer.parent) buffer.storage->set_ends_in_user_memory(buffer.ends_in_user_memory());
}

void set_write_back(Buffer& buffer, bool enabled) {
  const std::lock_guard lock(buffer_graph_mutex);
  buffer.writes_back_ = enabled;
  if (!buffer.parent) buffer.storage->set_ends_in_user_memory(buffer.ends_in_user_memory());
}

bool is_sub_buffer(const Buffer& buffer) { return buffer.parent != nullptr; }
const sycl::property_list& properties_of(const Buffer& buffer) { return buffer.properties; }

} // namespace cliffless
