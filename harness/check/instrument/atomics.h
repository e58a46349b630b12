// Hands atomic operations and fences to the worker.
#pragma once

#include "harness/check/instrument/hooks.h"

namespace heaphammer::check {

// Replaces an instruction for which isAtomic() holds.
void InstrumentAtomic(llvm::Instruction& instruction, Hooks& hooks);

}  // namespace heaphammer::check
