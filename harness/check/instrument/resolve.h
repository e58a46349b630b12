// Settles the undefined symbols whose meaning is known without a library, so that the optimiser can use it.
#pragma once

#include <llvm/IR/Module.h>

#include "harness/check/instrument/library.h"
#include "harness/check/instrument/request.h"
#include "harness/check/model/image.h"

namespace heaphammer::check {

void ResolveSymbols(llvm::Module& module, const InstrumentRequest& request, const Library& library, const Image& image);

}  // namespace heaphammer::check
