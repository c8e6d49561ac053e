#include "devices/hardware.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace cliffless {
namespace {

namespace fs = std::filesystem;

std::optional<std::uint32_t> id_in(const fs::path& file) {
  std::uint32_t id = 0;
  return std::ifstream(file) >> std::hex >> id ? std::optional(id) : std::nullopt;
}

} // namespace

std::optional<std::uint32_t> pci_device_id_at(const std::string& address) {
  return id_in("/sys/bus/pci/devices/" + address + "/device");
}

bool has_graphics_card(std::uint32_t vendor_id, const std::string& root) {
  std::error_code error;
  return std::ranges::any_of(fs::directory_iterator(fs::path(root) / "sys/class/drm", error),
                             [&](const fs::directory_entry& card) {
                               return id_in(card.path() / "device/vendor") == vendor_id;
                             });
}

} // namespace cliffless
