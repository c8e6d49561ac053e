#include "memory/shared/driver_users.hpp"

#include "os/detours.hpp"
#include "support/names.hpp"

#include <cctype>
#include <cstring>
#include <utility>

namespace cliffless::shared {
namespace {

bool loads_itself(const os::LoadedObject& object, std::string_view file) {
  return std::ranges::any_of(object.own_constants(), [&](std::string_view part) {
    return memmem(part.data(), part.size(), file.data(), file.size()) != nullptr;
  });
}

bool is_runtime(const os::LoadedObject& object) {
  return object.contains(reinterpret_cast<const void*>(loads_itself));
}

/// Those of the object's strings that could be the names of a library's functions.
std::vector<std::string_view> identifiers_in(const os::LoadedObject& object) {
  constexpr std::size_t shortest_name = 6;
  std::vector<std::string_view> found;
  for (const std::string_view part : object.own_constants())
    for (std::size_t begin = 0, at = 0; at < part.size(); ++at) {
      if (std::isalnum(static_cast<unsigned char>(part[at])) || part[at] == '_') continue;
      if (part[at] == 0 && at - begin >= shortest_name)
        found.push_back(part.substr(begin, at - begin));
      begin = at + 1;
    }
  return found;
}

} // namespace

bool DriverUsers::is_driver(const os::LoadedObject& object) const {
  return starts_with_any(object.name(), driver_.files);
}

void DriverUsers::add(const os::LoadedObject& object) {
  if (driver_.library.empty()) return;
  const std::string name = object.name();
  const AddressRange extent = object.extent();
  if (name.starts_with(driver_.library) || starts_with_any(name, driver_.known_users))
    roles_[extent.end] = {extent.begin, Role::known};
  // The runtime names the driver too.
  else if (!is_driver(object) && !is_runtime(object) && loads_itself(object, driver_.library))
    roles_[extent.end] = {extent.begin, Role::unknown};
}

DriverUsers::Role DriverUsers::role_at(const void* address) const {
  const auto found = roles_.upper_bound(address_of(address));
  if (found == roles_.end()) return Role::none;
  const auto [begin, role] = found->second;
  return address_of(address) >= begin ? role : Role::none;
}

const os::CallGuard* DriverUsers::guard_for(std::string_view name, const void* function) const {
  const Role role = role_at(function);
  if (role == Role::none) return nullptr;
  if (role == Role::unknown || contains_any(name, driver_.lookup_functions) ||
      contains_any(name, driver_.untracked_functions))
    return &fallback_;
  return contains_any(name, driver_.idle_functions) ? nullptr : &native_call_;
}

const os::CallGuard* DriverUsers::guard_for(const os::Import& import, const void* target,
                                            std::span<const os::LoadedObject> objects) const {
  // The target of an unbound import is the first definition, which may be in another's local scope.
  const bool is_bound = target == *import.slot;
  for (const os::LoadedObject& object : objects) {
    if (role_of(object) == Role::none) continue;
    const void* function = object.definition_of(import.name, import.version);
    if (function && function == target) return guard_for(import.name, function);
    if (function && !is_bound && role_at(target) == Role::none && !import.name.starts_with('_'))
      return &fallback_;
  }
  return nullptr;
}

void DriverUsers::note_copied_imports(const os::LoadedObject& object) {
  std::vector<os::Import> imports = object.imports();
  std::erase_if(imports, [&](const os::Import& import) {
    return import.kind == os::Slot::call || role_at(*import.slot) != Role::known;
  });
  std::set<void**> slots;
  for (const os::Import& import : imports) slots.insert(import.slot);
  slots = object.copied_slots(slots);
  for (const os::Import& import : imports)
    if (import.kind == os::Slot::variable || slots.contains(import.slot))
      escapes_.emplace(*import.slot, import.name);
}

/// For a linked library, in which `seeker` may have looked up a name that is none of its strings.
/// Many libraries call dlsym for ends of their own, so only one that links to `user` itself is a
/// reason to fall back for a function that can have no detour.
void DriverUsers::note_any_function(const os::LoadedObject& user, const os::LoadedObject& seeker) {
  const bool is_client = seeker.needs(user.soname());
  for (const std::string_view name : user.function_names())
    if (void* function = user.definition_of(name, {});
        !name.starts_with('_') && (is_client || os::can_have_detour(user, function)))
      escapes_.emplace(function, name);
}

std::optional<std::string> DriverUsers::note_lookups(const os::LoadedObject& object,
                                                     std::span<const os::LoadedObject> objects) {
  const auto reason = [&](std::string_view what) {
    return object.name() + " may have " + std::string(what) + " before the first shared allocation";
  };
  bool has_dlsym = false, may_have_called_it = false;
  for (const os::Import& import : object.imports()) {
    const bool is_dlsym = import.name == "dlsym" || import.name == "dlvsym";
    has_dlsym |= is_dlsym;
    may_have_called_it |= is_dlsym && object.is_bound(import);
    if (import.name.starts_with(driver_.function_start) &&
        contains_any(import.name, driver_.lookup_functions))
      return reason("called " + std::string(import.name));
  }
  std::optional<std::vector<std::string_view>> identifiers;
  for (const os::LoadedObject& user : objects) {
    // To look in the driver takes its file's name, which makes the object an unknown user.
    if (!has_dlsym || &user == &object || role_of(user) == Role::none || is_driver(user)) continue;
    // One that was loaded by dlopen may be used with names from anywhere, such as a script.
    const bool is_linked = std::ranges::any_of(
        objects, [name = user.soname()](const auto& other) { return other.needs(name); });
    if (is_linked && may_have_called_it && role_of(user) == Role::known)
      note_any_function(user, object);
    if (is_linked && !identifiers) identifiers = identifiers_in(object);
    const std::vector<std::string_view> all =
        is_linked ? std::vector<std::string_view>() : user.function_names();
    for (const std::string_view name : is_linked ? *identifiers : all) {
      // Those are for the code that the vendor's compiler writes.
      if (name.starts_with('_')) continue;
      void* function = user.definition_of(name, {});
      if (function && role_of(user) == Role::unknown) return reason("used " + user.name());
      if (function) escapes_.emplace(function, name);
    }
  }
  return std::nullopt;
}

std::optional<std::string> DriverUsers::note_escapes(const os::LoadedObject& object,
                                                     std::span<const os::LoadedObject> objects,
                                                     bool could_look_up) {
  if (object.is_program() && role_of(object) == Role::unknown)
    return "the program loads " + driver_.library + " itself, as it does with a static runtime";
  note_copied_imports(object);
  return could_look_up ? note_lookups(object, objects) : std::nullopt;
}

std::optional<std::string> DriverUsers::guard_escapes(std::span<const os::LoadedObject> objects) {
  const std::map<void*, std::string_view> escapes = std::exchange(escapes_, {});
  for (const os::LoadedObject& user : objects) {
    std::vector<os::Detour> detours;
    for (const auto& [function, name] : escapes)
      if (const os::CallGuard* guard = guard_for(name, function); guard && user.contains(function))
        detours.push_back({name, function, guard});
    if (detours.empty()) continue;
    // The runtime's own calls to the driver must stay as they are.
    if (const std::optional<std::string_view> failed =
            is_driver(user) ? detours.front().name : os::install_detours(user, detours))
      return "the program may hold the address of " + std::string(*failed) +
             ", whose calls cannot be guarded";
  }
  return std::nullopt;
}

} // namespace cliffless::shared
