#include "frontend/plugin/ir/kernel_attributes.hpp"

#include "frontend/plugin/ir/diagnostics.hpp"
#include "support/other_target.hpp"

#include <map>

namespace cliffless::plugin {
namespace {

using namespace llvm;

using Numbers = std::vector<std::int64_t>;

bool all_within(const Numbers& numbers, std::int64_t least, std::int64_t most) {
  return all_of(numbers, [&](std::int64_t number) { return least <= number && number <= most; });
}

/// Returns what the attribute should have been given, or null if all is well.
const char* apply(StringRef name, const Numbers& numbers, KernelAttributes& attributes) {
  if (name == "reqd_work_group_size" || name == "work_group_size_hint") {
    if (numbers.empty() || numbers.size() > 3 || !all_within(numbers, 1, INT64_MAX))
      return "one to three positive integers";
    if (name == "work_group_size_hint") return nullptr;
    attributes.work_group_size = {1, 1, 1};
    // A size that does not fit is too large for any device, and the launch will say so.
    for (auto [axis, size] : enumerate(reverse(numbers)))
      attributes.work_group_size[axis] = std::min<std::int64_t>(size, UINT32_MAX);
  } else if (name == "reqd_sub_group_size") {
    if (numbers.size() != 1 || !all_within(numbers, 1, UINT32_MAX)) return "one positive integer";
    attributes.sub_group_size = numbers[0];
  } else if (name == "device_has") {
    if (!all_within(numbers, 0, other_target_aspect - 1)) return "values of sycl::aspect";
    std::uint64_t& listed = attributes.aspects.emplace(0);
    for (const std::int64_t aspect : numbers) listed |= std::uint64_t{1} << aspect;
  }
  return nullptr;
}

} // namespace

AttributeMap read_kernel_attributes(ArrayRef<Annotation> annotations) {
  AttributeMap attributes;
  std::map<std::pair<const Function*, StringRef>, Numbers> seen;
  for (const auto& [function, name, numbers] : annotations) {
    const auto reject = [&](const Twine& problem) {
      diagnose(*function, function->getSubprogram(), "[[sycl::" + name + "]] " + problem);
    };
    if (seen.try_emplace({function, name}, numbers).first->second != numbers)
      reject("is given twice, with different arguments");
    else if (const char* expected = apply(name, numbers, attributes[function]))
      reject(Twine("takes ") + expected);
  }
  return attributes;
}

} // namespace cliffless::plugin
