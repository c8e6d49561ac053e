// Rewrites addresses as sums whose shape across lanes is plain, in 32 bits where that helps.
//
//   p[size_t(unsigned(x) - 1) + y * 512]     =>     (p + sext(int(x + y * 512))) - 1
//
// An offset into a small allocation fits in 32 bits, so it may be computed modulo 2^32. That makes
// the kernel's own 32-bit wrap-around harmless, so neighbouring lanes are provably adjacent; it
// gives gathers 32-bit indices; and it saves a GPU half of its index arithmetic. Where the
// allocation is large or unknown, extensions are only moved inward past operations that cannot
// overflow.
#include "compiler/analysis/accesses.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Indices stay below 2^30, so that a constant or an inactive lane cannot push one past 2^31.
constexpr unsigned index_bits = 30;
constexpr std::int64_t largest_constant = 1 << 28;

unsigned size_bits_of(const Kernel& kernel, const Value& root) {
  if (const PointerFact* fact = kernel.pointer_fact(root)) return fact->size_bits;
  return isa<Argument, AllocaInst, GlobalVariable>(root) ? index_bits : 64;
}

/// Terms that change least often come first, so that their sum can leave loops.
void sort_terms(LinearForm& form, const LaneShapes& shapes) {
  const auto key = [&](const Term& term) {
    const auto* instruction = dyn_cast<Instruction>(term.value);
    return std::pair(instruction ? shapes.loops.getLoopDepth(instruction->getParent()) : 0,
                     !shapes[term.value].is_uniform());
  };
  std::ranges::sort(form.terms, {}, key);
}

bool is_irregular(const Term& term, const LaneShapes& shapes) {
  const Shape shape = shapes[term.value];
  return !shape.is_uniform() &&
         (!shape.is_regular() || term.extension != Extension::none || isa<CastInst>(term.value));
}

/// Null if the allocation is too large.
Value* emit_narrow(IRBuilderBase& builder, const LinearForm& address, unsigned size_bits,
                   const LaneShapes& shapes) {
  unsigned shift = 3;
  for (const Term& term : address.terms)
    shift = std::min<unsigned>(shift, countr_zero(term.factor));
  if (size_bits > index_bits + shift) return nullptr;

  LinearForm index(32);
  for (const Term& term : address.terms)
    index.add(term.value, term.extension, term.factor >> shift);
  const std::int64_t elements = SignExtend64<32>(index.constant + (address.constant >> shift));
  const std::int64_t outside = std::abs(elements) < largest_constant ? elements : 0;
  index.constant = elements - outside;
  sort_terms(index, shapes);

  Value* extended = builder.CreateSExt(index.emit(builder), builder.getInt64Ty());
  if (auto* extension = dyn_cast<SExtInst>(extended)) mark_regular(*extension);
  Value* element = builder.CreateGEP(builder.getIntNTy(8 << shift), address.root, extended);
  const std::int64_t bytes =
      outside * (1 << shift) + (address.constant & maskTrailingOnes<std::uint64_t>(shift));
  return bytes ? builder.CreatePtrAdd(element, builder.getInt64(bytes)) : element;
}

/// Returns how many addresses are now 32-bit.
unsigned rewrite_addresses(Kernel& kernel, Function& body) {
  const LaneShapes shapes(body, kernel.lanes);
  const bool may_narrow = !kernel.disabled.contains(Pass::narrow);
  unsigned narrowed = 0;
  for (Instruction& instruction : instructions(body)) {
    Use* use = address_of(instruction);
    if (!use || is_interleaved(instruction)) continue;
    LinearForm address = LinearForm::of(*use, body.getDataLayout());
    const bool in_loop = shapes.loops.getLoopFor(instruction.getParent());
    // LLVM's strength reduction does best on the address of a scalar loop as it is.
    if (address.terms.empty() || (in_loop && (kernel.lanes == 1 || shapes[*use].is_uniform())))
      continue;

    const bool helps =
        any_of(address.terms, [&](const Term& term) { return is_irregular(term, shapes); }) ||
        (!kernel.target.is_simd() && !in_loop);
    IRBuilder<> builder(&instruction);
    Value* narrow = may_narrow && helps
                        ? emit_narrow(builder, address, size_bits_of(kernel, *address.root), shapes)
                        : nullptr;
    narrowed += narrow != nullptr;
    sort_terms(address, shapes);
    use->set(narrow ? narrow : address.emit(builder));
  }
  erase_dead_code(body);
  return narrowed;
}

} // namespace

void narrow_indices(Kernel& kernel) {
  if (kernel.lanes == 1 && (kernel.target.is_simd() || kernel.disabled.contains(Pass::narrow)))
    return;
  // The first run sees the whole kernel. The second sees what border splitting made of it.
  if (kernel.interior)
    rewrite_addresses(kernel, *kernel.interior);
  else if (const unsigned narrowed = rewrite_addresses(kernel, *kernel.item))
    kernel.remark(Pass::narrow, true, nullptr,
                  Twine(narrowed) + " indices are computed in 32 bits");
}

} // namespace cliffless
