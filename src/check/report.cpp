#include "check/report.hpp"

#include "check/log.hpp"
#include "os/libraries.hpp"
#include "os/threads.hpp"
#include "streams/operation.hpp"
#include "support/kernel_parts.hpp"

#include <sstream>

namespace cliffless::check {
namespace {

using std::to_string;
using Action = Site::Action;

/// A stray pointer that is this close to an allocation may well have been meant for it.
constexpr std::uint64_t nearby = 4 * kibibyte;

struct Diagnosis {
  std::string kind;               ///< "out-of-bounds write"
  std::vector<std::string> lines; ///< What there is to say of the memory.
};

std::string hex(std::uint64_t address) {
  return (std::ostringstream() << "0x" << std::hex << address).str();
}

std::string bytes_text(std::uint64_t bytes) {
  return to_string(bytes) + (bytes == 1 ? " byte" : " bytes");
}

/// As the program writes an id or a range.
std::string listed(std::span<const std::uint64_t> numbers) {
  std::string text;
  for (const std::uint64_t number : numbers)
    text += (text.empty() ? "" : ", ") + to_string(static_cast<std::int64_t>(number));
  return numbers.size() == 1 ? text : "{" + text + "}";
}

std::string verb_of(Action action) {
  return action == Action::read ? "read" : action == Action::write ? "write" : "atomic update";
}

std::string describe(const UsmRecord& entry) {
  const char* kind = entry.kind == MemoryKind::device   ? "device"
                     : entry.kind == MemoryKind::shared ? "shared"
                                                        : "host";
  return "USM allocation " + to_string(entry.number) + " (malloc_" + kind + ", " +
         bytes_text(entry.region.bytes) + " at " + hex(entry.region.start) + ")";
}

/// "4 bytes at offset 400 of "
std::string placed(const Bounds& touched, std::uint64_t start) {
  return bytes_text(touched.bytes) + " at offset " +
         to_string(static_cast<std::int64_t>(touched.start - start)) + " of ";
}

std::string host_place(std::uint64_t address) {
  if (os::is_on_this_threads_stack(address)) return "on the host's stack";
  if (os::is_in_loaded_object(address)) return "among the host's global and static variables";
  return "on the host's heap, or nowhere at all";
}

Diagnosis diagnose_stray_pointer(const std::string& verb, const Bounds& touched,
                                 std::uint64_t pointer) {
  if (pointer == 0) return {verb + " through a null pointer", {placed(touched, 0) + "nothing"}};
  Diagnosis diagnosis{
      verb + " through a host pointer",
      {placed(touched, pointer) + hex(pointer) + ", which is in no USM allocation: it is " +
           host_place(pointer),
       "a lambda that uses a member captures `this`, and one with [&] captures addresses: copy "
       "the values to locals, and allocate arrays with malloc_shared or malloc_device"}};
  if (const std::optional<UsmRecord> closest = usm_history().find(pointer, nearby))
    diagnosis.lines.push_back("or the pointer has run off " + describe(*closest));
  return diagnosis;
}

Diagnosis diagnose_access(const Fault& fault, const std::string& verb,
                          const CheckedLaunch& launch) {
  const auto& [address, bytes, bounds, tag] = fault.access;
  const Bounds touched{address, bytes};
  const auto overrun = [&](const std::string& object) {
    std::string line = placed(touched, bounds.start) + object + " of " + bytes_text(bounds.bytes);
    if (const auto size = static_cast<std::int64_t>(element_size_of(tag))) {
      const auto offset = static_cast<std::int64_t>(address - bounds.start);
      line += ", which is element " + to_string((offset - (offset < 0 ? size - 1 : 0)) / size) +
              " of " + to_string(bounds.bytes / size);
    }
    return Diagnosis{"out-of-bounds " + verb, {line}};
  };

  switch (origin_of(tag)) {
  case Origin::private_memory: return overrun("a private variable");
  case Origin::closure: return overrun("the kernel's captures");
  case Origin::constant: return overrun("a constant");
  case Origin::reduction: return overrun("the reductions' variables");
  case Origin::local_memory: return overrun("a local memory array");
  case Origin::stray_accessor:
    return {verb + " through an accessor that is not this command group's",
            {"it is a host accessor, or was made for another command group"}};
  case Origin::accessor: {
    Diagnosis diagnosis = overrun("an accessor");
    for (const Bounds& buffer : launch.buffers)
      if (buffer.hold(bounds.start, bounds.bytes) && diagnosis.lines.size() == 1)
        diagnosis.lines.push_back("the accessor starts at offset " +
                                  to_string(bounds.start - buffer.start) + " of a buffer of " +
                                  bytes_text(buffer.bytes));
    return diagnosis;
  }
  case Origin::captured:
  case Origin::loaded: break;
  }

  const std::optional<UsmRecord> entry = usm_history().find(bounds.start);
  if (bounds.bytes > 0 && (!entry || entry->region.start != bounds.start))
    return overrun("a buffer or a native allocation");
  if (!entry) return diagnose_stray_pointer(verb, touched, bounds.start);
  const std::string line = placed(touched, entry->region.start) + describe(*entry);
  if (bounds.bytes > 0) return {"out-of-bounds " + verb, {line}};
  return {"use after free: " + verb, {line + ", which was freed before the kernel was submitted"}};
}

Diagnosis diagnose(const Finding& finding, const CheckedLaunch& launch) {
  const Action action = finding.site.action;
  if (action == Action::barrier || action == Action::sub_group_function) {
    const auto [arrived, expected] = finding.fault.arrivals;
    const bool is_barrier = action == Action::barrier;
    return {std::string(is_barrier ? "a barrier" : "a sub-group barrier or function") +
                " that only some work-items reach",
            {to_string(arrived) + " of the " + to_string(expected) + " work-items of the " +
             (is_barrier ? "work-group" : "sub-group") + " reached it"}};
  }
  if (!finding.site.is_of_subscript) return diagnose_access(finding.fault, verb_of(action), launch);
  const auto& [index, range, rank] = finding.fault.subscript;
  return {
      "out-of-bounds " + verb_of(action),
      {"element " + listed({index, rank}) + " of an accessor of range " + listed({range, rank})}};
}

std::string describe_item(std::uint64_t linear, const CheckedLaunch& launch) {
  if (linear == no_item) return "a reduction, as it combines or delivers its result";
  const Geometry& geometry = launch.geometry;
  std::vector<std::uint64_t> global(launch.dimensions), local = global, group = global;
  for (int axis = 0; axis < launch.dimensions; ++axis) {
    const int dimension = launch.dimensions - 1 - axis;
    const std::uint64_t group_size = std::max<std::uint64_t>(geometry.local[axis], 1);
    global[dimension] = linear % geometry.global[axis];
    local[dimension] = global[dimension] % group_size;
    group[dimension] = global[dimension] / group_size;
    linear /= geometry.global[axis];
  }
  if (launch.is_hierarchical) return "work-group " + listed(group);
  if (geometry.local[0] == 0) return "work-item " + listed(global);
  return "work-item " + listed(global) + " (local id " + listed(local) + " in work-group " +
         listed(group) + ")";
}

} // namespace

void report(const Finding& finding, const CheckedLaunch& launch) {
  const Diagnosis diagnosis = diagnose(finding, launch);
  const std::vector<std::string>& places = finding.site.places;
  std::string text =
      (places.empty() ? launch.kernel.image.name : places.front()) + ": " + diagnosis.kind;
  const auto add = [&](const std::string& line) { text += "\n    " + line; };
  for (std::size_t i = 1; i < places.size(); ++i) add("called from " + places[i]);
  add("in kernel " + readable_name(launch.kernel.image) + " on " + launch.device.properties().name);
  const std::string identity = text;

  add("by " + describe_item(finding.fault.item, launch) +
      (finding.count > 1 ? ", the first of " + to_string(finding.count) + " in this launch" : ""));
  for (const std::string& line : diagnosis.lines) add(line);
  report_fault(identity, text);
}

bool report_if_invalid(const Operand& operand, const char* operation) {
  const Bounds wanted{address_of(operand.address), extent_of(operand).size()};
  if (!is_on() || operand.binding || wanted.bytes == 0) return false;
  const std::optional<UsmRecord> entry = usm_history().find(wanted.start);
  if (!entry || entry->is_released) return false;
  const Bounds allowed{entry->region.start, entry->is_freed() ? 0 : entry->region.bytes};
  if (allowed.hold(wanted.start, wanted.bytes)) return false;
  const std::string kind =
      std::string(entry->is_freed() ? "use after free: " : "out-of-bounds ") + operation;
  report_fault(kind + to_string(entry->number),
               kind + "\n    " + placed(wanted, entry->region.start) + describe(*entry));
  return true;
}

} // namespace cliffless::check
