// Every flag that the driver must know. Any other goes to Clang as it is.
#pragma once

#include <string_view>

namespace cliffless::driver {

enum class Action {
  keep,       ///< Clang's own, and listed because it takes a value.
  drop,       ///< It controls ahead-of-time device compilation, or asks for what we always do.
  replace,    ///< Clang spells it as Flag::text.
  refuse,     ///< It changes the program's meaning in a way that we cannot honour: Flag::text.
  no_link,    ///< Clang will stop before it links a program or a shared library.
  preprocess, ///< As no_link, and it will print the preprocessed text.
  list_dependencies, ///< As no_link, and it will print the files that a source depends on.
  save_temps,        ///< Clang will preprocess into a file, and compile that.
  standard,          ///< Chooses the C++ standard.
  language,          ///< Chooses the language of the inputs that follow.
  fma_on,
  fma_in_expressions,
  fma_off,
  dpcpp_macros,
};

enum class Value {
  none,
  joined,   ///< The spelling is a prefix, and the rest is the value.
  separate, ///< The next argument is the value.
  both,     ///< The spelling is a prefix, and the next argument belongs to it too.
};

struct Flag {
  std::string_view spelling;
  Value value;
  Action action;
  std::string_view text = {};
};

/// The first row that matches decides.
inline constexpr Flag flags[] = {
    {"--dpcpp-version-macros", Value::none, Action::dpcpp_macros},

    // DPC++'s SYCL flags.
    {"-fsycl", Value::none, Action::drop},
    {"-fno-sycl", Value::none, Action::refuse, "SYCL cannot be switched off; use clang++"},
    {"-sycl-std=2020", Value::none, Action::drop},
    {"-sycl-std=", Value::joined, Action::refuse, "only SYCL 2020 is implemented"},
    {"-fsycl-targets=spir64_fpga", Value::joined, Action::refuse, "FPGAs are not supported"},
    {"-fintelfpga", Value::none, Action::refuse, "FPGAs are not supported"},
    {"-fsycl-targets=", Value::joined, Action::drop},
    {"-fsycl-unnamed-lambda", Value::none, Action::drop},
    {"-fno-sycl-unnamed-lambda", Value::none, Action::drop},
    {"-fsycl-id-queries-fit-in-int", Value::none, Action::drop},
    {"-fno-sycl-id-queries-fit-in-int", Value::none, Action::drop},
    {"-fsycl-device-code-split", Value::joined, Action::drop},
    {"-fsycl-early-optimizations", Value::none, Action::drop},
    {"-fno-sycl-early-optimizations", Value::none, Action::drop},
    {"-fsycl-dead-args-optimization", Value::none, Action::drop},
    {"-fno-sycl-dead-args-optimization", Value::none, Action::drop},
    {"-fsycl-device-lib=", Value::joined, Action::drop},
    {"-fsycl-max-parallel-link-jobs=", Value::joined, Action::drop},
    {"-fno-sycl-instrument-device-code", Value::none, Action::drop},
    {"-fno-sycl-libspirv", Value::none, Action::drop},
    {"-fsycl-instrument-device-code", Value::none, Action::drop},
    {"-fno-sycl-device-lib=", Value::joined, Action::drop},
    {"-fsycl-rdc", Value::none, Action::drop},
    {"-fno-sycl-rdc", Value::none, Action::drop},
    {"-fsycl-link-huge-device-code", Value::none, Action::drop},
    {"-fno-sycl-link-huge-device-code", Value::none, Action::drop},
    {"-flink-huge-device-code", Value::none, Action::drop},
    {"-fno-link-huge-device-code", Value::none, Action::drop},
    {"-fno-sycl-device-code-split-esimd", Value::none, Action::drop},
    {"-fsycl-esimd-force-stateless-mem", Value::none, Action::drop},
    {"-fno-sycl-esimd-force-stateless-mem", Value::none, Action::drop},
    {"-fsycl-force-target=", Value::joined, Action::drop},
    {"-fsycl-remove-unused-external-funcs", Value::none, Action::drop},
    {"-fno-sycl-remove-unused-external-funcs", Value::none, Action::drop},
    {"-fsycl-allow-device-image-dependencies", Value::none, Action::drop},
    {"-fno-sycl-allow-device-image-dependencies", Value::none, Action::drop},
    {"-fsycl-optimize-non-user-code", Value::none, Action::drop},
    {"-fsycl-fp32-prec-sqrt", Value::none, Action::drop},
    {"-foffload-fp32-prec-div", Value::none, Action::drop},
    {"-foffload-fp32-prec-sqrt", Value::none, Action::drop},
    {"-ftarget-register-alloc-mode=", Value::joined, Action::drop},
    {"-ftarget-compile-fast", Value::none, Action::drop},
    {"-ftarget-export-symbols", Value::none, Action::drop},
    {"-fno-target-export-symbols", Value::none, Action::drop},
    {"--offload-compress", Value::joined, Action::drop},
    {"-fsycl-device-only", Value::none, Action::refuse,
     "host and device code are compiled together"},
    {"-fsycl-host-compiler", Value::joined, Action::refuse, "the host compiler is always Clang"},
    {"-fsycl-default-sub-group-size", Value::joined, Action::refuse,
     "put [[sycl::reqd_sub_group_size]] on the kernel"},
    {"-fsycl-", Value::joined, Action::refuse, "it has no equivalent"},
    {"-fno-sycl-", Value::joined, Action::refuse, "it has no equivalent"},

    // Device architectures: a kernel is compiled at launch, for the device that is there.
    {"-Xsycl-target-backend", Value::both, Action::drop},
    {"-Xsycl-target-linker", Value::both, Action::drop},
    {"-Xsycl-target-frontend", Value::both, Action::refuse,
     "host and device code are compiled together"},
    {"-Xarch_device", Value::separate, Action::refuse,
     "host and device code are compiled together"},
    {"-Xs", Value::separate, Action::drop},
    {"--cuda-gpu-arch=", Value::joined, Action::drop},
    {"--cuda-path=", Value::joined, Action::drop},
    {"--offload-arch=", Value::joined, Action::drop},
    {"-nocudalib", Value::none, Action::drop},

    // Intel's spellings of host flags.
    {"-fp-model", Value::separate, Action::replace, "-ffp-model="},
    {"-fp-model=fast=1", Value::none, Action::replace, "-ffp-model=fast"},
    {"-fp-model=fast=2", Value::none, Action::replace, "-ffp-model=aggressive"},
    {"-fp-model=consistent", Value::none, Action::fma_off, "-ffp-model=precise"},
    {"-fp-model=", Value::joined, Action::replace, "-ffp-model="},
    {"-fma", Value::none, Action::fma_on},
    {"-no-fma", Value::none, Action::fma_off},
    {"-qopenmp", Value::none, Action::replace, "-fopenmp"},
    {"-fiopenmp", Value::none, Action::replace, "-fopenmp"},
    {"-qopenmp-simd", Value::none, Action::replace, "-fopenmp-simd"},
    {"-xHost", Value::none, Action::replace, "-march=native"},
    {"-xhost", Value::none, Action::replace, "-march=native"},

    // Ours.
    {"-fkernel-recursion-depth=", Value::joined, Action::replace,
     "-fplugin-arg-cliffless-recursion-depth="},

    // Makefiles write this when their toolchain variable is not set.
    {"--gcc-toolchain=", Value::none, Action::drop},

    // What the runtime library cannot be linked with.
    {"-m32", Value::none, Action::refuse, "the runtime is a 64-bit library"},
    {"-mx32", Value::none, Action::refuse, "the runtime is a 64-bit library"},
    {"-static", Value::none, Action::refuse, "the runtime is a shared library"},
    {"-static-pie", Value::none, Action::refuse, "the runtime is a shared library"},
    {"-stdlib=libc++", Value::none, Action::refuse, "the runtime is built with libstdc++"},

    {"-ffp-contract=on", Value::none, Action::fma_in_expressions},
    {"-std=", Value::joined, Action::standard},
    {"--std=", Value::joined, Action::standard},
    {"--std", Value::separate, Action::standard},
    {"-x", Value::separate, Action::language},
    {"-x", Value::joined, Action::language},

    {"-c", Value::none, Action::no_link},
    {"-E", Value::none, Action::preprocess},
    {"--preprocess", Value::none, Action::preprocess},
    {"-S", Value::none, Action::no_link},
    {"-M", Value::none, Action::list_dependencies},
    {"-MM", Value::none, Action::list_dependencies},
    {"-r", Value::none, Action::no_link},
    {"-fsyntax-only", Value::none, Action::no_link},
    {"-emit-ast", Value::none, Action::no_link},
    {"--analyze", Value::none, Action::no_link},
    {"--precompile", Value::none, Action::no_link},

    {"-save-temps", Value::joined, Action::save_temps},
    {"--save-temps", Value::joined, Action::save_temps},
    {"-no-integrated-cpp", Value::none, Action::save_temps},

    // Its value is a flag for another tool.
    {"-X", Value::both, Action::keep},
};

/// Clang's own flags whose value is the next argument, which is then neither an input nor a flag.
inline constexpr std::string_view flags_with_values[] = {
    "-o",      "-B",        "-D",       "-I",         "-L",       "-U",       "-MF",
    "-MJ",     "-MQ",       "-MT",      "-idirafter", "-imacros", "-include", "-include-pch",
    "-iquote", "-isysroot", "-isystem", "-mllvm",     "-target",  "--sysroot"};

} // namespace cliffless::driver
