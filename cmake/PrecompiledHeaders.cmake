# Reading other people's headers takes longer than compiling or linting most of our files, so
# targets share them in precompiled form.

set(standard_headers
  <algorithm> <array> <atomic> <bit> <chrono> <cmath> <condition_variable> <deque> <filesystem>
  <fstream> <functional> <list> <map> <memory> <mutex> <optional> <set> <shared_mutex> <span>
  <sstream> <string> <thread> <unordered_map> <variant> <vector>)
set(ir_headers
  <llvm/ADT/PostOrderIterator.h>
  <llvm/Analysis/LoopInfo.h>
  <llvm/Analysis/ScalarEvolutionExpressions.h>
  <llvm/Analysis/TargetLibraryInfo.h>
  <llvm/Analysis/ValueTracking.h>
  <llvm/Analysis/VectorUtils.h>
  <llvm/IR/DebugInfo.h>
  <llvm/IR/Dominators.h>
  <llvm/IR/IRBuilder.h>
  <llvm/IR/InstIterator.h>
  <llvm/IR/IntrinsicInst.h>
  <llvm/IR/Module.h>
  <llvm/IR/PatternMatch.h>
  <llvm/Target/TargetMachine.h>
  <llvm/Transforms/Utils/BasicBlockUtils.h>
  <llvm/Transforms/Utils/Cloning.h>)
set(syntax_headers
  <clang/AST/Attr.h>
  <clang/AST/DeclTemplate.h>
  <clang/Frontend/CompilerInstance.h>
  <clang/Lex/Preprocessor.h>
  <clang/Sema/Sema.h>)

# A compiler cache cannot share what is built with a precompiled header between two checkouts.
# With one, only the part that gains most from the header keeps it.
if(CMAKE_CXX_COMPILER_LAUNCHER)
  target_precompile_headers(cliffless_compiler PRIVATE ${ir_headers})
  return()
endif()

# share_headers(<name> HEADERS <header>... FOR <target>... [OPTIONS <flag>...])
#
# Those of the targets that exist must be built at the optimisation level in OPTIONS, and with
# hidden symbols.
function(share_headers name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;FOR;OPTIONS")
  set(owner cliffless_${name}_headers)
  file(CONFIGURE OUTPUT ${owner}.cpp CONTENT "")
  add_library(${owner} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/${owner}.cpp)
  target_link_libraries(${owner} PRIVATE llvm_headers)
  target_compile_options(${owner} PRIVATE ${arg_OPTIONS})
  target_precompile_headers(${owner} PRIVATE ${arg_HEADERS})
  foreach(target IN LISTS arg_FOR)
    if(NOT TARGET ${target})
      continue()
    endif()
    target_precompile_headers(${target} REUSE_FROM ${owner})
    # A program would get -fPIE, which the header was not compiled for.
    target_compile_options(${target} PRIVATE -fPIC)
  endforeach()
endfunction()

share_headers(standard HEADERS ${standard_headers}
  FOR cliffless_support cliffless_os cliffless_devices cliffless_record cliffless_streams
      cliffless_jit cliffless_memory cliffless_check cliffless_runtime cliffless-driver
      cliffless-tool)
share_headers(unoptimised HEADERS ${standard_headers} OPTIONS -O0 FOR cliffless_explain)
share_headers(ir HEADERS ${ir_headers}
  FOR cliffless_compiler cliffless-opt math-opt math-sweep)
target_precompile_headers(cliffless-extract PRIVATE ${ir_headers} ${syntax_headers})
if(BUILD_TESTING)
  # Not mpi_tests: MPI may add flags, such as -pthread, that the header was not compiled with.
  share_headers(test HEADERS ${standard_headers} <future> <random> <gtest/gtest.h> OPTIONS -O0
    FOR device_tests find_clang_tests hip_tests jit_tests protocol_tests runtime_tests)
  target_link_libraries(cliffless_test_headers PRIVATE GTest::gtest)
endif()
