#include "runtime/fusion/plan.hpp"

#include "jit/compilation.hpp"
#include "memory/allocations.hpp"
#include "memory/footprints.hpp"
#include "memory/shared/shared_memory.hpp"
#include "record/remarks.hpp"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

namespace cliffless::fusion {
namespace {

void remark_on_failure(const FusedKernel& kernel, const char* reason) {
  static auto* const remarks = new Remarks("fusion.txt");
  remarks->add("the kernels from " + kernel.parts.front().name + " to " + kernel.parts.back().name +
               " stay apart, as their fusion failed: " + reason);
}

bool use_evicted_memory(std::span<Operation> operations) {
  if (!shared::is_any_evicted(all_addresses)) return false;
  for (Operation& operation : operations)
    for (const MemoryUse& use : footprint_of(operation, Precision::allocations))
      if (shared::is_any_evicted(use.bytes)) return true;
  return false;
}

} // namespace

Stage::Stage(std::size_t first, const Group& group, FusedKernel& kernel,
             std::span<const Part> parts)
    : first(first), count(group.size()), may_signal(parts[first].may_signal),
      saving_ns(group.saving_ns()), kernel_(&kernel), range_(group.range()) {
  const auto make_room = [&](std::size_t offset, std::size_t bytes) {
    closure_.resize(std::max(closure_.size(), offset + bytes));
    return closure_.data() + offset;
  };
  for (const auto [part, fused] : llvm::zip_equal(parts.subspan(first, count), kernel.parts)) {
    transfers_.push_back(part.transfer);
    make_room(fused.closure, fused.closure_size);
    if (!fused.needs_extents()) continue;
    FusedPart::Extents extents{};
    std::ranges::copy(part.geometry.local,
                      std::ranges::copy(part.geometry.global, extents.begin()).out);
    std::memcpy(make_room(fused.extents, sizeof extents), &extents, sizeof extents);
  }
}

void Stage::fill_closure(std::span<Operation> operations) {
  for (std::size_t index = 0; index < count; ++index) {
    Operation& operation = operations[first + index];
    const FusedPart& part = kernel_->parts[index];
    const auto put = [&](const void* closure) {
      std::memcpy(&closure_[part.closure], closure, part.closure_size);
    };
    if (const std::optional<TransferKernel>& transfer = transfers_[index]) {
      const BoxClosure closure = transfer->closure_for(operation);
      put(&closure);
    } else {
      put(std::get<Launch>(operation).closure.span().data());
    }
  }
}

void Stage::build(std::span<Operation> operations, Device& device) noexcept try {
  fill_closure(operations);
  KernelImage& image = kernel_->build();
  executable_for(device, image, closure_, range_, allocations());
  kernel_->image = &image;
} catch (const std::exception& error) {
  remark_on_failure(*kernel_, error.what());
}

/// A variant for new facts compiles in the background, and the parts run meanwhile. They also
/// do while some of their shared memory is evicted: together they might need more than the device
/// has, which would pin some on the host for good.
bool Stage::make_launch(std::span<Operation> operations, Device& device) try {
  KernelImage* image = kernel_ ? kernel_->image.load() : nullptr;
  if (!image || use_evicted_memory(operations.subspan(first, count))) return false;
  fill_closure(operations);
  const FutureExecutable code =
      start_executable_for(device, *image, closure_, range_, allocations());
  if (code.compilation && code.has_started_compilation)
    code.compilation->when_done([kernel = kernel_, &attempt = *code.compilation] {
      if (attempt.has_failed()) kernel->image = nullptr;
    });
  if (!code.executable) return false;
  code.executable->check_launch(range_);
  Launch& launch =
      operations[first].emplace<Launch>(*image, closure_.data(), closure_.size(), range_);
  launch.executable = code.executable;
  launch.identity = code.identity;
  return true;
} catch (const std::exception& error) {
  kernel_->image = nullptr;
  remark_on_failure(*kernel_, error.what());
  return false;
}

std::size_t Planner::Hash::operator()(const Key& key) const {
  return std::accumulate(key.begin(), key.end(), std::uint64_t{0}, mix);
}

Plan& Planner::plan_for(std::span<Operation> operations) {
  key_.assign({allocations().generation()});
  if (!std::ranges::all_of(operations, [&](Operation& operation) {
        return append_layout_key(operation, device_, key_);
      }))
    return unrepeatable_ = make_plan(operations);
  if (!latest_ || latest_->first != key_) {
    auto known = plans_.find(key_);
    if (known == plans_.end()) {
      latest_ = nullptr;
      if (plans_.size() == most_plans) plans_.clear();
      return (latest_ = &*plans_.emplace(key_, make_plan(operations)).first)->second;
    }
    latest_ = &*known;
  }
  ++latest_->second.uses;
  return latest_->second;
}

/// Each group takes as many parts as it can.
Plan Planner::make_plan(std::span<Operation> operations) const {
  const std::uint64_t start_ns = now_ns();
  const std::vector<Part> parts = Part::all_of(operations);
  Plan plan;
  for (std::size_t first = 0; first < parts.size(); first += plan.stages.back().count) {
    Group group(parts[first], device_);
    while (first + group.size() < parts.size() && !group.add(parts[first + group.size()])) {
    }
    if (FusedKernel* kernel = group.size() > 1 ? group.kernel() : nullptr)
      plan.saving_ns += plan.stages.emplace_back(first, group, *kernel, parts).saving_ns;
    else
      plan.stages.emplace_back(first, parts[first]);
  }
  plan.planning_ns = double(now_ns() - start_ns);
  return plan;
}

} // namespace cliffless::fusion
