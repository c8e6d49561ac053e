// What a driver says of a device's hardware. Only programs ask: the runtime needs none of it.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>

namespace cliffless {

inline constexpr std::uint32_t amd_vendor_id = 0x1002, intel_vendor_id = 0x8086,
                               nvidia_vendor_id = 0x10de;

/// The names are those of sycl_ext_intel_device_info.
struct Hardware {
  std::optional<std::uint32_t> device_id;
  std::optional<std::array<unsigned char, 16>> uuid;
  std::optional<std::string> pci_address;
  std::optional<std::uint32_t> gpu_eu_simd_width, gpu_eu_count, gpu_slices, gpu_subslices_per_slice,
      gpu_eu_count_per_subslice, gpu_hw_threads_per_eu;
  std::optional<std::uint64_t> max_mem_bandwidth;                   ///< In bytes a second.
  std::optional<std::uint32_t> memory_clock_rate, memory_bus_width; ///< In MHz, and in bits.
  bool knows_available_bytes = false;
};

inline std::string pci_address(unsigned domain, unsigned bus, unsigned device, unsigned function) {
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.%x", domain, bus, device, function);
  return text.data();
}

/// What Linux says of the device at a PCI address.
std::optional<std::uint32_t> pci_device_id_at(const std::string& address);
/// Whether Linux has a driver for a card of this vendor. `root` stands for that of the file system.
bool has_graphics_card(std::uint32_t vendor_id, const std::string& root = "/");

/// For a device that has no PCI id: a 32-bit FNV-1a hash.
inline std::uint32_t device_id_from(const std::string& name, std::uint32_t compute_units) {
  std::uint32_t hash = 0x811C9DC5;
  for (const unsigned char letter : name + "/" + std::to_string(compute_units))
    hash = (hash ^ letter) * 0x01000193;
  return hash;
}

} // namespace cliffless
