#include "ranks.hpp"

#include <cstdlib>

namespace ranks {

Session::Session(int&, char**&) {}
Session::~Session() {}

int own() { return 0; }
int count() { return 1; }
sycl::device claim_device() { return {}; }
void shift(int, const float*, float*, int) {}
std::vector<float> sum(std::vector<float> values) { return values; }
std::uint64_t sum(std::uint64_t value) { return value; }
void abort() { std::exit(EXIT_FAILURE); }

} // namespace ranks
