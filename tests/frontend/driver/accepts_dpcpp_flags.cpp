// RUN: %cxx -fsyntax-only %s -fclang-abi-compat=7 -fsycl --gcc-toolchain=/usr -sycl-std=2020 -no-fma \
// RUN:   -fp-model=precise -fsycl -O2 -g -DNDEBUG
// RUN: %cxx -fsyntax-only %s --gcc-toolchain= -fsycl-targets=nvptx64-nvidia-cuda,spir64 \
// RUN:   -Xsycl-target-backend --cuda-gpu-arch=sm_70 -Xsycl-target-backend=spir64_gen "-device pvc" \
// RUN:   --offload-arch=gfx90a -fsycl-unnamed-lambda -fsycl-id-queries-fit-in-int -xHost \
// RUN:   -fno-sycl-id-queries-fit-in-int -fsycl-device-code-split=per_kernel -ffast-math -Xs -O2
// RUN: %cxx -fsyntax-only %s -fsycl-rdc -fsycl-link-huge-device-code -flink-huge-device-code \
// RUN:   -fno-sycl-device-lib=all -fsycl-fp32-prec-sqrt --offload-compress -ftarget-compile-fast
// RUN: %cxx -E -dM --dpcpp-version-macros %s | FileCheck %s --check-prefix=VERSION
// VERSION-DAG: #define __LIBSYCL_MAJOR_VERSION 8
// VERSION-DAG: #define __SYCL_COMPILER_VERSION 2024
// RUN: %cxx -E -dM -qopenmp -fp-model=fast=2 %s | FileCheck %s --implicit-check-not=__LIBSYCL
// CHECK-DAG: #define _OPENMP
// CHECK-DAG: #define __FAST_MATH__

static_assert(SYCL_LANGUAGE_VERSION == 202012L && __SYCL_SINGLE_SOURCE__ == 1);

#if defined(__SYCL_DEVICE_ONLY__) || defined(__INTEL_LLVM_COMPILER)
#error "a macro of another kind of compiler"
#endif
