// Makes the subject fast and removes what cannot run, while each access that threads might share stays as written.
#pragma once

#include <llvm/IR/Module.h>

namespace heaphammer::check {

// Removes unused functions, and puts local variables in registers.
void Simplify(llvm::Module& module);

// Inlines, propagates constants, and removes the code and the virtual functions that this leaves unreachable.
void Optimise(llvm::Module& module);

}  // namespace heaphammer::check
