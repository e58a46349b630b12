// Binds each symbol that the subject does not define: to a stand-in, to the real library, or to a refusal.
#pragma once

#include "harness/check/instrument/hooks.h"
#include "harness/check/instrument/library.h"

namespace heaphammer::check {

// The functions and variables that the module uses but does not define, apart from intrinsics.
std::vector<llvm::GlobalObject*> ImportsOf(llvm::Module& module);

// `imports` must be taken before any hook is declared.
void BindImports(const std::vector<llvm::GlobalObject*>& imports, const Library& library, Hooks& hooks,
                 SiteTable& sites);

}  // namespace heaphammer::check
