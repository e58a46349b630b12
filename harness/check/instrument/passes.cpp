#include "harness/check/instrument/passes.h"

// The C interface is the same in every release, and its headers compile in a fraction of the time.
#include <llvm-c/Core.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Support/Error.h>
#include <llvm/Transforms/Utils/Local.h>

#include <stdexcept>

#include "harness/check/driver/inconclusive.h"

namespace heaphammer::check {
namespace {

LLVMTargetMachineRef MakeTargetMachine(const char* triple) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmParser();
  LLVMInitializeX86AsmPrinter();
  LLVMTargetRef target = nullptr;
  if (!llvm::StringRef(triple).starts_with("x86_64") || LLVMGetTargetFromTriple(triple, &target, nullptr) != 0) {
    throw std::invalid_argument(std::string("the sources are compiled for ") + triple + "; check needs x86-64");
  }
  return LLVMCreateTargetMachine(target, triple, "x86-64", "", LLVMCodeGenLevelLess, LLVMRelocPIC, LLVMCodeModelSmall);
}

LLVMTargetMachineRef TargetMachineFor(llvm::Module& module) {
  static LLVMTargetMachineRef machine = MakeTargetMachine(LLVMGetTarget(llvm::wrap(&module)));
  return machine;
}

}  // namespace

void RunPasses(llvm::Module& module, const std::string& pipeline) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), pipeline.c_str(), TargetMachineFor(module), options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) throw std::logic_error(llvm::toString(llvm::unwrap(error)));
}

void WriteObject(llvm::Module& module, const std::string& path) {
  char* error = nullptr;
  if (LLVMTargetMachineEmitToFile(TargetMachineFor(module), llvm::wrap(&module), path.c_str(), LLVMObjectFile,
                                  &error)) {
    throw Inconclusive("cannot write " + path + " (" + error + "); make room there, or set XDG_CACHE_HOME");
  }
}

void ReplaceCall(llvm::CallBase& call, llvm::Value* value) {
  if (!call.use_empty()) call.replaceAllUsesWith(value);
  auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call);
  (invoke != nullptr ? llvm::changeToCall(invoke) : &call)->eraseFromParent();
}

void ReplaceLibraryCalls(llvm::Module& module, llvm::StringRef name,
                         llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&, llvm::CallBase&)> build) {
  llvm::Function* function = module.getFunction(name);
  if (function == nullptr || !function->isDeclarationForLinker()) return;
  std::vector<llvm::CallBase*> calls;
  for (const llvm::Use& use : function->uses()) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
    if (call != nullptr && call->isCallee(&use) && call->getCalledFunction() != nullptr) calls.push_back(call);
  }
  for (llvm::CallBase* call : calls) {
    llvm::IRBuilder<> builder(call);
    if (llvm::Value* value = build(builder, *call)) ReplaceCall(*call, value);
  }
}

}  // namespace heaphammer::check
