#include "runtime/peers.hpp"

#include "memory/columns/columns.hpp"
#include "os/lifecycle.hpp"
#include "streams/pooled_stream.hpp"

#include <sycl/exception.hpp>

#include <set>

namespace cliffless {
namespace {

struct Peers {
  os::Mutex<os::Rank::scheduler> mutex;
  std::set<std::pair<const Device*, const Device*>> enabled;
};

} // namespace

bool has_peer_access(const Device& device, const Device& owner) {
  Peers& peers = os::immortal<Peers>();
  const std::lock_guard lock(peers.mutex);
  return peers.enabled.contains({&device, &owner});
}

void set_peer_access(Device& device, Device& owner, bool is_enabled) {
  const auto refuse = [&](sycl::errc code, const char* words) {
    throw sycl::exception(code, device.properties().name + words + " access to the memory of " +
                                    owner.properties().name);
  };
  if (is_enabled && device.peer_access(owner) == PeerAccess::none)
    refuse(sycl::errc::feature_not_supported, " cannot be given");
  // Columns belong to one device, and a kernel that is running must not lose its memory.
  if (is_enabled)
    columns::disable("the program enabled peer access");
  else if (has_peer_access(device, owner))
    PooledStream::drain_all();

  Peers& peers = os::immortal<Peers>();
  const std::lock_guard lock(peers.mutex);
  if (peers.enabled.contains({&device, &owner}) == is_enabled)
    refuse(sycl::errc::invalid, is_enabled ? " already has" : " has no");
  device.set_peer_access(owner, is_enabled);
  if (is_enabled)
    peers.enabled.emplace(&device, &owner);
  else
    peers.enabled.erase({&device, &owner});
}

} // namespace cliffless
