// Decides what kind of subject a module is, and what its image exports.
#pragma once

#include <llvm/IR/Module.h>

#include "harness/check/instrument/request.h"
#include "harness/check/model/image.h"

namespace heaphammer::check {

// Sets the image's kind and entry points, and defines heaphammer_initialise and heaphammer_finalise. Every other
// definition becomes internal. Throws std::invalid_argument if the entry points are missing or wrongly declared.
void ChooseExports(llvm::Module& module, const InstrumentRequest& request, Image& image);

}  // namespace heaphammer::check
