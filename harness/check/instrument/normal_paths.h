#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/Module.h>

namespace heaphammer::check {

// The instructions that can run with no exception in flight, and that need not be followed by a throw or an abort.
// Only these can a search be expected to reach.
llvm::DenseSet<const llvm::Instruction*> InstructionsOnNormalPaths(const llvm::Module& module);

}  // namespace heaphammer::check
