#include "harness/check/instrument/atomics.h"

#include <llvm/Transforms/Utils/LowerAtomic.h>

#include <algorithm>

#include "harness/check/model/hook_abi.h"

namespace heaphammer::check {
namespace {

using llvm::AtomicRMWInst;

std::uint8_t ModifyName(AtomicRMWInst::BinOp operation) {
  // The unsigned and floating-point forms have a letter before the name.
  const llvm::StringRef spelling = AtomicRMWInst::getOperationName(operation).ltrim("uf");
  const std::string name = spelling == "xchg" ? "exchange" : "fetch_" + spelling.str();
  // The last name is for any other operation.
  return std::find(kModifyNames.begin(), kModifyNames.end() - 1, name) - kModifyNames.begin();
}

// One atomic access, whose values the hooks take as unsigned integers.
class AtomicAccess {
 public:
  AtomicAccess(llvm::Instruction& at, Hooks& hooks, llvm::Value* address, llvm::Type* type)
      : at_(at),
        hooks_(hooks),
        builder_(&at),
        address_(address),
        type_(type),
        bytes_(at.getModule()->getDataLayout().getTypeStoreSize(type)),
        integer_(builder_.getIntNTy(bytes_ * 8)) {
    llvm::Value* site = hooks.SynchronisingSite(at, llvm::isa<llvm::LoadInst>(at) ? Access::kRead : Access::kWrite);
    hooks.Call(at, "arrive", {address, builder_.getInt32(bytes_), site});
  }

  llvm::Value* Load(const llvm::LoadInst& load) {
    return FromInteger(Call("load", {address_, ModeArgument(at_.getContext(), load.getOrdering())}, integer_));
  }

  void Store(llvm::StoreInst& store) {
    Call("store", {address_, ToInteger(store.getValueOperand()), ModeArgument(at_.getContext(), store.getOrdering())});
  }

  llvm::Value* Modify(AtomicRMWInst& modify) {
    llvm::Value* mode = ModeArgument(at_.getContext(), modify.getOrdering(), llvm::AtomicOrdering::Monotonic, false,
                                     ModifyName(modify.getOperation()));
    llvm::Function* apply = ApplyFunction(modify.getOperation());
    return FromInteger(Call("modify", {address_, ToInteger(modify.getValOperand()), apply, mode}, integer_));
  }

  llvm::Value* CompareExchange(llvm::AtomicCmpXchgInst& cas) {
    llvm::Value* expected = llvm::IRBuilder<>(&at_.getFunction()->getEntryBlock().front()).CreateAlloca(integer_);
    builder_.CreateStore(ToInteger(cas.getCompareOperand()), expected);
    llvm::Value* mode =
        ModeArgument(at_.getContext(), cas.getSuccessOrdering(), cas.getFailureOrdering(), cas.isWeak());
    llvm::Value* succeeded =
        Call("cas", {address_, expected, ToInteger(cas.getNewValOperand()), mode}, builder_.getInt1Ty());
    llvm::Value* found = FromInteger(builder_.CreateLoad(integer_, expected));
    llvm::Value* pair = builder_.CreateInsertValue(llvm::PoisonValue::get(cas.getType()), found, 0);
    return builder_.CreateInsertValue(pair, succeeded, 1);
  }

 private:
  llvm::Value* ToInteger(llvm::Value* value) { return builder_.CreateBitOrPointerCast(value, integer_); }
  llvm::Value* FromInteger(llvm::Value* value) { return builder_.CreateBitOrPointerCast(value, type_); }

  llvm::Value* Call(const std::string& name, llvm::ArrayRef<llvm::Value*> arguments, llvm::Type* result = nullptr) {
    return hooks_.Call(at_, name + std::to_string(bytes_), arguments, result);
  }

  // Computes what the operation stores, from the old value and the operand.
  llvm::Function* ApplyFunction(AtomicRMWInst::BinOp operation) {
    std::string name;
    llvm::raw_string_ostream(name) << "apply." << AtomicRMWInst::getOperationName(operation) << '.' << *type_;
    llvm::Module& module = *at_.getModule();
    if (llvm::Function* known = module.getFunction(name)) return known;
    auto* function = llvm::Function::Create(llvm::FunctionType::get(integer_, {integer_, integer_}, false),
                                            llvm::GlobalValue::InternalLinkage, name, module);
    function->addRetAttr(llvm::Attribute::ZExt);
    llvm::IRBuilder<> body(llvm::BasicBlock::Create(at_.getContext(), "", function));
    llvm::Value* old = body.CreateBitOrPointerCast(function->getArg(0), type_);
    llvm::Value* operand = body.CreateBitOrPointerCast(function->getArg(1), type_);
    body.CreateRet(body.CreateBitOrPointerCast(llvm::buildAtomicRMWValue(operation, body, old, operand), integer_));
    return function;
  }

  llvm::Instruction& at_;
  Hooks& hooks_;
  llvm::IRBuilder<> builder_;
  llvm::Value* address_;
  llvm::Type* type_;
  unsigned bytes_;
  llvm::Type* integer_;
};

}  // namespace

void InstrumentAtomic(llvm::Instruction& instruction, Hooks& hooks) {
  llvm::Value* result = nullptr;
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    result = AtomicAccess(*load, hooks, load->getPointerOperand(), load->getType()).Load(*load);
  } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    AtomicAccess(*store, hooks, store->getPointerOperand(), store->getValueOperand()->getType()).Store(*store);
  } else if (auto* modify = llvm::dyn_cast<AtomicRMWInst>(&instruction)) {
    result = AtomicAccess(*modify, hooks, modify->getPointerOperand(), modify->getType()).Modify(*modify);
  } else if (auto* cas = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    result =
        AtomicAccess(*cas, hooks, cas->getPointerOperand(), cas->getNewValOperand()->getType()).CompareExchange(*cas);
  } else {
    const auto& fence = llvm::cast<llvm::FenceInst>(instruction);
    if (fence.getSyncScopeID() == llvm::SyncScope::SingleThread) return;
    hooks.Fence(instruction, fence.getOrdering());
  }
  if (result != nullptr) instruction.replaceAllUsesWith(result);
  instruction.eraseFromParent();
}

}  // namespace heaphammer::check
