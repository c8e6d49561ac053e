// SYCL with OpenCL's own declarations. A program that calls OpenCL links with -lOpenCL.
#pragma once

#include <sycl/sycl.hpp>

#include <CL/cl.h>
