#include "support/arithmetic.hpp"
#include "tools/commands.hpp"

#include <cliffless/devices.hpp>
#include <sycl/device.hpp>

#include <charconv>
#include <iostream>

namespace {

constexpr const char* usage = R"(Usage: cliffless COMMAND

  devices     List the SYCL devices, and say why any cannot be used
  explain     Run a program, and say where its time went and what to fix
  check       Run a program, and report the faults of its kernels
  selftest    Test each device against the host, time it, and print a report
                --seed N      Choose other sizes and data
                --no-timing   Leave out the timings
  --help      Show this text
  --version   Show the version

Programs are compiled with cliffless++.
)";

int print(const char* text) {
  std::cout << text;
  return 0;
}

int reject(const std::string& problem) {
  std::cerr << "cliffless: " << problem << "\n\n" << usage;
  return 2;
}

void describe(const sycl::device& device, bool is_default) {
  namespace info = sycl::info::device;
  const bool is_opencl = device.get_backend() == sycl::backend::opencl;
  const bool is_hip = device.get_backend() == sycl::backend::ext_oneapi_hip;
  std::cout << (device.is_gpu() ? "gpu  " : "cpu  ") << device.get_info<info::name>()
            << (is_opencl ? ", through OpenCL" : "") << (is_hip ? ", through HIP" : "")
            << (is_default ? " (default)" : "") << "\n     "
            << device.get_info<info::max_compute_units>()
            << (is_opencl || is_hip ? " compute units, "
                : device.is_gpu()   ? " multiprocessors, "
                                    : " threads, ")
            << device.get_info<info::global_mem_size>() / cliffless::mebibyte << " MiB of memory, "
            << device.get_info<info::local_mem_size>() / cliffless::kibibyte
            << " KiB of local memory";
  if (device.is_gpu() || is_opencl) std::cout << ", " << device.get_info<info::driver_version>();
  std::cout << "\n";
}

/// Fails if there is no device.
int list_devices() {
  const auto devices = sycl::device::get_devices();
  for (const sycl::device& device : devices) describe(device, device == sycl::device());
  if (devices.empty()) std::cout << "no device can be used\n";
  for (const std::string& problem : cliffless::device_problems())
    std::cout << "note: " << problem << "\n";
  return devices.empty() ? 1 : 0;
}

int check(std::vector<std::string> command) {
  if (!command.empty() && command[0] == "--")
    command.erase(command.begin());
  else if (!command.empty() && command[0].starts_with('-'))
    return command[0] == "--help" ? print(usage) : reject("unknown option \"" + command[0] + "\"");
  return command.empty() ? reject("check needs a program") : cliffless::check_program(command);
}

int selftest(const std::vector<std::string>& arguments) {
  cliffless::SelftestOptions options;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == "--help") return print(usage);
    if (arguments[i] == "--no-timing") {
      options.timing = false;
      continue;
    }
    if (arguments[i] != "--seed") return reject("unknown option \"" + arguments[i] + "\"");
    const std::string text = ++i < arguments.size() ? arguments[i] : "";
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), options.seed);
    if (error != std::errc() || end != text.data() + text.size())
      return reject("--seed needs a number from 0 to 4294967295, not \"" + text + "\"");
  }
  return cliffless::run_selftest(options);
}

} // namespace

int main(int argc, char** argv) try {
  if (argc < 2) return reject("no command");
  const std::string command = argv[1];
  const std::vector<std::string> arguments(argv + 2, argv + argc);
  if (command == "explain") return cliffless::explain_program(arguments);
  if (command == "check") return check(arguments);
  if (command == "selftest") return selftest(arguments);
  if (argc > 2) return reject("unexpected argument \"" + std::string(argv[2]) + "\"");
  if (command == "devices") return list_devices();
  if (command == "--help" || command == "-h") return print(usage);
  if (command == "--version") return print("cliffless " CLIFFLESS_VERSION "\n");
  return reject("unknown command \"" + command + "\"");
} catch (const std::exception& error) {
  std::cerr << "cliffless: " << error.what() << "\n";
  return 1;
}
