#pragma once

#include <llvm/IR/Module.h>

#include <memory>

#include "harness/check/instrument/request.h"

namespace heaphammer::check {

// Reads the units and links them into one module. Throws std::invalid_argument if two define the same symbol.
std::unique_ptr<llvm::Module> LoadUnits(const InstrumentRequest& request, llvm::LLVMContext& context);

}  // namespace heaphammer::check
