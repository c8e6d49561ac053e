#include "devices/cpu/loader.hpp"

#include "os/files.hpp"
#include "os/libraries.hpp"
#include "os/lifecycle.hpp"
#include "os/mappings.hpp"
#include "os/process.hpp"
#include "support/error.hpp"
#include "support/settings.hpp"

#include <llvm/ExecutionEngine/JITLink/ELF_x86_64.h>
#include <llvm/Support/FormatVariadic.h>

namespace cliffless::cpu {
namespace {

namespace jitlink = llvm::jitlink;
namespace orc = llvm::orc;

const std::vector<os::LoadedObject>& libraries() {
  return os::immortal_without_guard([] {
    std::vector<os::LoadedObject> loaded;
    for (const char* file : {"libm.so.6", "libc.so.6", "libsleef.so.3", "libgcc_s.so.1"})
      if (const std::optional<os::LoadedObject> object = os::Library(file).object())
        loaded.push_back(*object);
    return loaded;
  });
}

/// Asks the libraries themselves, so that no function of the user's with the same name is taken.
void* library_function(const std::string& name) {
  for (const os::LoadedObject& library : libraries())
    if (void* address = library.exported_function(name)) return address;
  return nullptr;
}

/// Gives perf a name for code that is in no file. perf looks only in /tmp, and other JITs may
/// share the file.
void add_to_perf_map(const jitlink::Symbol& function, const std::string& name) {
  os::append_to_own_file("/tmp/perf-" + std::to_string(os::process_id()) + ".map",
                         llvm::formatv("{0:x-} {1:x-} {2}\n", function.getAddress().getValue(),
                                       function.getSize(), name));
}

struct Outcome {
  LoadedObject loaded;
  std::string failure;
};

/// Answers each of JITLink's questions at once, so the link is over when link_ELF_x86_64 returns.
class ImmediateLink final : public jitlink::JITLinkContext {
public:
  ImmediateLink(const Symbols& provided, Outcome& outcome)
      : JITLinkContext(nullptr), provided_(provided), outcome_(outcome) {}

  jitlink::JITLinkMemoryManager& getMemoryManager() override {
    static auto* const manager = new jitlink::InProcessMemoryManager(os::page_bytes());
    return *manager;
  }

  jitlink::LinkGraphPassFunction getMarkLivePass(const llvm::Triple&) const override {
    return jitlink::markAllSymbolsLive;
  }

  void lookup(const LookupMap& wanted,
              std::unique_ptr<jitlink::JITLinkAsyncLookupContinuation> next) override {
    jitlink::AsyncLookupResult found;
    for (const auto& [name, flags] : wanted) {
      const auto own = provided_.find((*name).str());
      void* address = own != provided_.end() ? own->second : library_function((*name).str());
      if (!address) {
        next->run(llvm::createStringError("it calls " + *name + ", which no library provides"));
        return;
      }
      found[name] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
    }
    next->run(std::move(found));
  }

  llvm::Error notifyResolved(jitlink::LinkGraph& graph) override {
    for (const jitlink::Symbol* symbol : graph.defined_symbols()) {
      if (symbol->hasName() && symbol->getScope() != jitlink::Scope::Local)
        outcome_.loaded.symbols.emplace(*symbol->getName(), symbol->getAddress().toPtr<void*>());
      if (symbol->isCallable() && settings().perf_map) add_to_perf_map(*symbol, graph.getName());
    }
    for (const jitlink::Section& section : graph.sections())
      outcome_.loaded.sections.emplace(section.getName(),
                                       jitlink::SectionRange(section).getStart().toPtr<void*>());
    return llvm::Error::success();
  }

  void notifyFinalized(jitlink::JITLinkMemoryManager::FinalizedAlloc memory) override {
    memory.release();
  }

  void notifyFailed(llvm::Error error) override { outcome_.failure = toString(std::move(error)); }

private:
  const Symbols& provided_;
  Outcome& outcome_;
};

} // namespace

void load_libraries() { libraries(); }

LoadedObject load_object(std::string_view object, const std::string& kernel_name,
                         const Symbols& provided) {
  Outcome outcome;
  const auto names = std::make_shared<orc::SymbolStringPool>();
  if (!object.starts_with("\177ELF\2\1"))
    outcome.failure = "its code is not a 64-bit ELF object";
  else if (auto graph = jitlink::createLinkGraphFromELFObject_x86_64({object, kernel_name}, names))
    jitlink::link_ELF_x86_64(std::move(*graph), std::make_unique<ImmediateLink>(provided, outcome));
  else
    outcome.failure = toString(graph.takeError());

  if (!outcome.failure.empty())
    throw Error(Error::Kind::build, "cannot load kernel " + kernel_name + ": " + outcome.failure);
  return std::move(outcome.loaded);
}

} // namespace cliffless::cpu
