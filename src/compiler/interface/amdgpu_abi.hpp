// How a HIP device calls the AMDGPU kernel `cliffless_run`. launch_plan.hpp has the rest.
//
// The description's `cpu` is the chip, its `features` are the target features as HIP's gcnArchName
// gives them, such as "sramecc+:xnack-", and its `math_library` is ocml.bc. The code is a
// relocatable ELF object with no hidden arguments. Its sub-groups may have any power of two up to
// the size of the chip's wavefronts.
#pragma once

#include "support/arithmetic.hpp"

#include <array>

namespace cliffless::amdgpu_abi {

inline constexpr char triple[] = "amdgcn-amd-amdhsa";

/// Those that the tests compile for.
inline constexpr std::array chips = {"gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1200"};

enum Parameter : unsigned {
  closure, ///< By value, or a pointer if LaunchPlan::closure_by_address.
  launch,  ///< The LaunchArguments, by value.
  output,  ///< An Output, by value. Only a kernel that prints or may fail has it.
};

/// In work-groups. With 1024 work-items in each, no axis has 2^32.
inline constexpr std::array<std::uint64_t, 3> largest_grid = {(1 << 22) - 1, 65535, 65535};

/// Begins what one call has printed. There follow a word for each value, the format, and the string
/// of each %s that is not null. Each text ends with a zero.
struct alignas(8) RecordHeader {
  std::uint32_t bytes; ///< Of the whole record, a multiple of 8. It is zero until that is complete.
  std::uint16_t value_count;
  std::uint16_t is_error;
};

inline constexpr std::uint64_t largest_record = 64 * kibibyte;

/// A ring of records in the host's memory, which the kernels of one stream fill. They only store to
/// it, as not every bus carries atomic updates.
struct Log {
  static constexpr std::uint64_t capacity = mebibyte + largest_record;

  std::uint32_t has_failed = 0, has_dropped = 0;
  alignas(RecordHeader) char ring[capacity]{};
};

struct Output {
  Log* log;
  std::uint64_t* end;  ///< In device memory: the bytes of all records so far.
  std::uint64_t limit; ///< A record that would start here or later is dropped.
};

/// One directive of a printf format, such as "%-*.3ld".
struct Directive {
  constexpr explicit Directive(const char* percent) : letter(percent + 1) {
    for (; is_one_of("-+ #'.*0123456789"); ++letter) {
      stars += *letter == '*';
      if (*letter == '.')
        precision = 0;
      else if (precision >= 0 && *letter == '*')
        has_star_precision = true;
      else if (precision >= 0 && precision < std::int32_t{largest_record})
        precision = 10 * precision + (*letter - '0');
    }
    for (; is_one_of("hjltz"); ++letter) is_long = *letter != 'h';
  }

  constexpr bool is_one_of(const char* letters) const {
    while (*letters != 0 && *letters != *letter) ++letters;
    return *letters != 0;
  }

  /// Its stars come first.
  constexpr unsigned value_count() const { return stars + (*letter != '%'); }
  constexpr bool takes_string() const { return *letter == 's' && !is_long; }

  const char* letter; ///< Or the end of the format.
  unsigned stars = 0;
  std::int32_t precision = -1;
  bool has_star_precision = false, is_long = false;
};

} // namespace cliffless::amdgpu_abi
