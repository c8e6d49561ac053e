#pragma once

#include <string>
#include <string_view>

namespace cliffless {

/// Makes the truncation explicit in each store of a register that is wider than what is stored.
///
/// PTX says that such a store chops the register's bits. But if the register holds the result of a
/// floating-point instruction, NVIDIA's assembler (13.0 at least) converts the number instead.
std::string truncate_before_stores(std::string_view ptx);

} // namespace cliffless
