// The specification's section "Language restrictions for device functions", checked on the IR.
#include "frontend/plugin/ir/restrictions.hpp"

#include "compiler/builtins/math_functions.hpp"
#include "compiler/interface/group_statics.hpp"
#include "compiler/interface/source_marks.hpp"
#include "frontend/plugin/ir/diagnostics.hpp"
#include "frontend/plugin/ir/failures.hpp"
#include "frontend/plugin/ir/kernel_variables.hpp"
#include "frontend/plugin/ir/long_double.hpp"
#include "frontend/plugin/ir/recursion.hpp"
#include "frontend/plugin/ir/simplify.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include <optional>
#include <set>

namespace cliffless::plugin {
namespace {

using namespace llvm;

/// What the kernel would do, to follow "a kernel cannot ".
using Reason = std::optional<std::string>;

struct Violation {
  std::string reason;
  const Instruction* instruction;
};

std::string quoted_name(const Value& value) { return "'" + demangle(value.getName()) + "'"; }

bool starts_with_any(StringRef name, std::initializer_list<StringRef> prefixes) {
  return any_of(prefixes, [&](StringRef prefix) { return name.starts_with(prefix); });
}

Reason check_external(const Function& callee) {
  const StringRef name = callee.getName();
  if (name == "__cliffless_kernel") return "launch another kernel";
  if (name.starts_with("__cliffless_") || is_libm_function(name)) return std::nullopt;
  if (callee.isTargetIntrinsic()) return "use the host CPU's intrinsic " + quoted_name(callee);
  if (callee.isIntrinsic()) return std::nullopt;

  if (starts_with_any(name, {"_Znw", "_Zna", "_Zdl", "_Zda"}) ||
      is_contained({"malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free"},
                   name))
    return "allocate or free memory (" + quoted_name(callee) + ")";
  if (is_contained({"fprintf", "__fprintf_chk", "fputs", "putc", "putchar"}, name))
    return "print with " + quoted_name(callee) + ", only with 'printf' and 'puts'";
  if (name == "__dynamic_cast") return "use dynamic_cast";
  if (name.starts_with("__cxa_guard_")) return "initialise a static variable";
  return "call " + quoted_name(callee) +
         ", which is not defined in this translation unit nor SYCL_EXTERNAL";
}

bool is_group_function(const Function& callee) {
  return is_contained({"__cliffless_group_barrier", "__cliffless_sub_group_barrier",
                       "__cliffless_sub_group_shuffle", "__cliffless_sub_group_ballot",
                       "__cliffless_enter_work_items"},
                      callee.getName());
}

Reason check_call(const CallBase& call) {
  if (call.isInlineAsm()) return "use inline assembly";
  const Function* callee = call.getCalledFunction();
  if (!callee) return "make a virtual call, or call through a function pointer";
  if (is_group_function(*callee) && is_in_recursion(call.getDebugLoc()))
    return "call a group function from a recursive function";
  if (callee->isDeclaration()) return check_external(*callee);
  if (callee->isVarArg()) return "call the variadic function " + quoted_name(*callee);
  return std::nullopt;
}

bool is_in_initializer(const Constant& constant) {
  return any_of(constant.users(), [](const User* user) {
    const auto* whole = dyn_cast<Constant>(user);
    return whole && (isa<GlobalVariable>(whole) || is_in_initializer(*whole));
  });
}

class ViolationFinder {
public:
  explicit ViolationFinder(const Module& kernel) {
    for (const Function& function : kernel)
      if (is_entry_point(function)) visit(function);
  }

  const std::vector<Violation>& violations() const { return violations_; }

  /// The source lines that lead to an instruction, innermost first.
  std::vector<const DILocation*> call_chain(const Instruction& instruction) const {
    std::vector<const DILocation*> chain;
    for (const Instruction* at = &instruction; at; at = first_call_.lookup(at->getFunction()))
      append_range(chain, inlined_frames(line_of(*at)));
    return chain;
  }

private:
  /// Its own line, or the next one for an instruction that Clang gave none.
  static const DILocation* line_of(const Instruction& instruction) {
    for (const Instruction* at = &instruction; at; at = at->getNextNode())
      if (at->getDebugLoc()) return at->getDebugLoc();
    return nullptr;
  }

  void visit(const Function& function) {
    active_.insert(&function);
    for (const Instruction& instruction : instructions(function)) {
      if (Reason reason = check(instruction)) violations_.push_back({*reason, &instruction});

      const auto* call = dyn_cast<CallBase>(&instruction);
      const Function* callee = call ? call->getCalledFunction() : nullptr;
      if (!callee || callee->isDeclaration() || callee->isVarArg()) continue;
      if (active_.contains(callee))
        violations_.push_back(
            {"call " + quoted_name(*callee) + " recursively through a function pointer", call});
      else if (first_call_.try_emplace(callee, call).second)
        visit(*callee);
    }
    active_.erase(&function);
  }

  Reason check(const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (has_long_double(instruction)) return "use long double, except to compute a constant";
    if (Reason reason = call ? check_call(*call) : std::nullopt) return reason;
    if (const auto* local = dyn_cast<AllocaInst>(&instruction); local && !local->isStaticAlloca())
      return "use a variable-length array";
    if (isa<IndirectBrInst>(instruction)) return "use a computed goto";

    for (const Use& operand : instruction.operands()) {
      const auto* constant = dyn_cast<Constant>(operand);
      if (!constant || (call && call->isCallee(&operand))) continue;
      if (Reason reason = check(*constant)) return reason;
    }
    return std::nullopt;
  }

  Reason check(const Constant& constant) {
    if (isa<ConstantData>(constant) || !seen_.insert(&constant).second) return std::nullopt;
    if (isa<Function>(constant)) return "keep the address of the function " + quoted_name(constant);
    if (const auto* variable = dyn_cast<GlobalVariable>(&constant)) {
      const std::string name = quoted_name(*variable);
      if (variable->isThreadLocal()) return "use the thread-local variable " + name;
      if (is_group_static(*variable) || is_device_global(*variable)) {
        if (!is_in_initializer(*variable)) return std::nullopt;
        return "use a constant that holds the address of a work_group_static or a device_global";
      }
      if (variable->getName().starts_with("_ZGV")) return "initialise a static variable";
      if (!variable->isConstant())
        return "use the global variable " + name + ", which is mutable or initialised at run time";
      if (variable->isDeclaration())
        return "use the constant " + name + ", which is not defined in this translation unit";
    }
    for (const Value* operand : constant.operand_values())
      if (const auto* part = dyn_cast<Constant>(operand))
        if (Reason reason = check(*part)) return reason;
    return std::nullopt;
  }

  std::vector<Violation> violations_;
  DenseMap<const Function*, const Instruction*> first_call_;
  SmallPtrSet<const Function*, 16> active_;
  SmallPtrSet<const Constant*, 16> seen_;
};

/// One line for each frame, up to the user's kernel: our wrappers around it explain nothing.
std::string describe(ArrayRef<const DILocation*> chain, const DISubprogram* kernel) {
  std::string text;
  std::set<std::pair<const DIScope*, unsigned>> seen;
  for (const DILocation* frame : chain) {
    const DISubprogram* function = frame->getScope()->getSubprogram();
    if (has_mark(*function, recursion_mark) || !seen.emplace(function, frame->getLine()).second)
      continue;
    const bool is_kernel = function == kernel || function->getName().starts_with("cliffless.");
    text += text.empty() ? "\n    in " : "\n    called from ";
    text += is_kernel ? "the kernel" : "'" + function->getName().str() + "'";
    text += " at " + short_path(*function).str() + ":" + std::to_string(frame->getLine());
    if (is_kernel) break;
  }
  return text;
}

void report(const ViolationFinder& finder, const KernelModule& kernel) {
  // One mistake, such as a `throw`, is often several instructions.
  std::set<std::pair<const DIFile*, unsigned>> reported;
  for (const auto& [reason, instruction] : finder.violations()) {
    const std::vector<const DILocation*> chain = finder.call_chain(*instruction);
    const DILocation* place = place_to_report(chain);
    if (place && !reported.emplace(place->getFile(), place->getLine()).second) continue;
    diagnose(*kernel.user_function, DebugLoc(place),
             "a kernel cannot " + reason + describe(chain, kernel.user_source));
  }
}

} // namespace

bool check_restrictions(KernelModule& kernel) {
  Module& module = *kernel.module;
  const auto is_legal = [&] { return ViolationFinder(module).violations().empty(); };
  if (!has_failures(module) && is_legal()) return true;

  remove_recursion(kernel);
  for (const CheckHooks hooks : {CheckHooks::kept, CheckHooks::inlined}) {
    flatten(module, hooks);
    erase_dead_globals(module);
    fold_long_double(module);
    if (is_legal()) break;
  }
  lower_failures(module);
  erase_dead_globals(module);
  const ViolationFinder finder(module);
  report(finder, kernel);
  return finder.violations().empty();
}

} // namespace cliffless::plugin
