// Copies and fills of boxes with many rows, such as a face of a buffer. A command for each row
// would take thousands of times as long as a kernel does.
#pragma once

#include "streams/operation.hpp"

namespace cliffless {

/// The same bytes, in as few rows and planes as can describe them.
Box coalesced(Box box);

/// Launches and contiguous copies that do the work of an operation, if they are issued in order to
/// this stream during the object's life. There are none if the operation is best left as it is.
class StridedTransfer {
public:
  StridedTransfer(Operation& operation, const PooledStream& stream);
  StridedTransfer(const StridedTransfer&) = delete;
  ~StridedTransfer();

  std::vector<Operation> steps;

private:
  enum class Direction : bool { pack, unpack };

  void add_copy(const Operand& to, const Operand& from);
  void add_parts(Direction direction, const Operand& box, std::size_t begin, std::size_t end,
                 const void* contiguous);
  void add_launch(const Operand& to, const Operand& from, std::span<const std::byte> pattern = {});
  bool is_reachable(const Operand& operand) const;
  bool has_rows_in_reach(const Operand& operand) const;

  const PooledStream& stream_;
  std::byte* staging_ = nullptr;
};

} // namespace cliffless
