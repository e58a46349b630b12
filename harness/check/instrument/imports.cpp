#include "harness/check/instrument/imports.h"

#include <algorithm>

#include "harness/check/instrument/names.h"
#include "harness/check/model/hook_abi.h"

namespace heaphammer::check {
namespace {

std::string Describe(const llvm::GlobalObject& symbol) {
  const std::string name = ReadableName(symbol.getName());
  if (llvm::isa<llvm::GlobalVariable>(symbol)) return "the variable " + name;
  return name.starts_with("__atomic_") ? name + " (an atomic operation that takes a hidden lock)" : name;
}

// Marks each direct call, and gives the function a body that refuses the calls through a pointer.
void RefuseFunction(llvm::Function& function, Hooks& hooks) {
  bool is_address_taken = false;
  for (const llvm::Use& use : function.uses()) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
    if (call != nullptr && call->isCallee(&use)) {
      hooks.RefuseSymbol(*call, Describe(function));
    } else {
      is_address_taken = true;
    }
  }
  function.setLinkage(llvm::GlobalValue::InternalLinkage);
  function.setSubprogram(nullptr);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "", &function));
  llvm::Instruction* end = builder.CreateUnreachable();
  if (is_address_taken) hooks.RefuseSymbol(*end, Describe(function));
  // The code generator may itself call a library function of this name.
  function.setName("unmodelled." + function.getName().str());
}

// Marks each instruction that uses the variable, or a variable whose initial value points to it.
void RefuseUsers(llvm::Constant& constant, const std::string& what, Hooks& hooks,
                 llvm::DenseSet<const llvm::Value*>& seen) {
  for (llvm::Use& use : constant.uses()) {
    if (!seen.insert(use.getUser()).second) continue;
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser())) {
      hooks.RefuseSymbol(*phi->getIncomingBlock(use)->getTerminator(), what);
    } else if (auto* instruction = llvm::dyn_cast<llvm::Instruction>(use.getUser())) {
      hooks.RefuseSymbol(instruction->isEHPad() ? *instruction->getNextNode() : *instruction, what);
    } else {
      RefuseUsers(*llvm::cast<llvm::Constant>(use.getUser()), what, hooks, seen);
    }
  }
}

void RefuseVariable(llvm::GlobalVariable& variable, Hooks& hooks) {
  llvm::DenseSet<const llvm::Value*> seen;
  RefuseUsers(variable, Describe(variable), hooks, seen);
  if (variable.getValueType()->isSized()) {
    variable.setInitializer(llvm::Constant::getNullValue(variable.getValueType()));
    variable.setLinkage(llvm::GlobalValue::PrivateLinkage);
  } else {
    variable.replaceAllUsesWith(llvm::Constant::getNullValue(variable.getType()));
  }
}

}  // namespace

std::vector<llvm::GlobalObject*> ImportsOf(llvm::Module& module) {
  std::vector<llvm::GlobalObject*> imports;
  for (llvm::GlobalObject& object : module.global_objects()) {
    object.removeDeadConstantUsers();
    if (object.isDeclaration() && !object.getName().starts_with("llvm.")) imports.push_back(&object);
  }
  return imports;
}

void BindImports(const std::vector<llvm::GlobalObject*>& imports, const Library& library, Hooks& hooks,
                 SiteTable& sites) {
  for (llvm::GlobalObject* symbol : imports) {
    const std::string name = symbol->getName().str();
    // A library's thread-local variable would be one for all the fibers.
    const auto treatment = symbol->isThreadLocal() ? Library::Treatment::kUnmodelled : library.TreatmentOf(name);
    if (treatment == Library::Treatment::kStandIn) {
      if (!symbol->use_empty()) sites.imports.push_back(name);
      symbol->setName(std::string(kStandInPrefix) + name);
    } else if (treatment == Library::Treatment::kUnmodelled) {
      auto* function = llvm::dyn_cast<llvm::Function>(symbol);
      function != nullptr ? RefuseFunction(*function, hooks)
                          : RefuseVariable(*llvm::cast<llvm::GlobalVariable>(symbol), hooks);
    }
  }
  std::ranges::sort(sites.imports);
}

}  // namespace heaphammer::check
