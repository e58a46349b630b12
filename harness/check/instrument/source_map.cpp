#include "harness/check/instrument/source_map.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include <filesystem>
#include <set>

#include "harness/check/instrument/library.h"
#include "harness/check/instrument/names.h"

namespace heaphammer::check {
namespace {

// The compiler's own helpers lack the sanitizer's attribute, though nobody has exempted them.
constexpr llvm::StringRef kCompilerHelpers = "_ZTW* _ZTh* _ZTv* __clang_*";

bool IsSystemHeader(const std::string& path) {
  // The compiler's paths to its headers go through symbolic links and "..".
  std::error_code error;
  return MatchesAny(std::filesystem::weakly_canonical(path, error).string(), "/usr/include/* /usr/lib/* /usr/lib64/*");
}

const llvm::Function* DefinedCallee(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && !callee->isDeclaration() ? callee : nullptr;
}

// Whether the instruction at most moves an operand or a result, such as the expected value of a CAS.
bool OnlyPassesValues(const llvm::Instruction& instruction) {
  const auto is_operand = [](const llvm::Value* value) {
    return !value->getType()->isPointerTy() || llvm::isa<llvm::Argument>(value) ||
           llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(value));
  };
  if (const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction)) return is_operand(address);
  if (LibraryCallee(instruction).starts_with("llvm.")) {
    return !instruction.mayReadOrWriteMemory() ||
           llvm::all_of(llvm::cast<llvm::CallBase>(instruction).args(), is_operand);
  }
  return !llvm::isa<llvm::CallBase>(instruction);
}

}  // namespace

SourceMap::SourceMap(const llvm::Module& module) {
  llvm::DenseMap<const llvm::DIFile*, bool> is_system;
  for (const llvm::Function& function : module) {
    const llvm::DISubprogram* subprogram = function.getSubprogram();
    if (subprogram == nullptr || function.isDeclaration()) continue;
    const auto [file, is_new] = is_system.try_emplace(subprogram->getFile());
    if (is_new) file->second = IsSystemHeader(PathOf(subprogram->getFile()));
    origins_[subprogram] = {.symbol = function.getName().str(),
                            .is_system = file->second,
                            .is_exempt = !function.hasFnAttribute(llvm::Attribute::SanitizeThread) &&
                                         !MatchesAny(function.getName(), kCompilerHelpers)};
  }
}

void SourceMap::MarkWrappersForInlining(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || !IsWrapper(function)) continue;
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

SourcePlace SourceMap::PlaceOf(const llvm::Instruction& instruction) {
  SourcePlace place;
  const llvm::DILocation* chosen = instruction.getDebugLoc().get();
  for (const llvm::DILocation* frame = chosen; frame != nullptr; frame = frame->getInlinedAt()) {
    const Origin& origin = origins_[frame->getScope()->getSubprogram()];
    if (origin.is_system || frame->getScope()->getSubprogram()->getLine() == 0) continue;
    // A wrapper is the place only if nothing of the user's calls it, as with the function of a thread.
    chosen = frame;
    place.is_users = true;
    place.is_exempt |= origin.is_exempt;
    if (!origin.is_wrapper) break;
  }
  const llvm::Function& function = *instruction.getFunction();
  const llvm::DISubprogram* subprogram =
      chosen != nullptr ? chosen->getScope()->getSubprogram() : function.getSubprogram();
  const std::string& symbol = origins_[subprogram].symbol;
  place.function = ReadableName(symbol.empty() ? function.getName() : symbol);
  if (chosen != nullptr && chosen->getLine() != 0) {
    place.file = PathOf(chosen->getFile());
    place.line = chosen->getLine();
    place.column = chosen->getColumn();
  } else if (subprogram != nullptr && subprogram->getLine() != 0) {
    place.file = PathOf(subprogram->getFile());
    place.line = subprogram->getLine();
  }
  return place;
}

const std::string& SourceMap::PathOf(const llvm::DIFile* file) {
  const auto [entry, is_new] = paths_.try_emplace(file);
  if (is_new && file != nullptr) {
    const std::filesystem::path path = std::filesystem::path(file->getDirectory().str()) / file->getFilename().str();
    std::error_code error;
    const bool climbs = llvm::is_contained(path, "..");
    entry->second = climbs ? std::filesystem::weakly_canonical(path, error) : path.lexically_normal();
  }
  return entry->second;
}

bool SourceMap::IsSystem(const llvm::Function& function) const {
  const auto origin = origins_.find(function.getSubprogram());
  return origin != origins_.end() && origin->second.is_system;
}

bool SourceMap::IsWrapper(const llvm::Function& function) {
  const auto found = origins_.find(function.getSubprogram());
  if (found == origins_.end()) return false;
  Origin& origin = found->second;
  // A recursive call finds its own function classified, and not yet a wrapper.
  if (std::exchange(origin.is_classified, true)) return origin.is_wrapper;
  const auto synchronises = [&](const llvm::Instruction& instruction) { return IsSynchronisation(instruction); };
  origin.is_wrapper = origin.is_system ? llvm::any_of(llvm::instructions(function), synchronises) : OnlyWraps(function);
  return origin.is_wrapper;
}

bool SourceMap::IsSynchronisation(const llvm::Instruction& instruction) {
  if (const llvm::Function* callee = DefinedCallee(instruction)) return IsWrapper(*callee);
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr ? call->isInlineAsm() || Synchronises(LibraryCallee(instruction)) : instruction.isAtomic();
}

bool SourceMap::OnlyWraps(const llvm::Function& function) {
  // An operation whose memory order is a parameter is one instruction for each order, all at one place.
  std::set<std::pair<unsigned, unsigned>> operations;
  std::set<unsigned> lines;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const llvm::DebugLoc& location = instruction.getDebugLoc();
    const llvm::Function* callee = DefinedCallee(instruction);
    if (IsSynchronisation(instruction)) {
      if (!location) return false;
      operations.emplace(location.getLine(), location.getCol());
      lines.insert(location.getLine());
    } else if (callee != nullptr && IsSystem(*callee)) {
      // Such as the indexing of an array of atomics. A noexcept function's call to terminate has no line.
      if (location) lines.insert(location.getLine());
    } else if (!OnlyPassesValues(instruction) && (callee == nullptr || callee->getSubprogram() != nullptr)) {
      return false;
    }
  }
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> loops;
  llvm::FindFunctionBackedges(function, loops);
  return operations.size() == 1 && lines.size() == 1 && loops.empty();
}

}  // namespace heaphammer::check
