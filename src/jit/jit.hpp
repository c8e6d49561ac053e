// From a kernel's image and a launch to code that a device can run.
#pragma once

#include "devices/device.hpp"
#include "jit/allocation_finder.hpp"

namespace cliffless {

class Compilation;

/// The variant of a kernel that suits this launch: from memory, from the disk cache or newly
/// compiled. Thread-safe. A hit in memory allocates nothing and waits for no compilation.
const Executable& executable_for(Device& device, KernelImage& image,
                                 std::span<const std::byte> closure, const Geometry& geometry,
                                 const AllocationFinder& allocations);

/// One of the first two is null.
struct FutureExecutable {
  const Executable* executable = nullptr;
  std::shared_ptr<Compilation> compilation{};
  bool has_started_compilation = false;
  std::uint64_t identity = 0; ///< As Launch::identity.
};

/// As executable_for(), but it leaves a compilation to other threads. The exception is a launch
/// that the device may refuse, as the program must get that error from its own call.
FutureExecutable start_executable_for(Device& device, KernelImage& image,
                                      std::span<const std::byte> closure, const Geometry& geometry,
                                      const AllocationFinder& allocations);

/// Whether only the compiled code can tell if the device takes this launch.
bool may_be_refused(const Device& device, const Signature& signature, const Geometry& geometry);

/// A variant that assumes nothing, for a program that wants to see a kernel's native object. It is
/// never launched.
const Executable& general_executable_for(Device& device, KernelImage& image);

/// False if an earlier run with this disk cache has asked the same.
bool is_first_run_with(const KernelImage& image);
/// Has another thread prepare a kernel that may be launched soon. The image may then go.
void prepare_ahead(const KernelImage& image);

/// As linked_image(), but it takes no lock once it is known.
KernelImage& lasting_image(KernelImage& image);

/// Both live as long as the process.
const PreparedKernel& prepared_kernel_of(KernelImage& image);
const Signature& signature_of(KernelImage& image);

} // namespace cliffless
