#include "harness/check/instrument/optimise.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/GlobalStatus.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "harness/check/instrument/passes.h"

namespace heaphammer::check {
namespace {

// The standard pipelines are not used. Even at -O1 they delete stores to variables that nothing reads, hoist loads out
// of loops, and merge the stores of two branches into one that has no line. These passes at most drop an access that is
// unused or that repeats another with no synchronisation between them.
const std::string kTidy = "sroa,early-cse<memssa>,instsimplify,simplifycfg<no-speculate-blocks>";
const std::string kRemoveUnused = "globaldce<vfe-linkage-unit-visibility>";
const std::string kPropagate = "ipsccp<no-func-spec>,function(" + kTidy + ",adce)," + kRemoveUnused;

// Removes what would let the optimiser reason about allocation, or keep it from a function.
void NormaliseAttributes(llvm::Function& function) {
  function.removeRetAttr(llvm::Attribute::NoAlias);
  function.removeFnAttr(llvm::Attribute::AllocKind);
  if (function.isDeclaration()) return;
  function.removeFnAttr(llvm::Attribute::OptimizeNone);
  function.addFnAttr("no-builtins");
  // This forbids speculative loads.
  function.addFnAttr(llvm::Attribute::SanitizeThread);
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
      call->removeRetAttr(llvm::Attribute::NoAlias);
      call->removeFnAttr(llvm::Attribute::Builtin);
    }
  }
}

// A signal fence costs nothing at run time. It keeps a plain load from reusing the value of an atomic or volatile
// access, or of a load before it, which would hide a race.
void FenceSchedulingPoints(llvm::Function& function) {
  for (llvm::Instruction& access : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (llvm::isa<llvm::FenceInst>(access) || !(access.isAtomic() || access.isVolatile()) || access.isTerminator())
      continue;
    llvm::IRBuilder<> builder(access.getNextNode());
    builder.SetCurrentDebugLocation(access.getDebugLoc());
    builder.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent, llvm::SyncScope::SingleThread);
  }
}

// Runs passes that may use the value of a variable that is never written, but can assume nothing of the others.
void RunWithVariablesPinned(llvm::Module& module, const std::string& pipeline) {
  std::vector<llvm::GlobalValue*> pinned;
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.isConstant() || variable.isDeclaration()) continue;
    llvm::GlobalStatus status;
    if (!variable.isThreadLocal() && !llvm::GlobalStatus::analyzeGlobal(&variable, status) &&
        status.StoredType == llvm::GlobalStatus::NotStored && status.Ordering == llvm::AtomicOrdering::NotAtomic) {
      variable.setConstant(true);
    } else {
      pinned.push_back(&variable);
    }
  }
  llvm::appendToCompilerUsed(module, pinned);
  RunPasses(module, pipeline);
  if (llvm::GlobalVariable* list = module.getNamedGlobal("llvm.compiler.used")) list->eraseFromParent();
  RunPasses(module, kRemoveUnused);
}

// Clang marks virtual calls with these intrinsics, which tell the slots that are in use.
void LowerVirtualCalls(llvm::Module& module) {
  for (const char* name : {"llvm.type.test", "llvm.public.type.test"}) {
    ReplaceLibraryCalls(module, name, [](llvm::IRBuilder<>& builder, llvm::CallBase&) { return builder.getTrue(); });
  }
  ReplaceLibraryCalls(module, "llvm.type.checked.load", [](llvm::IRBuilder<>& builder, llvm::CallBase& call) {
    llvm::Value* slot = builder.CreateGEP(builder.getInt8Ty(), call.getArgOperand(0), call.getArgOperand(1));
    llvm::LoadInst* target = builder.CreateLoad(builder.getPtrTy(), slot);
    target->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(call.getContext(), {}));
    llvm::Value* pair = builder.CreateInsertValue(llvm::PoisonValue::get(call.getType()), target, 0);
    return builder.CreateInsertValue(pair, builder.getTrue(), 1);
  });
}

}  // namespace

void Simplify(llvm::Module& module) {
  RunPasses(module, kRemoveUnused);
  for (llvm::Function& function : module) {
    if (function.isIntrinsic()) continue;
    NormaliseAttributes(function);
    FenceSchedulingPoints(function);
  }
  RunPasses(module, "coro-early,cgscc(coro-split),coro-cleanup,function(lower-expect," + kTidy + ")");
}

void Optimise(llvm::Module& module) {
  RunWithVariablesPinned(module, "always-inline," + kPropagate + ",cgscc(devirt<2>(inline,function(" + kTidy +
                                     ",correlated-propagation)))");
  RunWithVariablesPinned(module, "elim-avail-extern,function(lower-constant-intrinsics)," + kPropagate);
  LowerVirtualCalls(module);
  // This finds the functions that never return and the pointers that never escape. It comes last because it also finds
  // that a lock function touches only its argument, and loads would then be merged across the call.
  RunPasses(module, "cgscc(function-attrs),function(instsimplify,simplifycfg<no-speculate-blocks>),globaldce");
}

}  // namespace heaphammer::check
