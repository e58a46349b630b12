// Ways to transform a whole module.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <string>

namespace heaphammer::check {

// `pipeline` is written as for `opt -passes`.
void RunPasses(llvm::Module& module, const std::string& pipeline);

// Writes position-independent x86-64 code. Each function names its own processor and features.
void WriteObject(llvm::Module& module, const std::string& path);

// Removes a call or an invoke. Its users get `value`, which may be null if it has none.
void ReplaceCall(llvm::CallBase& call, llvm::Value* value);

// Replaces each direct call of a function that the module does not define with the value that `build` makes before it.
// A call for which that is null stays.
void ReplaceLibraryCalls(llvm::Module& module, llvm::StringRef name,
                         llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&, llvm::CallBase&)> build);

}  // namespace heaphammer::check
