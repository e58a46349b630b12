#pragma once

#include <llvm/IR/Module.h>

namespace heaphammer::check {

// Turns calls of libatomic into instructions. A call stays as it is if its object is not of 1, 2, 4, 8 or 16 bytes, or
// its memory order is not a constant.
void LowerLibatomicCalls(llvm::Module& module);

}  // namespace heaphammer::check
