#include "frontend/driver/command_line.hpp"

#include "frontend/driver/flags.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <optional>
#include <span>

namespace cliffless::driver {
namespace {

std::optional<Flag> find_flag(std::string_view argument) {
  for (const Flag& flag : flags) {
    const bool is_prefix = flag.value == Value::joined || flag.value == Value::both;
    if (is_prefix ? argument.starts_with(flag.spelling) : argument == flag.spelling) return flag;
  }
  if (std::ranges::count(flags_with_values, argument) == 0) return std::nullopt;
  return Flag{argument, Value::separate, Action::keep};
}

bool ends_with_any(std::string_view text, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](auto ending) { return text.ends_with(ending); });
}

bool is_before_cxx17(std::string_view standard) {
  return ends_with_any(standard, {"++98", "++03", "++0x", "++11", "++1y", "++14"});
}

class Translator {
public:
  void read(std::span<const std::string> arguments) {
    while (!arguments.empty()) {
      const std::string& argument = arguments.front();
      const std::optional<Flag> flag = find_flag(argument);
      const bool takes_next =
          flag && (flag->value == Value::separate || flag->value == Value::both);
      const std::size_t count = takes_next ? 2 : 1;
      if (arguments.size() < count)
        throw Error(Error::Kind::invalid, "argument to '" + argument + "' is missing");

      if (flag)
        apply(*flag, arguments.first(count));
      else
        keep_unlisted(argument);
      arguments = arguments.subspan(count);
    }
  }

  ClangCommand finish(const std::filesystem::path& root) && {
    // Intel's compiler lets -no-fma stand whatever -fp-model follows it.
    if (forbids_fma_) add({"-ffp-contract=off"});

    const std::string library = root / "lib";
    const std::string plugin = library + "/cliffless-extract.so";
    // Clang warns of compiler flags when it only links or assembles.
    add({"--start-no-unused-arguments", "-fplugin=" + plugin, "-fpass-plugin=" + plugin,
         "-DSYCL_LANGUAGE_VERSION=202012L", "-D__SYCL_SINGLE_SOURCE__=1"});
    if (limits_fma_) add({"-fplugin-arg-cliffless-contract-on"});
    if (const std::optional<std::string> action = preprocessor_action())
      add({"-Xpreprocessor", "-plugin", "-Xpreprocessor", *action});
    // Named, the system's folders would come before those of the C++ library, and break it.
    const bool is_system = root == "/usr";
    if (!is_system) add({"-isystem", root / "include"});
    // Intel's floating-point flags are meant to be combined.
    if (has_intel_flags_ || forbids_fma_) add({"-Wno-overriding-option"});
    add({"--end-no-unused-arguments"});

    if (may_link_ && has_linker_input_) {
      // What follows it would be an entry of the rpath that is relative to the working directory.
      if (library.find(':') != std::string::npos)
        throw Error(Error::Kind::invalid, "a program cannot find its libraries in " + library +
                                              ": move Cliffless to a folder without a colon");
      add({"-lcliffless"});
      if (!is_system) add({"-Xlinker", "-rpath", "-Xlinker", library, "-L" + library});
    } else if (may_link_ && has_header_) {
      // Or Clang would link the flags from its configuration file, such as conda-forge's has.
      add({"-c"});
    }
    return std::move(command_);
  }

private:
  void add(std::span<const std::string> words) {
    command_.arguments.insert(command_.arguments.end(), words.begin(), words.end());
  }
  void add(std::initializer_list<std::string> words) { add(std::span(words)); }

  /// Ours, for a job that only preprocesses: see plugin/preprocessor_actions.cpp.
  std::optional<std::string> preprocessor_action() const {
    if (lists_dependencies_) return "cliffless-dependencies";
    const bool prints_macros = std::ranges::any_of(command_.arguments, [](const std::string& word) {
      return word == "-dM" || word.ends_with(",-dM");
    });
    if (preprocesses_ && !prints_macros) return "cliffless-text";
    return std::nullopt;
  }

  void keep_unlisted(const std::string& argument) {
    add({argument});
    if (argument.starts_with("-l") || argument.starts_with("-Wl,")) has_linker_input_ = true;
    if (argument.starts_with('-') && argument != "-") return;
    // A header is precompiled, and not linked.
    const bool is_header = language_ == "none"
                               ? ends_with_any(argument, {".h", ".hh", ".hpp", ".hxx"})
                               : language_.ends_with("-header");
    (is_header ? has_header_ : has_linker_input_) = true;
  }

  void apply(const Flag& flag, std::span<const std::string> words) {
    const std::string value = words.size() == 2 ? words[1] : words[0].substr(flag.spelling.size());
    const std::string text(flag.text);
    switch (flag.action) {
    case Action::keep: add(words); break;
    case Action::drop: break;
    case Action::replace:
      add({text + value});
      has_intel_flags_ = true;
      break;
    case Action::refuse:
      throw Error(Error::Kind::invalid, "'" + words[0] + "' is not supported: " + text);
    case Action::no_link:
    case Action::preprocess:
    case Action::list_dependencies:
      add(words);
      may_link_ = false;
      preprocesses_ |= flag.action == Action::preprocess;
      lists_dependencies_ |= flag.action == Action::list_dependencies;
      break;
    case Action::save_temps:
      add(words);
      preprocesses_ = true;
      break;
    case Action::standard: choose_standard(value); break;
    case Action::language:
      add(words);
      language_ = value;
      break;
    case Action::dpcpp_macros:
      // Not __INTEL_LLVM_COMPILER, from which programs conclude that ESIMD and more are there.
      add({"--start-no-unused-arguments", "-D__LIBSYCL_MAJOR_VERSION=8",
           "-D__LIBSYCL_MINOR_VERSION=0", "-D__LIBSYCL_PATCH_VERSION=0",
           "-D__SYCL_COMPILER_VERSION=20241205", "--end-no-unused-arguments"});
      break;
    case Action::fma_on: forbids_fma_ = false; break;
    case Action::fma_in_expressions:
      add(words);
      limits_fma_ = true;
      break;
    case Action::fma_off:
      if (!text.empty()) add({text});
      forbids_fma_ = true;
      break;
    }
  }

  void choose_standard(const std::string& standard) {
    std::string chosen = standard;
    command_.note.clear();
    if (is_before_cxx17(standard)) {
      chosen.replace(chosen.size() - 2, 2, "17");
      command_.note = "SYCL 2020 needs C++17: using -std=" + chosen + " for -std=" + standard;
    }
    add({"-std=" + chosen});
  }

  ClangCommand command_;
  std::string language_ = "none";
  bool may_link_ = true;
  bool preprocesses_ = false;
  bool lists_dependencies_ = false;
  bool has_linker_input_ = false;
  bool has_header_ = false;
  bool has_intel_flags_ = false;
  bool forbids_fma_ = false;
  bool limits_fma_ = false;
};

} // namespace

ClangCommand translate(const Arguments& arguments, const std::filesystem::path& root) {
  Translator translator;
  translator.read(arguments);
  return std::move(translator).finish(root);
}

} // namespace cliffless::driver
