// Gives each instruction of the subject the hooks that it needs.
#pragma once

#include "harness/check/instrument/hooks.h"
#include "harness/check/instrument/library.h"

namespace heaphammer::check {

void InstrumentInstructions(llvm::Module& module, const Library& library, Hooks& hooks);

// The integers that the code compares with, divides by or masks to, ascending.
std::vector<std::uint64_t> ComparedConstants(const llvm::Module& module);

}  // namespace heaphammer::check
