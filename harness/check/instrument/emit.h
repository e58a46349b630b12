#pragma once

#include <llvm/IR/Module.h>

#include <string>

#include "harness/check/model/image.h"

namespace heaphammer::check {

// Writes the instrumented module as a shared object at kImageBase, and lists its variables in `image`.
void EmitImage(llvm::Module& module, const std::string& linker, const std::string& path, Image& image);

}  // namespace heaphammer::check
