#include "mock_hip.hpp"

#include "../mock_driver.hpp"
#include "devices/hip/driver.hpp"
#include "devices/hip/linker.hpp"
#include "support/error.hpp"

#include <cstring>
#include <elf.h>
#include <set>
#include <sys/mman.h>
#include <unistd.h>

namespace cliffless::gpu {

struct OpaqueFunction {
  hip::KernelMetadata metadata;
  std::string_view image; ///< The caller's own bytes, which HIP goes on using.
};

} // namespace cliffless::gpu

namespace cliffless::hip {

using namespace gpu;
using namespace mock;
using test::HipDefect;
using test::mock_hip;

namespace {

constexpr Status invalid_configuration{9}, invalid_direction{21}, invalid_image{200},
    no_binary_for_gpu{209}, not_found{500}, not_registered{713};
constexpr std::size_t local_bytes = 64 * kibibyte, page = 4096;

OpaqueContext only_context;
std::list<OpaqueFunction> functions;
std::map<const char*, std::size_t> reservations;
std::set<const void*> registered;

/// The GPU sees nothing of its memory until the compute driver has next updated the page tables.
struct Mapping {
  char* memory;
  bool has_access = false;
};
std::map<const char*, Mapping> mappings;

bool has(HipDefect defect) { return mock_hip().defect == defect; }

[[noreturn]] void crash(const char* cause) {
  std::fprintf(stderr, "the mock of HIP crashes: %s\n", cause);
  std::abort();
}

char* map_pages(void* address, std::size_t bytes, int protection, int flags, int file = -1) {
  void* start = mmap(address, bytes, protection, flags | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
  return start == MAP_FAILED ? nullptr : static_cast<char*>(start);
}

void update_page_tables() {
  if (has(HipDefect::page_tables_stay_stale)) return;
  for (const auto& [address, mapping] : mappings)
    if (mapping.has_access) blocks.at(address).view = mapping.memory;
}

/// Stores to such memory are lost, and loads give zeros.
bool is_stale(const void* address) {
  const Block* block = block_of(address);
  return block && !block->view &&
         mappings.contains(blocks.lower_bound(static_cast<const char*>(address))->first);
}

bool fits_its_block(const void* address, std::size_t bytes) {
  const Block* block = block_of(address);
  return !block || block == block_of(static_cast<const char*>(address) + bytes - 1);
}

bool is_reserved(const void* address) {
  const auto* byte = static_cast<const char*>(address);
  const auto after = reservations.upper_bound(byte);
  return after != reservations.begin() && byte < std::prev(after)->first + std::prev(after)->second;
}

void run_all_streams() {
  for (OpaqueStream& stream : streams) stream.run_until(stream.submitted);
}

template <typename T> Status set_memory(void* to, T value, std::size_t count, StreamHandle stream) {
  return call("hipMemset", [&] {
    if (!block_of(to) || !fits_its_block(to, count * sizeof value)) return Status::invalid_value;
    return is_stale(to) ? Status::success : enqueue_fill(to, value, count, stream);
  });
}

bool has_section(std::string_view image, const Elf64_Ehdr& header, std::string_view name) {
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  std::memcpy(sections.data(), &image[header.e_shoff], sections.size() * sizeof(Elf64_Shdr));
  const char* names = &image[sections.at(header.e_shstrndx).sh_offset];
  return std::ranges::any_of(
      sections, [&](const Elf64_Shdr& section) { return names + section.sh_name == name; });
}

/// HIP is given no size, and takes the end of the section headers for it.
Status load_code_object(const void* image, OpaqueFunction& function) try {
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  constexpr unsigned hsa_abi = 64, code_object_5 = 3;
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_DYN ||
      header.e_machine != EM_AMDGPU || header.e_ident[EI_OSABI] != hsa_abi ||
      header.e_ident[EI_ABIVERSION] > code_object_5)
    return invalid_image;
  function.image = {static_cast<const char*>(image),
                    header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize};
  if (!has_section(function.image, header, ".strtab")) return invalid_image;
  function.metadata = metadata_of(function.image);

  // A feature that the code does not name may be either way.
  const std::string& own = mock_hip().architecture;
  std::string_view wanted = function.metadata.target;
  wanted.remove_prefix(wanted.find("--") + 2);
  if (wanted.substr(0, wanted.find(':')) != own.substr(0, own.find(':'))) return no_binary_for_gpu;
  for (const char* feature : {":sramecc+", ":sramecc-", ":xnack+", ":xnack-"})
    if (wanted.find(feature) != std::string::npos && own.find(feature) == std::string::npos)
      return no_binary_for_gpu;
  return Status::success;
} catch (const Error&) {
  return invalid_image;
}

Status check_launch(const KernelMetadata& kernel, std::array<unsigned, 3> grid,
                    std::array<unsigned, 3> block, unsigned shared_bytes) {
  const std::uint64_t threads = std::uint64_t{block[0]} * block[1] * block[2];
  if (grid[0] > INT32_MAX || std::max(grid[1], grid[2]) > INT32_MAX / 1024)
    return Status::invalid_value;
  if (std::uint64_t{grid[0]} * block[0] > UINT32_MAX || threads == 0 || std::ranges::min(grid) == 0)
    return invalid_configuration;
  if (shared_bytes > local_bytes || threads > 1024) return Status::invalid_value;
  if (threads > kernel.most_threads) return Status::launch_failed;
  if (shared_bytes + kernel.static_local_bytes > local_bytes) crash("too much local memory");
  if (kernel.parameters.at(amdgpu_abi::launch).size != sizeof(LaunchArguments))
    crash("the kernel takes other parameters");
  return Status::success;
}

} // namespace

extern "C" {

Status hipRuntimeGetVersion(int* version) {
  return call("hipRuntimeGetVersion", [&] { *version = 60'342'134; });
}

Status hipDrvGetErrorName(Status, const char** name) {
  return call("hipDrvGetErrorName", [&] { *name = "hipErrorMock"; });
}

Status hipDrvGetErrorString(Status status, const char** text) {
  return call("hipDrvGetErrorString",
              [&] { *text = status == Status::out_of_memory ? "out of memory" : "the cause"; });
}

Status hipGetDeviceCount(int* count) {
  return call("hipGetDeviceCount", [&] { *count = 1; });
}

Status hipGetDevicePropertiesR0000(LegacyProperties* properties, DeviceHandle device) {
  *properties = {{"Mock Radeon"}, mock_gpu().memory_bytes, {}, {}, {}};
  mock_hip().architecture.copy(properties->architecture.data(), 255);
  return success_if(device == 0);
}

Status hipDeviceGetUuid(std::array<unsigned char, 16>* uuid, DeviceHandle) {
  uuid->fill('7');
  return Status::success;
}

Status hipDeviceGetAttribute(int* value, DeviceAttribute attribute, DeviceHandle) {
  *value = [&]() -> int {
    using enum DeviceAttribute;
    switch (attribute) {
    case max_shared_bytes: return local_bytes;
    case compute_units: return test::MockGpu::multiprocessors;
    case wavefront_size: return mock_hip().architecture.starts_with("gfx9") ? 64 : 32;
    case manages_virtual_memory: return !has(HipDefect::no_virtual_memory);
    case l2_cache_bytes: return 4 * mebibyte;
    case clock_khz:
    case memory_clock_khz: return 1'000'000;
    case pci_domain:
    case pci_slot: return 0;
    case pci_bus: return 0x0C;
    case memory_bus_bits:
    case max_block_x:
    case max_block_y:
    case max_block_z:
    case max_threads_per_block: return 1024;
    }
    return -1;
  }();
  return success_if(*value >= 0);
}

Status hipDevicePrimaryCtxRetain(ContextHandle* context, DeviceHandle) {
  return call("hipDevicePrimaryCtxRetain", [&] { *context = &only_context; });
}

Status hipCtxGetCurrent(ContextHandle* context) {
  return call("hipCtxGetCurrent", [&] { *context = &only_context; });
}

Status hipCtxSetCurrent(ContextHandle context) { return success_if(context == &only_context); }

Status hipDeviceSynchronize() { return call("hipDeviceSynchronize", run_all_streams); }

Status hipMemGetInfo(std::size_t* available, std::size_t* total) {
  return call("hipMemGetInfo", [&] {
    *available = available_bytes();
    *total = mock_gpu().memory_bytes;
  });
}

Status hipMalloc(void** address, std::size_t bytes) {
  return call("hipMalloc", [&] { return allocate(address, bytes, Place::device); });
}

Status hipHostMalloc(void** address, std::size_t bytes, unsigned flags) {
  return call("hipHostMalloc", [&] {
    if (flags != host_portable_and_mapped) crash("the memory may not be coherent");
    update_page_tables();
    return allocate(address, bytes, Place::pinned);
  });
}

Status hipFree(void* address) {
  return call("hipFree", [&] {
    run_all_streams();
    return release(address, Place::device);
  });
}

Status hipHostFree(void* address) {
  return call("hipHostFree", [&] {
    run_all_streams();
    return release(address, Place::pinned);
  });
}

Status hipHostRegister(void* address, std::size_t bytes, unsigned flags) {
  return call("hipHostRegister", [&] {
    if (bytes == 0 || flags > 15 || is_reserved(address) || block_of(address) ||
        msync(address, bytes, MS_ASYNC) != 0)
      return Status::invalid_value;
    blocks[static_cast<const char*>(address)] = {bytes, Place::pinned};
    registered.insert(address);
    return Status::success;
  });
}

Status hipHostUnregister(void* address) {
  return call("hipHostUnregister", [&] {
    run_all_streams();
    return success_if(registered.erase(address) && blocks.erase(static_cast<const char*>(address)),
                      not_registered);
  });
}

Status hipMemCreate(PhysicalHandle* handle, std::size_t bytes, const PhysicalProperties* properties,
                    std::uint64_t flags) {
  return call("hipMemCreate", [&] {
    if (bytes == 0 || flags != 0 || properties->is_pinned != 1 ||
        properties->location.type != Location::Type::device || properties->location.id != 0)
      return Status::invalid_value;
    const Status status = create_physical(handle, bytes, properties->location);
    mock_hip().physical_handles += status == Status::success;
    return status;
  });
}

Status hipMemRelease(PhysicalHandle handle) {
  return call("hipMemRelease", [&] {
    if (close(handle) != 0) crash("the handle has been released");
    --mock_hip().physical_handles;
  });
}

/// It ignores the alignment.
Status hipMemAddressReserve(void** address, std::size_t bytes, std::size_t, void* wish,
                            std::uint64_t flags) {
  return call("hipMemAddressReserve", [&] {
    if (flags != 0 || bytes == 0 || bytes % page != 0) return Status::invalid_value;
    constexpr int kind = MAP_PRIVATE | MAP_NORESERVE;
    char* start = wish && !has(HipDefect::ignores_wished_addresses)
                      ? map_pages(wish, bytes, PROT_NONE, kind | MAP_FIXED_NOREPLACE)
                      : nullptr;
    if (!start) start = map_pages(nullptr, bytes, PROT_NONE, kind);
    if (!start) return Status::out_of_memory;
    *address = start;
    reservations[start] = bytes;
    ++mock_hip().reservations;
    return Status::success;
  });
}

Status hipMemAddressFree(void* address, std::size_t) {
  return call("hipMemAddressFree", [&] {
    const auto reservation = reservations.extract(static_cast<const char*>(address));
    if (!reservation) crash("the addresses are not reserved");
    if (mappings.contains(reservation.key())) crash("the addresses are still mapped");
    munmap(address, reservation.mapped());
    --mock_hip().reservations;
  });
}

/// It hides most of its failures.
Status hipMemMap(void* address, std::size_t bytes, std::size_t offset, PhysicalHandle handle,
                 std::uint64_t flags) {
  return call("hipMemMap", [&] {
    if (offset != 0 || flags != 0) return Status::invalid_value;
    if (!is_reserved(address) || block_of(address) || has(HipDefect::map_fails_silently))
      return Status::success;
    constexpr int access = PROT_READ | PROT_WRITE;
    const auto* start = static_cast<const char*>(address);
    blocks[start] = {bytes, Place::device};
    mappings[start] = {map_pages(nullptr, bytes, access, MAP_SHARED, handle)};
    if (has(HipDefect::maps_on_the_host_too))
      map_pages(address, bytes, access, MAP_SHARED | MAP_FIXED, handle);
    return Status::success;
  });
}

Status hipMemUnmap(void* address, std::size_t bytes) {
  return call("hipMemUnmap", [&] {
    const auto mapping = mappings.extract(static_cast<const char*>(address));
    if (!mapping || blocks.at(mapping.key()).bytes != bytes) crash("the addresses are not mapped");
    munmap(mapping.mapped().memory, bytes);
    blocks.erase(mapping.key());
    if (has(HipDefect::never_frees_physical_memory)) mock_gpu().memory_bytes -= bytes;
  });
}

Status hipMemSetAccess(void* address, std::size_t bytes, const AccessRight* right, std::size_t) {
  return call("hipMemSetAccess", [&] {
    const auto mapping = mappings.find(static_cast<const char*>(address));
    if (mapping == mappings.end() || block_of(address)->bytes != bytes ||
        right->user.type != Location::Type::device || right->user.id != 0)
      return Status::invalid_value;
    mapping->second.has_access = true;
    return Status::success;
  });
}

Status hipPointerGetAttributes(PointerAttributes* attributes, const void* address) {
  return call("hipPointerGetAttributes", [&] {
    *attributes = {};
    if (const Block* block = block_of(address)) {
      const bool is_host = block->place == Place::pinned;
      attributes->type = is_host ? MemoryType::host : MemoryType::device;
      attributes->device_address =
          pointer_to(address_of(address) +
                     (is_host && has(HipDefect::registers_at_other_addresses) ? page : 0));
    }
    return success_if(address != nullptr);
  });
}

Status hipMemGetAddressRange(void** start, std::size_t* bytes, const void* address) {
  return call("hipMemGetAddressRange", [&] {
    if (!block_of(address)) return not_found;
    const auto& [first, block] = *blocks.lower_bound(static_cast<const char*>(address));
    *start = registered.contains(first) ? nullptr : pointer_to(address_of(first));
    *bytes = block.bytes;
    return Status::success;
  });
}

Status hipMemcpyAsync(void* to, const void* from, std::size_t bytes, CopyKind kind,
                      StreamHandle stream) {
  return call("hipMemcpyAsync", [&] {
    if (kind != CopyKind::inferred) return invalid_direction;
    if (bytes == 0) return Status::success;
    if (!fits_its_block(to, bytes) || !fits_its_block(from, bytes)) return Status::invalid_value;
    const auto is_on_gpu = [](const void* address) {
      return block_of(address) && block_of(address)->place == Place::device;
    };
    if (is_on_gpu(to) != is_on_gpu(from))
      (is_on_gpu(to) ? mock_hip().uploaded_bytes : mock_hip().downloaded_bytes) += bytes;

    if (is_stale(to)) return Status::success;
    if (is_stale(from))
      stream->enqueue([=, to = as_the_gpu_sees(to)] { std::memset(to, 0, bytes); });
    else if (has(HipDefect::copies_small_sizes_on_the_host) && bytes == 8)
      stream->enqueue([=] { std::memcpy(to, from, bytes); });
    else
      enqueue_copy(to, from, bytes, stream);
    if (!block_of(to) || !block_of(from)) stream->run_until(stream->submitted);
    return Status::success;
  });
}

Status hipMemsetD8Async(void* to, unsigned char value, std::size_t count, StreamHandle stream) {
  return set_memory(to, value, count, stream);
}

Status hipMemsetD16Async(void* to, unsigned short value, std::size_t count, StreamHandle stream) {
  return set_memory(to, value, count, stream);
}

Status hipMemsetD32Async(void* to, unsigned value, std::size_t count, StreamHandle stream) {
  return set_memory(to, value, count, stream);
}

Status hipStreamCreateWithFlags(StreamHandle* stream, unsigned flags) {
  return call("hipStreamCreateWithFlags", [&] {
    *stream = &streams.emplace_back();
    return success_if(flags <= stream_non_blocking);
  });
}

Status hipStreamDestroy(StreamHandle stream) {
  return call("hipStreamDestroy", [&] { stream->discard(); });
}

Status hipStreamQuery(StreamHandle stream) {
  return call("hipStreamQuery",
              [&] { return success_if(stream->commands.empty(), Status::not_ready); });
}

Status hipStreamSynchronize(StreamHandle stream) {
  return call("hipStreamSynchronize", [&] { stream->run_until(stream->submitted); });
}

Status hipStreamWaitEvent(StreamHandle stream, EventHandle event, unsigned flags) {
  return call("hipStreamWaitEvent", [&] {
    enqueue_wait(stream, event);
    return success_if(flags == 0);
  });
}

Status hipEventCreateWithFlags(EventHandle* event, unsigned flags) {
  return call("hipEventCreateWithFlags", [&] {
    *event = &events.emplace_back(OpaqueEvent{(flags & event_without_timing) == 0});
  });
}

Status hipEventRecord(EventHandle event, StreamHandle stream) {
  return call("hipEventRecord", [&] { enqueue_record(event, stream); });
}

Status hipEventQuery(EventHandle event) {
  return call("hipEventQuery",
              [&] { return success_if(event->has_happened(), Status::not_ready); });
}

Status hipEventSynchronize(EventHandle event) {
  return call("hipEventSynchronize", [&] { event->stream->run_until(event->position); });
}

Status hipEventElapsedTime(float* milliseconds, EventHandle start, EventHandle end) {
  return call("hipEventElapsedTime", [&] { return elapsed_time(milliseconds, start, end); });
}

/// A module is its one function.
Status hipModuleLoadData(ModuleHandle* module, const void* image) {
  return call("hipModuleLoadData", [&] {
    *module = reinterpret_cast<ModuleHandle>(&functions.emplace_back());
    return load_code_object(image, functions.back());
  });
}

Status hipModuleGetFunction(FunctionHandle* function, ModuleHandle module, const char* name) {
  *function = reinterpret_cast<FunctionHandle>(module);
  return success_if((*function)->metadata.name == name, not_found);
}

Status hipFuncGetAttribute(int* value, FunctionAttribute attribute, FunctionHandle function) {
  const KernelMetadata& kernel = function->metadata;
  switch (attribute) {
  case FunctionAttribute::max_threads_per_block: *value = kernel.most_threads; break;
  case FunctionAttribute::static_shared_bytes: *value = kernel.static_local_bytes; break;
  case FunctionAttribute::stack_bytes: *value = kernel.private_bytes; break;
  case FunctionAttribute::registers: *value = kernel.vector_registers; break;
  default: return Status::invalid_value;
  }
  return Status::success;
}

Status hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* count, FunctionHandle, int threads,
                                                          std::size_t) {
  if (threads <= 0) return Status::invalid_value;
  *count = test::MockGpu::resident_threads / threads;
  return Status::success;
}

Status hipModuleLaunchKernel(FunctionHandle function, unsigned x, unsigned y, unsigned z,
                             unsigned block_x, unsigned block_y, unsigned block_z,
                             unsigned shared_bytes, StreamHandle stream, void** parameters,
                             void** extra) {
  return call("hipModuleLaunchKernel", [&] {
    const KernelMetadata& kernel = function->metadata;
    if (!parameters || extra) return Status::invalid_value;
    if (!function->image.starts_with(ELFMAG)) crash("the code object has been freed");
    const std::array grid = {x, y, z}, block = {block_x, block_y, block_z};
    if (const Status status = check_launch(kernel, grid, block, shared_bytes);
        status != Status::success)
      return status;
    // Each parameter is read with the size that the code declares.
    std::string packed;
    for (std::size_t index = 0; index < kernel.parameters.size(); ++index)
      packed.append(static_cast<const char*>(parameters[index]), kernel.parameters[index].size);
    if (kernel.has_output())
      mock_hip().output = parameter<amdgpu_abi::Output>(parameters, amdgpu_abi::output);
    enqueue_launch(grid, block, shared_bytes, parameters, stream);
    return Status::success;
  });
}

} // extern "C"
} // namespace cliffless::hip

cliffless::test::MockHip& cliffless::test::mock_hip() {
  static MockHip& hip = *[] {
    auto* made = new MockHip;
    if (const char* chosen = std::getenv("MOCK_HIP_ARCH")) made->architecture = chosen;
    return made;
  }();
  return hip;
}
