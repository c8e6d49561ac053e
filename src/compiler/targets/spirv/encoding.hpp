// The numbers of SPIR-V 1.2 and of OpenCL.std that we use, under the specifications' names.
#pragma once

#include <cstdint>

namespace cliffless::spirv {

using Word = std::uint32_t;

inline constexpr Word magic_number = 0x07230203, version = 0x00010200;

// clang-format off
enum class Op : Word {
  Source = 3, Name = 5, Extension = 10, ExtInstImport, ExtInst, MemoryModel = 14, EntryPoint, ExecutionMode, Capability,
  TypeVoid = 19, TypeBool, TypeInt, TypeFloat, TypeVector, TypeArray = 28, TypeStruct = 30,
  TypePointer = 32, TypeFunction,
  ConstantTrue = 41, ConstantFalse, Constant, ConstantComposite, ConstantNull = 46,
  SpecConstantComposite = 51, SpecConstantOp,
  Function = 54, FunctionParameter, FunctionEnd, Variable = 59, Load = 61, Store,
  PtrAccessChain = 67, InBoundsPtrAccessChain = 70, Decorate, CompositeExtract = 81, CompositeInsert,
  CopyObject,
  ConvertFToU = 109, ConvertFToS, ConvertSToF, ConvertUToF, UConvert, SConvert, FConvert,
  ConvertPtrToU = 117, ConvertUToPtr = 120, PtrCastToGeneric, GenericCastToPtr, Bitcast = 124,
  FNegate = 127, IAdd, FAdd, ISub, FSub, IMul, FMul, UDiv, SDiv, FDiv, UMod, SRem,
  Ordered = 162, Unordered, LogicalEqual, LogicalNotEqual, LogicalOr, LogicalAnd, Select = 169,
  IEqual, INotEqual, UGreaterThan, SGreaterThan, UGreaterThanEqual, SGreaterThanEqual, ULessThan,
  SLessThan, ULessThanEqual, SLessThanEqual,
  FOrdEqual, FUnordEqual, FOrdNotEqual, FUnordNotEqual, FOrdLessThan, FUnordLessThan,
  FOrdGreaterThan, FUnordGreaterThan, FOrdLessThanEqual, FUnordLessThanEqual, FOrdGreaterThanEqual,
  FUnordGreaterThanEqual,
  ShiftRightLogical = 194, ShiftRightArithmetic, ShiftLeftLogical, BitwiseOr, BitwiseXor, BitwiseAnd,
  ControlBarrier = 224, MemoryBarrier, AtomicLoad = 227, AtomicStore, AtomicExchange,
  AtomicCompareExchange, AtomicIAdd = 234, AtomicISub, AtomicSMin, AtomicUMin, AtomicSMax,
  AtomicUMax, AtomicAnd, AtomicOr, AtomicXor,
  Phi = 245, Label = 248, Branch, BranchConditional, Return = 253, Unreachable = 255,
  GroupIAdd = 264, SubgroupShuffleINTEL = 5571, AtomicFAddEXT = 6035,
};

enum class Capability : Word {
  Addresses = 4, Linkage, Kernel, Vector16, Float16 = 9, Float64, Int64, Int64Atomics, Groups = 18, Int16 = 22,
  GenericPointer = 38, Int8, SubgroupDispatch = 58, SubgroupShuffleINTEL = 5568,
  AtomicFloat32AddEXT = 6033, AtomicFloat64AddEXT,
};

enum class StorageClass : Word { UniformConstant, Input, Workgroup = 4, CrossWorkgroup, Function = 7, Generic };
enum class Scope : Word { CrossDevice, Device, Workgroup, Subgroup, Invocation };
enum class Decoration : Word { BuiltIn = 11, Constant = 22, FuncParamAttr = 38, Alignment = 44 };
enum class ExecutionMode : Word { LocalSize = 17, ContractionOff = 31, SubgroupSize = 35 };
enum class BuiltIn : Word { NumWorkgroups = 24, WorkgroupId = 26, LocalInvocationId, GlobalInvocationId,
  GlobalOffset = 33, SubgroupLocalInvocationId = 41 };

enum MemorySemantics : Word {
  Acquire = 0x2, Release = 0x4, AcquireRelease = 0x8, SequentiallyConsistent = 0x10,
  WorkgroupMemory = 0x100, CrossWorkgroupMemory = 0x200,
};
enum MemoryAccess : Word { Volatile = 0x1, Aligned = 0x2 };

inline constexpr Word physical_64 = 2, opencl_memory_model = 2, kernel_execution_model = 6,
                      opencl_cpp_language = 4, by_value_attribute = 2, reduce_operation = 0;

/// An instruction of OpenCL.std.
struct ExtendedInstruction {
  const char* name;
  Word number;
};

inline constexpr ExtendedInstruction extended_instructions[] = {
    {"acos", 0}, {"acosh", 1}, {"asin", 3}, {"asinh", 4}, {"atan", 6}, {"atan2", 7}, {"atanh", 8},
    {"cbrt", 11}, {"ceil", 12}, {"copysign", 13}, {"cos", 14}, {"cosh", 15}, {"erfc", 17},
    {"erf", 18}, {"exp", 19}, {"exp2", 20}, {"exp10", 21}, {"expm1", 22}, {"fabs", 23},
    {"floor", 25}, {"fma", 26}, {"fmax", 27}, {"fmin", 28}, {"fmod", 29}, {"hypot", 32},
    {"lgamma", 35}, {"log", 37}, {"log2", 38}, {"log10", 39}, {"log1p", 40}, {"pow", 48},
    {"remainder", 51}, {"rint", 53}, {"round", 55}, {"rsqrt", 56}, {"sin", 57}, {"sinh", 59},
    {"sqrt", 61}, {"tan", 62}, {"tanh", 63}, {"tgamma", 65}, {"trunc", 66},
    {"native_cos", 81}, {"native_divide", 82}, {"native_exp", 83}, {"native_exp2", 84},
    {"native_exp10", 85}, {"native_log", 86}, {"native_log2", 87}, {"native_log10", 88},
    {"native_powr", 89}, {"native_rsqrt", 91}, {"native_sin", 92}, {"native_sqrt", 93},
    {"native_tan", 94}, {"clz", 151}, {"ctz", 152}, {"popcount", 166}, {"printf", 184},
};
// clang-format on

} // namespace cliffless::spirv
