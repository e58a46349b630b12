#pragma once

#include "harness/check/instrument/hooks.h"

namespace heaphammer::check {

// Gives each thread-local variable an offset from heaphammer_tls, and defines heaphammer_tls_image. Every such variable
// must be defined by now.
void LowerThreadLocals(llvm::Module& module, Hooks& hooks, Image& image);

}  // namespace heaphammer::check
