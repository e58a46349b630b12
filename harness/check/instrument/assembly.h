#pragma once

#include "harness/check/instrument/hooks.h"

namespace heaphammer::check {

// Models a statement of inline assembly, leaves it alone if it uses only registers, or marks it as unmodelled.
void InstrumentAssembly(llvm::CallBase& call, Hooks& hooks);

}  // namespace heaphammer::check
