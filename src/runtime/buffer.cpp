#include "runtime/buffer.hpp"

#include "runtime/deadlock.hpp"
#include "runtime/errors.hpp"
#include "runtime/scheduler.hpp"

#include <sycl/buffer.hpp>

#include <algorithm>
#include <cstdio>

namespace cliffless {

Buffer::~Buffer() {
  const tsan::Unwatched unwatched;
  for (const auto step : {&Buffer::write_back, &Buffer::release_storage}) {
    try {
      (this->*step)();
    } catch (const Deadlock& deadlock) {
      // The commands that are held back would use the memory after it has gone.
      std::fprintf(stderr, "cliffless: in a buffer's destructor: %s\n", deadlock.what());
      std::abort();
    } catch (...) {
      const std::lock_guard lock(coherence_mutex());
      report_current_exception(storage->errors.get());
    }
  }
}

void Buffer::set_final_data(std::function<void(const void*)> deliver) {
  const std::lock_guard lock(coherence_mutex());
  final_data_ = std::move(deliver);
  if (!parent) storage->set_ends_in_origin(ends_in_origin());
}

void Buffer::set_write_back(bool enabled) {
  const std::lock_guard lock(coherence_mutex());
  writes_back_ = enabled;
  if (!parent) storage->set_ends_in_origin(ends_in_origin());
}

void Buffer::write_back() {
  Use read = use(false, false);
  {
    const std::lock_guard lock(coherence_mutex());
    if (!writes_back_ || !storage->was_written()) return;
    // Nobody could see memory of which this is the last owner.
    if (ends_in_origin() && storage->host_data().owner.use_count() != 1)
      read.replica = storage->writable_origin();
  }
  const bool delivers = final_data_ && *final_data_;
  if (!delivers && !read.replica) return;

  using Guarded = sycl::property::buffer::use_mutex;
  std::unique_lock<std::mutex> guard;
  if (properties.has_property<Guarded>())
    guard = std::unique_lock(*properties.get_property<Guarded>().get_mutex_ptr());
  const HostAccess access(*storage, read);
  if (delivers) (*final_data_)(access.address());
}

void Buffer::release_storage() {
  if (parent) return;
  std::unique_lock lock(coherence_mutex());
  std::vector<EventPtr> users = storage->users();
  lock.unlock();

  // Waiting for streams keeps a loop over temporary buffers from piling them up.
  if (storage->host_data().address || std::ranges::all_of(users, &Event::is_under_way)) {
    for (const EventPtr& user : users) user->wait();
  } else {
    Command release{nullptr, HostTask{make_host_work([kept = storage] {})}, std::move(users),
                    storage->errors};
    scheduler().submit(release);
  }
}

std::shared_ptr<Buffer> create_buffer(std::size_t bytes, std::size_t alignment, HostData host,
                                      const sycl::property_list& properties) {
  // Memory without contents comes from an allocator that the program chose.
  const bool in_place =
      properties.has_property<sycl::property::buffer::use_host_ptr>() || !host.initialized;
  auto storage = std::make_shared<Storage>(bytes, alignment, std::move(host), in_place);
  return std::make_shared<Buffer>(std::move(storage), bytes, properties);
}

std::shared_ptr<Buffer> create_sub_buffer(const std::shared_ptr<Buffer>& parent, std::size_t offset,
                                          std::size_t bytes) {
  if (parent->parent)
    throw sycl::exception(sycl::errc::invalid, "a sub-buffer cannot have sub-buffers");
  return std::make_shared<Buffer>(parent, offset, bytes);
}

void* initial_contents(Buffer& buffer) {
  return translated([&] { return HostAccess(*buffer.storage, buffer.use(true, true)).address(); });
}

void set_final_data(Buffer& buffer, std::function<void(const void*)> deliver) {
  buffer.set_final_data(std::move(deliver));
}
void set_write_back(Buffer& buffer, bool enabled) { buffer.set_write_back(enabled); }
bool is_sub_buffer(const Buffer& buffer) { return buffer.parent != nullptr; }
const sycl::property_list& properties_of(const Buffer& buffer) { return buffer.properties; }

} // namespace cliffless
