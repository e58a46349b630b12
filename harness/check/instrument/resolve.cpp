#include "harness/check/instrument/resolve.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>

#include "harness/check/instrument/passes.h"
#include "harness/check/model/entry_points.h"

namespace heaphammer::check {
namespace {

// Gives a variable its value, if the module only declares it.
llvm::GlobalVariable* DefineIfDeclared(llvm::Module& module, llvm::StringRef name, std::uint64_t value = 0) {
  llvm::GlobalVariable* variable = module.getNamedGlobal(name);
  if (variable == nullptr || !variable->isDeclaration()) return variable;
  llvm::Type* type = variable->getValueType();
  variable->setInitializer(value == 0 ? llvm::Constant::getNullValue(type) : llvm::ConstantInt::get(type, value));
  variable->setLinkage(llvm::GlobalValue::InternalLinkage);
  variable->setConstant(!variable->isThreadLocal());
  return variable;
}

// std::call_once passes its function to pthread_once through two thread-local variables of libstdc++. They have to be
// in the subject's own block, so the function that reads them has to be the subject's too.
void DefineOnceProxy(llvm::Module& module) {
  DefineIfDeclared(module, "_ZSt15__once_callable");
  llvm::GlobalVariable* target = DefineIfDeclared(module, "_ZSt11__once_call");
  llvm::Function* proxy = module.getFunction("__once_proxy");
  if (target == nullptr || proxy == nullptr || !proxy->isDeclaration()) return;
  proxy->setLinkage(llvm::GlobalValue::InternalLinkage);
  proxy->setUWTableKind(llvm::UWTableKind::Default);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", proxy));
  builder.CreateCall(proxy->getFunctionType(),
                     builder.CreateLoad(builder.getPtrTy(), builder.CreateThreadLocalAddress(target)));
  builder.CreateRetVoid();
}

// A malloc's own pthread_create looks up the real one. It gets a function that runs the new thread's body at once.
void RunThreadsInPlace(llvm::Module& module) {
  llvm::IRBuilder<> body(module.getContext());
  llvm::Type* pointer = body.getPtrTy();
  auto* run =
      llvm::Function::Create(llvm::FunctionType::get(body.getInt32Ty(), {pointer, pointer, pointer, pointer}, false),
                             llvm::GlobalValue::InternalLinkage, "run_thread", module);
  run->setUWTableKind(llvm::UWTableKind::Default);
  body.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", run));
  body.CreateCall(llvm::FunctionType::get(pointer, {pointer}, false), run->getArg(2), {run->getArg(3)});
  body.CreateRet(body.getInt32(0));
  ReplaceLibraryCalls(module, "dlsym", [&](llvm::IRBuilder<>&, llvm::CallBase& call) {
    // Where the name is not a constant, the function that looks it up tells which it is.
    llvm::StringRef name;
    if (!llvm::getConstantStringInfo(call.getArgOperand(1), name)) name = call.getFunction()->getName();
    return name == llvm::StringRef(kThreadEntryPoint) ? run : nullptr;
  });
}

// Without builtins the compiler leaves these as calls. As intrinsics they are cheaper, and are hooked as other copies.
void UseMemoryIntrinsics(llvm::Module& module) {
  for (const llvm::StringRef name : {"memcpy", "memmove", "memset"}) {
    llvm::Function* function = module.getFunction(name);
    if (function == nullptr) continue;
    if (!function->isDeclarationForLinker()) {
      // The code generator calls the function of this name for an intrinsic, whose accesses are hooked already.
      function->setName(name + ".0");
      continue;
    }
    ReplaceLibraryCalls(module, name, [&](llvm::IRBuilder<>& builder, llvm::CallBase& call) {
      llvm::Value* to = call.getArgOperand(0);
      llvm::Value* from = call.getArgOperand(1);
      if (name == "memset") {
        builder.CreateMemSet(to, builder.CreateTrunc(from, builder.getInt8Ty()), call.getArgOperand(2), {});
      } else {
        builder.CreateMemMove(to, {}, from, {}, call.getArgOperand(2));
      }
      return to;
    });
  }
}

// What top-level assembly or a resolver defines cannot be instrumented. As undefined symbols they are unmodelled.
void UndefineOpaqueCode(llvm::Module& module) {
  module.setModuleInlineAsm("");
  for (llvm::GlobalIFunc& indirect : llvm::make_early_inc_range(module.ifuncs())) {
    auto* declaration = llvm::Function::Create(llvm::cast<llvm::FunctionType>(indirect.getValueType()),
                                               llvm::GlobalValue::ExternalLinkage, "", module);
    declaration->takeName(&indirect);
    indirect.replaceAllUsesWith(declaration);
    indirect.eraseFromParent();
  }
}

}  // namespace

void ResolveSymbols(llvm::Module& module, const InstrumentRequest& request, const Library& library,
                    const Image& image) {
  for (const InstrumentRequest::Constant& constant : request.constants) {
    DefineIfDeclared(module, constant.name, constant.value);
  }
  DefineIfDeclared(module, "__dso_handle");
  DefineIfDeclared(module, "__libc_single_threaded");
  DefineOnceProxy(module);
  UseMemoryIntrinsics(module);
  UndefineOpaqueCode(module);

  if (llvm::is_contained(image.entry_points, kThreadEntryPoint)) RunThreadsInPlace(module);
  if (image.kind != SubjectKind::kProgram) {
    // The process of a plugin or a malloc never exits, so these handlers would only be code that is never reached.
    for (const char* name : {"__cxa_atexit", "atexit", "at_quick_exit", "on_exit"}) {
      ReplaceLibraryCalls(module, name,
                          [](llvm::IRBuilder<>& builder, llvm::CallBase&) { return builder.getInt32(0); });
    }
  }
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (!object.isDeclarationForLinker()) continue;
    const Library::Treatment treatment = library.TreatmentOf(object.getName());
    if (object.hasExternalWeakLinkage() && treatment == Library::Treatment::kUnmodelled) {
      object.replaceAllUsesWith(llvm::Constant::getNullValue(object.getType()));
    }
    auto* function = llvm::dyn_cast<llvm::Function>(&object);
    if (function == nullptr || function->isDeclaration()) continue;
    // A header's inline copy of a function must not bypass a stand-in, but it serves where nothing else would.
    if (treatment == Library::Treatment::kStandIn) function->deleteBody();
    if (treatment == Library::Treatment::kUnmodelled) function->setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

}  // namespace heaphammer::check
