// The other users of a device's driver, and the calls through which memory can reach them.
//
// A library that is merely loaded does nothing. One that is known to offer only C functions starts
// work on the device only during a call, so each call to it is made a *native call*, which the
// runtime treats as a kernel that may use any USM. Any other may act later, through a virtual
// function or a thread of its own, so the first call to it is a reason to fall back.
#pragma once

#include "devices/overlay_memory.hpp"
#include "os/call_guards.hpp"
#include "os/loaded_objects.hpp"

#include <map>
#include <optional>

namespace cliffless::shared {

/// Not thread-safe.
class DriverUsers {
public:
  enum class Role : std::uint8_t {
    none,
    known,   ///< The driver, or one of DriverIdentity::known_users.
    unknown, ///< It names the driver's file, and so can load that itself.
  };

  DriverUsers(DriverIdentity driver, const os::CallGuard& native_call,
              const os::CallGuard& fallback)
      : driver_(std::move(driver)), native_call_(native_call), fallback_(fallback) {}

  const DriverIdentity& driver() const { return driver_; }
  /// Whether it is the driver or a part of it.
  bool is_driver(const os::LoadedObject& object) const;
  /// Finds out the role of an object that has not been added since the last clear().
  void add(const os::LoadedObject& object);
  void clear() { roles_.clear(); }
  Role role_at(const void* address) const;
  Role role_of(const os::LoadedObject& object) const {
    return role_at(pointer_to(object.identity()));
  }

  /// The guard for a call from outside to this function, or null if it needs none.
  const os::CallGuard* guard_for(std::string_view name, const void* function) const;
  /// The same for an import, which is guarded if it may lead to an unknown user.
  const os::CallGuard* guard_for(const os::Import& import, const void* target,
                                 std::span<const os::LoadedObject> objects) const;

  /// Notes the functions whose addresses an object may hold outside its imports, and so can call
  /// unguarded. `could_look_up` if it has run before dlsym was redirected. Returns a reason to fall
  /// back, if no detour will do.
  std::optional<std::string> note_escapes(const os::LoadedObject& object,
                                          std::span<const os::LoadedObject> objects,
                                          bool could_look_up);
  bool has_escapes() const { return !escapes_.empty(); }
  /// Gives those functions detours, or says why it cannot.
  std::optional<std::string> guard_escapes(std::span<const os::LoadedObject> objects);

private:
  void note_copied_imports(const os::LoadedObject& object);
  void note_any_function(const os::LoadedObject& user, const os::LoadedObject& seeker);
  std::optional<std::string> note_lookups(const os::LoadedObject& object,
                                          std::span<const os::LoadedObject> objects);

  const DriverIdentity driver_;
  const os::CallGuard &native_call_, &fallback_;
  std::map<Address, std::pair<Address, Role>> roles_; ///< With their beginnings, by their ends.
  std::map<void*, std::string_view> escapes_;         ///< With their names.
};

} // namespace cliffless::shared
