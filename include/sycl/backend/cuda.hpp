// SYCL with the names of CUDA's handles. It needs no toolkit, and agrees with <cuda.h>.
#pragma once

#include <sycl/sycl.hpp>

struct CUevent_st;

using CUcontext = CUctx_st*;
using CUdevice = int;
using CUdeviceptr = unsigned long long;
using CUevent = CUevent_st*;
using CUstream = CUstream_st*;
