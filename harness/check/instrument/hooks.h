// Numbers sites, and builds the calls that hook_abi.h lists.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/IR/IRBuilder.h>

#include "harness/check/instrument/source_map.h"
#include "harness/check/model/image.h"

namespace heaphammer::check {

enum class Access { kRead, kWrite };

// Something that a check cannot follow, and why that is so.
struct Unmodelled {
  Site site = kNoSite;
  bool is_instruction = false;  // Else it is a function or a variable.
};

// Each method takes the subject's instruction `at`. A site gets its place, and new code goes just before it.
class Hooks {
 public:
  Hooks(llvm::Module& module, SourceMap& sources, Instrumented& result);

  llvm::Value* PlainSite(llvm::Instruction& at, Access access = Access::kWrite);
  // For an atomic operation, a fence or the taking of a lock.
  llvm::Value* SynchronisingSite(llvm::Instruction& at, Access access = Access::kWrite);

  // Calls heaphammer_`name`, which returns `result`, or nothing if that is null.
  llvm::CallInst* Call(llvm::Instruction& at, const llvm::Twine& name, llvm::ArrayRef<llvm::Value*> arguments,
                       llvm::Type* result = nullptr);

  // Announces a plain access, unless no other thread could see it.
  void Announce(llvm::Instruction& at, Access access, llvm::Value* address, llvm::Value* bytes);
  void Fence(llvm::Instruction& at, llvm::AtomicOrdering ordering);
  void Pause(llvm::Instruction& at);
  llvm::Value* ReadTimeStamp(llvm::Instruction& at);
  llvm::Value* ThreadPointer(llvm::Instruction& at);
  void SetSite(llvm::Instruction& at, llvm::Value* site);
  void RefuseInstruction(llvm::Instruction& at, const std::string& what) { Refuse(at, what, true); }
  void RefuseSymbol(llvm::Instruction& at, const std::string& what) { Refuse(at, what, false); }

  // Whether the address is of a constant, of a variable of a real library, or of a local variable that does not escape.
  bool IsPrivate(const llvm::Value* address) const;

  const std::vector<Unmodelled>& unmodelled() const { return unmodelled_; }

 private:
  using Role = SiteTable::Entry::Role;

  llvm::Value* AddSite(llvm::Instruction& at, Access access, Role role, const std::string& what = {});
  void Refuse(llvm::Instruction& at, const std::string& what, bool is_instruction);
  std::uint32_t Intern(const std::string& text);

  llvm::Module& module_;
  SourceMap& sources_;
  Instrumented& result_;
  // Both are found before any hook is added, since a hook makes its argument escape.
  llvm::DenseSet<const llvm::Instruction*> normal_;
  llvm::DenseSet<const llvm::Value*> private_locals_;
  llvm::StringMap<std::uint32_t> string_indexes_;
  std::vector<Unmodelled> unmodelled_;
};

// An AtomicMode, as the hooks take it.
llvm::Value* ModeArgument(llvm::LLVMContext& context, llvm::AtomicOrdering success,
                          llvm::AtomicOrdering failure = llvm::AtomicOrdering::Monotonic, bool is_weak = false,
                          std::uint8_t name = 0);

}  // namespace heaphammer::check
