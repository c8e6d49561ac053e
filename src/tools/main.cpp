#include "tools/commands.hpp"

#include <exception>
#include <iostream>
#include <string>
#include <vector>

namespace {

constexpr const char* usage = R"(Usage: cliffless COMMAND

  devices     List the SYCL devices, and say why any cannot be used
  explain     Run a program, and say where its time went and what to fix
  check       Run a program, and report the faults of its kernels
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

int check(std::vector<std::string> command) {
  if (!command.empty() && command[0] == "--")
    command.erase(command.begin());
  else if (!command.empty() && command[0].starts_with('-'))
    return command[0] == "--help" ? print(usage) : reject("unknown option \"" + command[0] + "\"");
  return command.empty() ? reject("check needs a program") : cliffless::check_program(command);
}

} // namespace

int main(int argc, char** argv) try {
  if (argc < 2) return reject("no command");
  const std::string command = argv[1];
  const std::vector<std::string> arguments(argv + 2, argv + argc);
  if (command == "explain") return cliffless::explain_program(arguments);
  if (command == "check") return check(arguments);
  if (argc > 2) return reject("unexpected argument \"" + std::string(argv[2]) + "\"");
  if (command == "devices") return cliffless::list_devices();
  if (command == "--help" || command == "-h") return print(usage);
  if (command == "--version") return print("cliffless " CLIFFLESS_VERSION "\n");
  return reject("unknown command \"" + command + "\"");
} catch (const std::exception& error) {
  std::cerr << "cliffless: " << error.what() << "\n";
  return 1;
}
