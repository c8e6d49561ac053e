// cliffless-opt: runs the optimizer on a kernel's IR, with facts from the command line.
#include "compiler/interface/amdgpu_abi.hpp"
#include "compiler/interface/objects.hpp"
#include "compiler/interface/opencl_abi.hpp"
#include "compiler/interface/records.hpp"
#include "compiler/ir/workspace.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/prepare/prepare.hpp"
#include "compiler/target_list.hpp"
#include "devices/hip/linker.hpp"
#include "jit/formulas.hpp"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/SourceMgr.h>

#include <bit>
#include <cstring>

using namespace cliffless;
namespace cl = llvm::cl;

namespace {

cl::opt<std::string> input(cl::Positional, cl::desc("<.ll or .bc>"), cl::init("-"));
cl::opt<std::string> machine("target", cl::desc("sse2, avx2, avx512, sm_NN, gfxNNN or spirv"),
                             cl::init("avx2"));
cl::opt<bool> has_fp64("fp64", cl::desc("The SPIR-V device has doubles"), cl::init(true));
cl::opt<bool> is_cpu("cpu", cl::desc("The SPIR-V device is a CPU"));
cl::opt<bool> binary("binary", cl::desc("Print only the code that a device loads"));
cl::opt<std::string> linked_as("link-as", cl::desc("Link an AMD GPU's binary, with this name"));
cl::opt<std::string> until("until",
                           cl::desc("Print the IR after 'prepare' or this step, not the assembly"));
cl::opt<std::string> disable("disable", cl::desc("As CLIFFLESS_DISABLE"));
cl::list<std::uint64_t> global("range", cl::CommaSeparated,
                               cl::desc("Fastest axis first; 0: below 2^31"));
cl::list<std::uint64_t> local("group", cl::CommaSeparated, cl::desc("The work-group size"));
cl::list<std::uint64_t> integers("integers", cl::CommaSeparated,
                                 cl::desc("The steering integers, by offset"));
cl::opt<bool> is_hot("hot", cl::desc("The kernel has run long enough to be tiled"));
cl::list<unsigned> taken("alternatives", cl::CommaSeparated, cl::desc("By their numbers"));
cl::opt<bool> aliased("aliased", cl::desc("All pointers are into one allocation"));
cl::opt<unsigned> zero_bits("pointer-zero-bits", cl::init(6));
cl::opt<unsigned> size_bits("allocation-bits", cl::init(30));
cl::opt<unsigned> state_size("state-size",
                             cl::desc("Of the reductions, if the module has no flag"));
cl::opt<unsigned> spread("spread-groups",
                         cl::desc("The local memory of a hierarchical kernel that is spread"));
cl::opt<std::string> math_library("math-library", cl::desc("libdevice or ocml"));
cl::opt<unsigned> sub_group("sub-group", cl::desc("The size that the kernel requires"));
cl::opt<bool> records("records", cl::desc("Print the fields that the kernel uses, not its code"));
cl::opt<bool> offsets("offsets", cl::desc("Print how far from each pointer the kernel reaches"));
cl::opt<bool> objects("objects", cl::desc("Print the kernel that captures what it can of objects"));
cl::list<std::uint32_t> columns("columns", cl::CommaSeparated,
                                cl::desc("Offset, width, ...: of the first pointer's records"));

TargetDescription target_named(const std::string& name) {
  if (name == "spirv")
    return {.model = TargetDescription::Model::simt,
            .triple = "spirv64",
            .cpu = "generic",
            .features = is_cpu ? opencl_abi::vectorizing_driver : "",
            .math_library = "",
            .vector_bytes = is_cpu ? 1U : 16U,
            .has_fp64 = has_fp64,
            .most_threads = 256,
            .most_parameter_bytes = 2048};
  if (name.starts_with("gfx")) {
    const auto [chip, features] = llvm::StringRef(name).split(':');
    return {TargetDescription::Model::simt, amdgpu_abi::triple, chip.str(), features.str(),
            math_library};
  }
  if (name.starts_with("sm_"))
    return {TargetDescription::Model::simt,
            "nvptx64-nvidia-cuda",
            name,
            "+ptx78",
            math_library,
            16,
            50 << 20,
            true,
            false};
  const std::string triple = "x86_64-unknown-linux-gnu";
  if (name == "avx512")
    return {TargetDescription::Model::simd,
            triple,
            "icelake-server",
            "+avx2,+avx512f,+avx512vl",
            "",
            64,
            32 << 20,
            true,
            true};
  if (name == "avx2")
    return {
        TargetDescription::Model::simd, triple, "znver3", "+avx2", "", 32, 32 << 20, true, false};
  return {TargetDescription::Model::simd, triple, "x86-64", "", "", 16, 8 << 20, false, false};
}

Facts facts_for(const Signature& signature) {
  Facts facts;
  facts.closure_size = 256;
  facts.volume = 1;
  facts.is_hot = is_hot;
  for (const unsigned number : taken)
    facts.alternatives.insert(all_alternatives.at(number).alternative);
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t extent = axis < global.size() ? global[axis] : 1;
    facts.global[axis] = extent ? IntegerFact{extent} : IntegerFact{std::nullopt, 31};
    facts.local[axis].value = axis < local.size() ? local[axis] : !local.empty();
    facts.volume *= extent ? extent : 1 << 20;
  }
  for (const ClosureField& field : signature.fields) {
    if (field.kind == ClosureField::Kind::pointer) {
      facts.pointers.push_back(
          {std::uint8_t(zero_bits), std::uint8_t(size_bits), aliased ? 0 : facts.pointers.size()});
      continue;
    }
    const auto rank = std::size_t(llvm::count_if(signature.fields, [&](const ClosureField& other) {
      return other.kind == field.kind && other.offset < field.offset;
    }));
    facts.integers.push_back(rank < integers.size() ? IntegerFact{integers[rank]} : IntegerFact{});
  }
  return facts;
}

void print(llvm::Module& module) {
  llvm::StripDebugInfo(module);
  llvm::outs() << module;
}

/// Its pointers are null.
std::vector<std::byte> closure_for(const Signature& signature, const Facts& facts) {
  std::vector<std::byte> closure(facts.closure_size);
  auto integer = facts.integers.begin();
  for (const ClosureField& field : signature.fields) {
    if (field.kind != ClosureField::Kind::integer) continue;
    const std::uint64_t value = integer++->value.value_or(1000);
    std::memcpy(&closure[field.offset], &value, field.size);
  }
  return closure;
}

Geometry geometry_for(const Facts& facts) {
  Geometry geometry;
  for (unsigned axis = 0; axis < 3; ++axis) {
    geometry.global[axis] = facts.global[axis].value.value_or(1U << 31);
    geometry.local[axis] = *facts.local[axis].value;
  }
  return geometry;
}

void print_offsets(const Signature& signature, const Facts& facts) {
  const Addresses& addresses = signature.addresses;
  std::vector<Interval> bounds(addresses.formulas.size());
  evaluate_bounds(addresses.formulas, {closure_for(signature, facts), geometry_for(facts)}, bounds);
  for (const Addresses::Access& access : addresses.accesses) {
    const Interval reached = bounds[access.address];
    llvm::outs() << "; pointer " << access.pointer << ": ";
    if (reached.empty() || bounds[access.condition] == Interval{0, 0})
      llvm::outs() << "never.\n";
    else if (reached.least == INT64_MIN || reached.greatest == INT64_MAX)
      llvm::outs() << "anywhere.\n";
    else
      llvm::outs() << reached.least + access.least << " to " << reached.greatest + access.greatest
                   << ".\n";
    // It takes only the addresses of real memory.
    Addresses::Access moved = access;
    moved.least += 1 << 20;
    const AddressRange stored = overwritten_by(
        moved, addresses.formulas, {closure_for(signature, facts), geometry_for(facts)});
    if (!stored.empty())
      llvm::outs() << "; pointer " << access.pointer << " overwrites " << stored.size() << ".\n";
  }
}

PreparedKernel as_prepared(const llvm::Module& module, const Signature& signature) {
  PreparedKernel kernel{{}, signature};
  llvm::raw_string_ostream stream(kernel.bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  return kernel;
}

void print_with_object_values(const PreparedKernel& kernel, const Facts& facts) {
  const auto& [pointers, integers] = kernel.signature.objects;
  llvm::outs() << "; objects: " << pointers.values.size() << " pointers, " << integers.values.size()
               << " integers.\n";
  if (pointers.values.empty()) return;
  Workspace rewritten(
      with_object_values(kernel, facts.closure_size, Captured::pointers_and_integers));
  print(rewritten.module());
}

RecordAnalysis analyze(const llvm::Module& module, const Signature& signature, const Facts& facts) {
  return analyze_records(as_prepared(module, signature), closure_for(signature, facts),
                         geometry_for(facts), target_named(machine));
}

void print(const Reach& reach, const RecordAnalysis& analysis) {
  llvm::raw_ostream& out = llvm::outs();
  out << "; reach:" << (reach.is_unbounded ? " unbounded" : "") << (reach.may_wait ? " waits" : "")
      << (reach.may_stride ? " strides" : "") << ".\n; bound:";
  for (const Assumptions::Integer& integer : analysis.assumptions.integers)
    out << " " << integer.offset;
  out << ".\n";
  for (const RecordUse& use : analysis.uses) {
    out << "; pointer " << use.pointer << ": " << use.obstacle;
    if (use.obstacle.empty()) out << "stride " << use.stride;
    for (const FieldAccess& access : use.accesses)
      if (use.obstacle.empty() && access.traffic != FieldAccess::Traffic::none)
        out << ", " << (access.writes ? "writes " : "reads ") << access.offset << "+" << access.size
            << (access.traffic == FieldAccess::Traffic::scattered ? " scattered" : "");
    out << ".\n";
  }
}

void print_with_columns(const RecordAnalysis& analysis) {
  ColumnMap map{analysis.uses.front().pointer, std::uint32_t(analysis.uses.front().stride), 0, {}};
  for (std::size_t i = 0; i + 1 < columns.size(); i += 2)
    map.columns.push_back({columns[i], columns[i + 1]});
  Workspace rewritten(with_columns(analysis, {&map, 1}));
  print(rewritten.module());
}

void optimize(llvm::Module& module) {
  llvm::raw_ostream& notes = binary ? llvm::nulls() : llvm::outs();
  if (state_size)
    module.setModuleFlag(llvm::Module::Override, "cliffless.state_size", std::uint32_t{state_size});
  if (sub_group)
    module.setModuleFlag(llvm::Module::Override, "cliffless.sub_group_size",
                         std::uint32_t{sub_group});
  if (spread) module.setModuleFlag(llvm::Module::Override, spread_flag, std::uint32_t{spread});
  const Signature signature = prepare_module(module);
  for (const auto& [offset, size, kind, is_in_array, is_updated] : signature.fields) {
    notes << "; field " << offset;
    if (kind == ClosureField::Kind::pointer)
      notes << " pointer" << (signature.reach.may_read(offset) ? " read" : "")
            << (signature.reach.may_write(offset) ? " written" : "") << "\n";
    else
      notes << " integer\n";
  }
  notes << "; hidden pointers: " << signature.reach.is_unbounded << "\n";
  if (until == "prepare") return print(module);

  const Facts facts = facts_for(signature);
  if (offsets) return print_offsets(signature, facts);
  if (objects) return print_with_object_values(as_prepared(module, signature), facts);
  if (records) return print(signature.reach, analyze(module, signature, facts));
  if (!columns.empty()) return print_with_columns(analyze(module, signature, facts));
  const std::unique_ptr<Target> target = create_target(target_named(machine));
  Kernel kernel(module, signature, facts, *target, PassSet::parse(disable));
  bool is_done = false;
  run_pipeline(kernel, [&](std::string_view next) {
    return !std::exchange(is_done, is_done || next == until);
  });
  if (!until.empty() && !is_done) throw std::invalid_argument("there is no step named " + until);
  for (const Remark& remark : kernel.remarks)
    notes << "; " << name_of(remark.pass) << (remark.applied ? " + " : " - ") << remark.location
          << " " << remark.message << "\n";
  const LaunchPlan& plan = kernel.plan;
  for (const AlternativeTraits& traits : all_alternatives)
    if (plan.alternatives.contains(traits.alternative))
      notes << "; or with " << traits.description << "\n";
  notes << "; tile " << plan.tile[0] << "x" << plan.tile[1] << "x" << plan.tile[2] << "\n";
  if (!until.empty()) return print(module);
  const std::string code =
      target->emit(module, binary ? Target::Format::loadable : Target::Format::assembly);
  llvm::outs() << (linked_as.empty() ? code : hip::link(code, linked_as));
}

} // namespace

int main(int argc, char** argv) {
  cl::ParseCommandLineOptions(argc, argv, "Runs the Cliffless optimizer on one kernel\n");
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  const std::unique_ptr<llvm::Module> module = llvm::parseIRFile(input, problem, context);
  if (!module) {
    problem.print(argv[0], llvm::errs());
    return 1;
  }
  try {
    optimize(*module);
  } catch (const std::exception& error) {
    llvm::errs() << "error: " << error.what() << "\n";
    return 1;
  }
}
