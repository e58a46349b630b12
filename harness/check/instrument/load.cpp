#include "harness/check/instrument/load.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/MemoryBuffer.h>

#include <algorithm>
#include <stdexcept>

#include "harness/check/driver/inconclusive.h"
#include "harness/check/instrument/names.h"

namespace heaphammer::check {
namespace {

struct LoadedUnit {
  bool Defines(llvm::StringRef name) const {
    const llvm::GlobalValue* symbol = module->getNamedValue(name);
    return symbol != nullptr && !symbol->isDeclarationForLinker() && !symbol->hasLocalLinkage();
  }

  std::string source;
  std::unique_ptr<llvm::Module> module;
};

LoadedUnit ReadUnit(const InstrumentRequest::Unit& unit, llvm::LLVMContext& context) {
  const auto unreadable = [&](const std::string& why) {
    return Inconclusive("cannot read " + unit.bitcode + " (" + why + "); delete it and try again");
  };
  const auto bytes = llvm::MemoryBuffer::getFile(unit.bitcode);
  if (!bytes) throw unreadable(bytes.getError().message());
  auto module = llvm::parseBitcodeFile(**bytes, context);
  if (!module) throw unreadable(llvm::toString(module.takeError()));
  return {unit.source, std::move(*module)};
}

// A build that makes an allocator often makes programs to test it too, and those are not the subject.
void DropTestPrograms(std::vector<LoadedUnit>& units, const std::string& prefix) {
  const bool has_allocator = std::ranges::any_of(units, [&](const LoadedUnit& unit) {
    return !unit.Defines("main") && (unit.Defines("hh_create") || unit.Defines(prefix + "malloc"));
  });
  if (has_allocator) std::erase_if(units, [](const LoadedUnit& unit) { return unit.Defines("main"); });
}

std::vector<llvm::StringRef> StrongDefinitions(const llvm::Module& module) {
  std::vector<llvm::StringRef> names;
  for (const llvm::GlobalValue& symbol : module.global_values()) {
    if (symbol.hasExternalLinkage() && !symbol.isDeclaration()) names.push_back(symbol.getName());
  }
  return names;
}

}  // namespace

std::unique_ptr<llvm::Module> LoadUnits(const InstrumentRequest& request, llvm::LLVMContext& context) {
  std::vector<LoadedUnit> units;
  units.reserve(request.units.size());
  for (const InstrumentRequest::Unit& unit : request.units) units.push_back(ReadUnit(unit, context));
  if (request.is_whole_build) DropTestPrograms(units, request.prefix);

  std::unique_ptr<llvm::Module> linked;
  llvm::StringMap<std::string> definers;
  for (LoadedUnit& unit : units) {
    const std::vector<llvm::StringRef> names = StrongDefinitions(*unit.module);
    const auto is_defined = [&](llvm::StringRef name) { return definers.contains(name); };
    if (const auto again = std::ranges::find_if(names, is_defined); again != names.end()) {
      // Such as a file that includes all the others, for a build in one piece.
      if (request.is_whole_build && *again != "main" && std::ranges::all_of(names, is_defined)) continue;
      throw std::invalid_argument(definers[*again] + " and " + unit.source + " both define " + ReadableName(*again) +
                                  "; give only the files that are linked together");
    }
    for (const llvm::StringRef name : names) definers[name] = unit.source;
    if (linked == nullptr) {
      linked = std::move(unit.module);
    } else if (llvm::Linker::linkModules(*linked, std::move(unit.module))) {
      throw std::invalid_argument(unit.source + " does not link with the files before it");
    }
  }
  return linked;
}

}  // namespace heaphammer::check
