// DPC++'s name for half.hpp.
#pragma once

#include <sycl/half.hpp>
