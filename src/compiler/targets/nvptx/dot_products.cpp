// Computes four products of bytes and their sum by one instruction.
//
//   sum += int8_t(y) * (x & 15) + int8_t(y >> 8) * (x >> 8 & 15) + ...   =>   dp4a(y, x &
//   0x0f0f0f0f, sum)
//
// A sum of 32-bit integers wraps around, so its terms may be taken in any order. A factor that is
// proved to fit a byte is the extension of its low byte, and dp4a extends the bytes of each operand
// in one way. So any four such products whose factors agree in that can go together, once their low
// bytes are packed into two words.
//
// Four are chosen only if one of those words exists already. That saves four extractions and three
// multiplications, and packing the other takes three permutations at most.
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless::nvptx {
namespace {

template <typename T> using Four = std::array<T, 4>;

/// Eight bits that equal `source >> offset & mask`. The mask selects no bit beyond the source.
struct Byte {
  Value* source; ///< An integer, or a loaded vector of whole words.
  unsigned offset = 0, mask = 0xff;

  unsigned word() const { return offset / 32; }
  unsigned place() const { return offset / 8 % 4; }
  unsigned shift() const { return offset % 8; }
  bool straddles() const { return mask << shift() > 0xff; }
};

unsigned bits_of(const Value* value) { return value->getType()->getPrimitiveSizeInBits(); }

/// The bits of a byte at `offset` that lie below `end`.
unsigned bits_below(unsigned end, unsigned offset) {
  return offset < end ? maskTrailingOnes<unsigned>(std::min(end - offset, 8U)) : 0;
}

/// The same bits in terms of the source's operand.
std::optional<Byte> step_back(const Byte& byte) {
  const auto [source, offset, mask] = byte;
  const unsigned width = bits_of(source);
  if (!source->getType()->isIntegerTy() || mask == 0) return std::nullopt;
  const auto unless_signs = [&](Value* from, unsigned at) -> std::optional<Byte> {
    if ((mask & ~bits_below(bits_of(from), at)) != 0) return std::nullopt;
    return Byte{from, at, mask};
  };
  Value* from = nullptr;
  std::uint64_t constant = 0;
  if (match(source, m_Trunc(m_Value(from)))) return Byte{from, offset, mask};
  if (match(source, m_ZExt(m_Value(from))))
    return Byte{from, offset, mask & bits_below(bits_of(from), offset)};
  if (match(source, m_SExt(m_Value(from)))) return unless_signs(from, offset);
  if (width > 64) return std::nullopt;
  if (match(source, m_And(m_Value(from), m_ConstantInt(constant))))
    return Byte{from, offset, mask & static_cast<unsigned>(constant >> offset)};
  if (match(source, m_ExtractElt(m_Value(from), m_ConstantInt(constant))) && isa<LoadInst>(from) &&
      width % 8 == 0 && bits_of(from) % 32 == 0 && constant < bits_of(from) / width)
    return Byte{from, static_cast<unsigned>(offset + constant * width), mask};

  if (!match(source, m_Shift(m_Value(from), m_ConstantInt(constant))) || constant >= width)
    return std::nullopt;
  const auto distance = static_cast<unsigned>(constant);
  switch (cast<Instruction>(source)->getOpcode()) {
  case Instruction::LShr:
    return Byte{from, offset + distance, mask & bits_below(width, offset + distance)};
  case Instruction::AShr: return unless_signs(from, offset + distance);
  default:
    return distance <= offset ? std::optional(Byte{from, offset - distance, mask}) : std::nullopt;
  }
}

Byte low_byte(Value* factor) {
  Byte byte{factor};
  while (const std::optional<Byte> earlier = step_back(byte)) {
    if (earlier->mask == 0) break;
    byte = *earlier;
  }
  return byte.straddles() ? Byte{factor} : byte;
}

Value* word_of(IRBuilderBase& b, const Byte& byte) {
  if (byte.source->getType()->isVectorTy()) {
    Type* words = FixedVectorType::get(b.getInt32Ty(), bits_of(byte.source) / 32);
    return b.CreateExtractElement(b.CreateBitCast(byte.source, words), byte.word());
  }
  Value* shifted = byte.word() == 0 ? byte.source : b.CreateLShr(byte.source, 32ULL * byte.word());
  return b.CreateZExtOrTrunc(shifted, b.getInt32Ty());
}

/// A word of the factors' low bytes.
Value* pack(IRBuilderBase& b, const Four<Value*>& factors) {
  Four<Byte> bytes{};
  transform(factors, bytes.begin(), low_byte);
  if (!all_equal(map_range(bytes, std::mem_fn(&Byte::shift))))
    transform(factors, bytes.begin(), [](Value* factor) { return Byte{factor}; });

  // Each digit of a selector names a byte: 0 to 3 of the first operand, 4 to 7 of the second.
  constexpr unsigned in_order = 0x3210;
  MapVector<std::pair<Value*, unsigned>, SmallVector<unsigned, 4>> places_by_word;
  for (const auto [place, byte] : enumerate(bytes))
    places_by_word[{byte.source, byte.word()}].push_back(place);
  Value* packed = nullptr;
  unsigned selector = 0;
  for (const auto& [source, places] : places_by_word) {
    Value* word = word_of(b, bytes[places.front()]);
    for (const unsigned place : places)
      selector = (selector & ~(0xfU << 4 * place)) | (bytes[place].place() + (packed ? 4 : 0))
                                                         << 4 * place;
    if (packed || (places.size() == 4 && selector != in_order))
      word =
          b.CreateIntrinsic(Intrinsic::nvvm_prmt, {packed ? packed : word, word,
                                                   b.getInt32(std::exchange(selector, in_order))});
    packed = word;
  }

  std::uint32_t mask = 0;
  for (const auto [place, byte] : enumerate(bytes)) mask |= byte.mask << 8 * place;
  return b.CreateAnd(b.CreateLShr(packed, bytes[0].shift()), mask);
}

enum class Extension : std::uint8_t { zero, sign };

std::optional<Extension> extension_of(ArrayRef<Value*> factors, const DataLayout& layout) {
  if (all_of(factors, [&](Value* x) { return ComputeMaxSignificantBits(x, layout) <= 8; }))
    return Extension::sign;
  if (all_of(factors,
             [&](Value* x) { return computeKnownBits(x, layout).countMaxActiveBits() <= 8; }))
    return Extension::zero;
  return std::nullopt;
}

/// A term of a sum, with the factor that is a byte of the existing word first.
struct Product {
  Value *term = nullptr, *first = nullptr, *second = nullptr;
};

struct DotProduct {
  Four<Value*> first, second;
  Intrinsic::ID instruction;
};

std::optional<DotProduct> dot_product_of(const Four<Product>& products, const DataLayout& layout) {
  DotProduct result{};
  transform(products, result.first.begin(), std::mem_fn(&Product::first));
  transform(products, result.second.begin(), std::mem_fn(&Product::second));
  const std::optional<Extension> first = extension_of(result.first, layout),
                                 second = extension_of(result.second, layout);
  if (!first || !second) return std::nullopt;
  using namespace Intrinsic;
  constexpr ID instructions[2][2] = {{nvvm_idp4a_u_u, nvvm_idp4a_u_s},
                                     {nvvm_idp4a_s_u, nvvm_idp4a_s_s}};
  result.instruction = instructions[first == Extension::sign][second == Extension::sign];
  return result;
}

/// Takes the terms that they stand for out of `terms`.
SmallVector<DotProduct> take_dot_products(SmallVectorImpl<Value*>& terms,
                                          const DataLayout& layout) {
  SmallVector<DotProduct> found;
  SmallPtrSet<Value*, 16> taken;
  DenseMap<std::tuple<Value*, unsigned, unsigned>, Four<SmallVector<Product, 1>>> by_word;
  const auto offer = [&](const Product& product) {
    const Byte byte = low_byte(product.first);
    auto& places = by_word[{byte.source, byte.word(), byte.shift()}];
    places[byte.place()].push_back(product);
    for (auto& waiting : places)
      erase_if(waiting, [&](const Product& other) { return taken.contains(other.term); });
    if (any_of(places, [](const auto& waiting) { return waiting.empty(); })) return;
    Four<Product> four;
    transform(places, four.begin(), [](auto& waiting) { return waiting.pop_back_val(); });
    if (!all_of(four, [&](const Product& one) {
          return count_if(four, [&](const Product& other) { return other.term == one.term; }) == 1;
        }))
      return;
    if (const std::optional<DotProduct> dot_product = dot_product_of(four, layout)) {
      found.push_back(*dot_product);
      for (const Product& one : four) taken.insert(one.term);
    }
  };
  for (Value* term : terms)
    if (Value* x = nullptr, *y = nullptr; match(term, m_OneUse(m_Mul(m_Value(x), m_Value(y))))) {
      offer({term, x, y});
      offer({term, y, x});
    }
  erase_if(terms, [&](Value* term) { return taken.contains(term); });
  return found;
}

bool is_sum(const Value* value) {
  return value->getType()->isIntegerTy(32) && match(value, m_AddLike(m_Value(), m_Value()));
}

/// Whether it only serves a larger sum in its block.
bool is_partial_sum(const Value* value) {
  return is_sum(value) && value->hasOneUse() && is_sum(value->user_back()) &&
         cast<Instruction>(value)->getParent() ==
             cast<Instruction>(value->user_back())->getParent();
}

SmallVector<Value*> terms_of(Instruction& sum) {
  SmallVector<Value*> terms, open(reverse(sum.operand_values()));
  while (!open.empty())
    if (Value* next = open.pop_back_val(); is_partial_sum(next))
      append_range(open, reverse(cast<User>(next)->operand_values()));
    else
      terms.push_back(next);
  return terms;
}

bool rewrite(Instruction& sum) {
  SmallVector<Value*> terms = terms_of(sum);
  if (terms.size() < 4) return false;
  const SmallVector<DotProduct> dot_products = take_dot_products(terms, sum.getDataLayout());
  if (dot_products.empty()) return false;
  IRBuilder<> b(&sum);
  Value* total = terms.empty() ? b.getInt32(0) : terms.front();
  for (Value* term : drop_begin(terms, terms.empty() ? 0 : 1)) total = b.CreateAdd(total, term);
  for (const auto& [first, second, instruction] : dot_products)
    total = b.CreateIntrinsic(instruction, {pack(b, first), pack(b, second), total});
  sum.replaceAllUsesWith(total);
  return true;
}

} // namespace

void select_dot_products(Kernel& kernel) {
  if (kernel.disabled.contains(Pass::narrow)) return;
  for (Function& function : kernel.module) {
    const Instruction* last = nullptr;
    for (Instruction& instruction : instructions(function))
      if (is_sum(&instruction) && !is_partial_sum(&instruction) && rewrite(instruction))
        last = &instruction;
    if (!last) continue;
    kernel.remark(Pass::narrow, true, last, "products of bytes are summed four at a time");
    run_passes(function, "adce,early-cse", nullptr);
  }
}

} // namespace cliffless::nvptx
