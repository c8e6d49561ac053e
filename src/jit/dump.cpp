#include "jit/dump.hpp"

#include "support/error.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Support/xxhash.h>

#include <fstream>

namespace cliffless {
namespace {

using Text = llvm::raw_ostream;

Text& operator<<(Text& text, const IntegerFact& fact) {
  if (fact.value) return text << *fact.value;
  if (fact == IntegerFact{}) return text << "any";
  return text << "below 2^" << +fact.bits << " and a multiple of " << (1ULL << fact.zero_bits);
}

Text& operator<<(Text& text, const PointerFact& fact) {
  text << "aligned to " << (1ULL << fact.zero_bits);
  if (fact.size_bits < 64) text << ", accesses within 2^" << +fact.size_bits << " bytes";
  if (fact.group) return text << ", group " << *fact.group;
  return text << ", may alias anything";
}

template <typename T> Text& operator<<(Text& text, const std::array<T, 3>& axes) {
  using Shown = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  return text << "(" << Shown(axes[0]) << ", " << Shown(axes[1]) << ", " << Shown(axes[2]) << ")";
}

void describe(Text& text, const Signature& signature, const Facts& facts) {
  text << "\nfacts (axes from the fastest)\n"
       << "  global range: " << facts.global << "\n"
       << "  local range: " << facts.local << "\n"
       << "  volume: " << facts.volume << (facts.is_hot ? ", and hot" : "") << "\n"
       << "  closure: " << facts.closure_size << " bytes\n";
  auto integer = facts.integers.begin();
  auto pointer = facts.pointers.begin();
  for (const ClosureField& field : signature.fields) {
    if (field.kind == ClosureField::Kind::integer)
      text << "  " << 8 * field.size << "-bit integer at " << field.offset << ": " << *integer++;
    else
      text << "  pointer at " << field.offset << ": " << *pointer++
           << (signature.reach.may_read(field.offset) ? ", read" : "")
           << (signature.reach.may_write(field.offset) ? ", written" : "");
    text << "\n";
  }
  if (signature.reach.is_unbounded) text << "  the kernel loads or makes pointers\n";
}

void describe(Text& text, const LaunchPlan& plan, const TargetDescription& target) {
  if (plan.space[0] != 0)
    text << "\nplan\n  space: " << plan.space << "\n";
  else
    text << "\nplan\n  axes: " << plan.order << ", the first " << +plan.merged
         << " walked as one\n";
  if (plan.tile_is_group) {
    text << "  tile: the work-group\n";
  } else {
    text << "  tile: " << plan.tile << "\n";
    if (target.model == TargetDescription::Model::simt)
      text << "  threads: " << plan.threads << "\n";
  }
  text << "  cost of a work-item: " << plan.item_cost << "\n"
       << "  private memory: " << plan.stack_bytes << " bytes\n"
       << "  reduction state: " << plan.state_size << " bytes\n";
  if (plan.closure_by_address) text << "  the closure is passed by address\n";
}

void describe(Text& text, const std::vector<Remark>& remarks) {
  text << "\nremarks\n";
  for (const Remark& remark : remarks) {
    text << "  " << name_of(remark.pass) << (remark.applied ? "" : " (not applied)") << ": ";
    if (!remark.location.empty()) text << remark.location << ": ";
    text << remark.message << "\n";
  }
}

void write_file(const std::string& folder, const std::string& name, std::string_view contents) {
  const std::string path = folder + "/" + name;
  std::error_code error = llvm::sys::fs::create_directories(folder);
  if (!error && !(std::ofstream(path) << contents << std::flush)) error = llvm::errnoAsErrorCode();
  if (error)
    throw Error(Error::Kind::invalid,
                "CLIFFLESS_DUMP: cannot write " + path + ": " + error.message());
}

} // namespace

void dump_variant(const std::string& folder, const std::string& kernel_name, std::string_view key,
                  const Signature& signature, const Facts& facts, const TargetDescription& target,
                  const CompiledKernel& compiled) {
  std::string description;
  llvm::raw_string_ostream text(description);
  text << "kernel " << kernel_name << " for " << target.cpu << "\n";
  describe(text, signature, facts);
  describe(text, compiled.plan, target);
  describe(text, compiled.remarks);

  std::string stem = kernel_name.substr(0, 100);
  std::ranges::replace_if(stem, [](char c) { return !llvm::isAlnum(c) && c != '.'; }, '_');
  stem += "." + llvm::utohexstr(llvm::xxh3_64bits(key) >> 32, /*LowerCase=*/true, /*Width=*/8);
  write_file(folder, stem + ".txt", description);
  write_file(folder, stem + "." + compiled.extension, compiled.code);
}

} // namespace cliffless
