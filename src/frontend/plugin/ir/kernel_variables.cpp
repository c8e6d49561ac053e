#include "frontend/plugin/ir/kernel_variables.hpp"

#include "compiler/interface/group_statics.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>

namespace cliffless::plugin {
namespace {

using namespace llvm;

/// An initialiser may give a variable a type without a name, but its members keep theirs.
bool has_member(const Type* type, StringRef name) {
  return type->isStructTy() && any_of(type->subtypes(), [&](const Type* member) {
           const auto* record = dyn_cast<StructType>(member);
           return record && record->hasName() && record->getName().starts_with(name);
         });
}

bool holds_group_statics(const Type* type) {
  while (type->isArrayTy()) type = type->getArrayElementType();
  return has_member(type, "struct.cliffless::GroupStatic");
}

/// `owner` is the host's variable, or the function that declares it.
void define_group_static(GlobalVariable& variable, const GlobalValue& owner, unsigned number) {
  Type* type = variable.getValueType();
  const StringRef file =
      owner.hasLocalLinkage() ? owner.getParent()->getSourceFileName().c_str() : "";
  const std::uint64_t bytes = owner.getDataLayout().getTypeAllocSize(type);
  variable.setName(group_static_prefix + file + "." + owner.getName() + "." + Twine(number) + "." +
                   Twine(bytes));
  variable.setConstant(false);
  variable.setInitializer(Constant::getNullValue(type));
  variable.setLinkage(GlobalValue::LinkOnceAnyLinkage);
}

/// A program reaches the value only by calls. The rest would reset it in each work-item.
void erase_initialization(Value& address) {
  for (User* user : to_vector(address.users())) {
    const auto* store = dyn_cast<StoreInst>(user);
    if (isa<MemIntrinsic, LifetimeIntrinsic>(user) ||
        (store && store->getPointerOperand() == &address))
      cast<Instruction>(user)->eraseFromParent();
    else if (isa<GetElementPtrInst>(user))
      erase_initialization(*user);
  }
}

} // namespace

bool is_device_global(const GlobalVariable& variable) {
  return has_member(variable.getValueType(), "struct.cliffless::DeviceGlobalSlot");
}

void define_if_group_static(GlobalVariable& copy, const GlobalVariable& source) {
  if (holds_group_statics(copy.getValueType())) define_group_static(copy, source, 0);
}

void define_automatic_group_statics(Function& copy, const Function& source) {
  SmallVector<AllocaInst*> found;
  for (Instruction& instruction : copy.getEntryBlock())
    if (auto* local = dyn_cast<AllocaInst>(&instruction);
        local && holds_group_statics(local->getAllocatedType()))
      found.push_back(local);
  for (const auto [number, local] : enumerate(found)) {
    auto* variable = new GlobalVariable(*copy.getParent(), local->getAllocatedType(), false,
                                        GlobalValue::ExternalLinkage, nullptr);
    variable->setAlignment(local->getAlign());
    define_group_static(*variable, source, number);
    erase_initialization(*local);
    local->replaceAllUsesWith(variable);
    local->eraseFromParent();
  }
}

void adopt_device_globals(const Module& device, Module& host) {
  for (const GlobalVariable& variable : device.globals()) {
    if (!is_device_global(variable) || host.getNamedGlobal(variable.getName())) continue;
    auto* own = new GlobalVariable(host, variable.getValueType(), false,
                                   GlobalValue::ExternalLinkage, nullptr, variable.getName());
    own->setAlignment(variable.getAlign());
    // An address would be one in the other module, and of no use to a device.
    if (variable.isDeclaration() || variable.getInitializer()->needsRelocation()) continue;
    own->setInitializer(const_cast<Constant*>(variable.getInitializer()));
    own->setLinkage(variable.getLinkage());
    own->setVisibility(variable.getVisibility());
  }
}

} // namespace cliffless::plugin
