#include "harness/check/instrument/normal_paths.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Instructions.h>

#include "harness/check/instrument/library.h"
#include "harness/check/instrument/names.h"

namespace heaphammer::check {
namespace {

using BlockSet = llvm::DenseSet<const llvm::BasicBlock*>;

bool EndsThread(const llvm::Instruction& instruction) {
  return MatchesAny(LibraryCallee(instruction), "pthread_exit thrd_exit");
}

// The blocks from which every path throws or aborts.
BlockSet FailingBlocks(const llvm::Function& function) {
  BlockSet failing;
  std::vector<const llvm::BasicBlock*> pending;
  for (const llvm::BasicBlock& block : function) pending.push_back(&block);
  while (!pending.empty()) {
    const llvm::BasicBlock* block = pending.back();
    pending.pop_back();
    const auto fails = [&](const llvm::BasicBlock* next) { return next->isEHPad() || failing.contains(next); };
    if (llvm::isa<llvm::ReturnInst>(block->getTerminator()) || !llvm::all_of(llvm::successors(block), fails)) continue;
    if (llvm::any_of(*block, EndsThread) || !failing.insert(block).second) continue;
    llvm::append_range(pending, llvm::predecessors(block));
  }
  return failing;
}

}  // namespace

llvm::DenseSet<const llvm::Instruction*> InstructionsOnNormalPaths(const llvm::Module& module) {
  BlockSet failing;
  for (const llvm::Function& function : module) {
    for (const llvm::BasicBlock* block : FailingBlocks(function)) failing.insert(block);
  }

  // These are blocks, and the constants that they mention. A function counts as called once its address is mentioned,
  // directly or in the initial value of a variable.
  llvm::SetVector<const llvm::Value*> reached;
  for (const llvm::GlobalValue& symbol : module.global_values()) {
    if (!symbol.hasLocalLinkage()) reached.insert(&symbol);
  }
  const auto reach_operands = [&](const llvm::User& user) {
    for (const llvm::Value* operand : user.operand_values()) {
      if (llvm::isa<llvm::Constant, llvm::BasicBlock>(operand)) reached.insert(operand);
    }
  };
  llvm::DenseSet<const llvm::Instruction*> normal;
  for (std::size_t index = 0; index < reached.size(); ++index) {
    if (const auto* block = llvm::dyn_cast<llvm::BasicBlock>(reached[index])) {
      if (block->isEHPad() || failing.contains(block)) continue;
      for (const llvm::Instruction& instruction : *block) {
        normal.insert(&instruction);
        reach_operands(instruction);
      }
    } else if (const auto* function = llvm::dyn_cast<llvm::Function>(reached[index])) {
      if (!function->isDeclaration()) reached.insert(&function->getEntryBlock());
    } else {
      reach_operands(*llvm::cast<llvm::Constant>(reached[index]));
    }
  }
  return normal;
}

}  // namespace heaphammer::check
