#include "harness/check/instrument/instructions.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <bit>
#include <set>

#include "harness/check/instrument/assembly.h"
#include "harness/check/instrument/atomics.h"
#include "harness/check/instrument/intrinsics.h"
#include "harness/check/instrument/names.h"

namespace heaphammer::check {
namespace {

constexpr unsigned kFsAddressSpace = 257;

llvm::Value* SizeOf(const llvm::Instruction& at, llvm::Type* type) {
  return llvm::ConstantInt::get(llvm::Type::getInt64Ty(at.getContext()),
                                at.getModule()->getDataLayout().getTypeStoreSize(type));
}

// A destructor stores the address of its class's virtual table, which is no race with a virtual call unless that
// changes it. ThreadSanitizer makes the same exception.
void InstrumentVirtualTableStore(llvm::StoreInst& store, Hooks& hooks) {
  llvm::IRBuilder<> builder(&store);
  llvm::Value* old = builder.CreateAlignedLoad(builder.getPtrTy(), store.getPointerOperand(), store.getAlign());
  llvm::Value* changes = builder.CreateICmpNE(builder.CreateFreeze(old), store.getValueOperand());
  llvm::Instruction* then = llvm::SplitBlockAndInsertIfThen(changes, &store, false);
  hooks.Announce(*then, Access::kWrite, store.getPointerOperand(), SizeOf(store, builder.getPtrTy()));
}

// Through __seg_fs or __seg_gs.
void InstrumentSegmentAccess(llvm::Instruction& access, const llvm::Value& address, Hooks& hooks) {
  if (address.getType()->getPointerAddressSpace() == kFsAddressSpace && llvm::isa<llvm::ConstantPointerNull>(address) &&
      (access.getType()->isPointerTy() || access.getType()->isIntegerTy(64))) {
    access.replaceAllUsesWith(
        llvm::IRBuilder<>(&access).CreateBitOrPointerCast(hooks.ThreadPointer(access), access.getType()));
    access.eraseFromParent();
  } else {
    hooks.RefuseInstruction(access, "an address in the %fs or %gs segment");
  }
}

void InstrumentPlainAccess(llvm::Instruction& instruction, llvm::Value* address, Hooks& hooks) {
  if (hooks.IsPrivate(address) || instruction.hasMetadata(llvm::LLVMContext::MD_invariant_load)) return;
  auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  const Access access = store != nullptr ? Access::kWrite : Access::kRead;
  llvm::Value* bytes = SizeOf(instruction, llvm::getLoadStoreType(&instruction));
  if (instruction.isVolatile()) {
    llvm::Value* is_write = llvm::ConstantInt::get(llvm::Type::getInt32Ty(instruction.getContext()), store != nullptr);
    hooks.Call(instruction, "volatile", {address, bytes, hooks.PlainSite(instruction, access), is_write});
  } else if (store != nullptr &&
             store->getValueOperand()->stripInBoundsConstantOffsets()->getName().starts_with("_ZTV")) {
    InstrumentVirtualTableStore(*store, hooks);
  } else {
    hooks.Announce(instruction, access, address, bytes);
  }
}

void InstrumentCall(llvm::CallBase& call, const Library& library, Hooks& hooks) {
  // The call itself copies a structure that is passed by value.
  for (unsigned index = 0; index < call.arg_size(); ++index) {
    if (!call.isByValArgument(index)) continue;
    hooks.Announce(call, Access::kRead, call.getArgOperand(index), SizeOf(call, call.getParamByValType(index)));
  }
  const llvm::StringRef callee = LibraryCallee(call);
  if (callee.empty()) {
    if (!llvm::isa<llvm::Function>(call.getCalledOperand())) hooks.SetSite(call, hooks.PlainSite(call));
    return;
  }
  const Library::Treatment treatment = library.TreatmentOf(callee);
  if (treatment == Library::Treatment::kUnmodelled) return;
  hooks.SetSite(call, TakesLock(callee) ? hooks.SynchronisingSite(call) : hooks.PlainSite(call));
  if (treatment != Library::Treatment::kWriting) return;
  for (llvm::Value* argument : call.args()) {
    if (!argument->getType()->isPointerTy() || llvm::isa<llvm::ConstantData, llvm::Function>(argument)) continue;
    if (!hooks.IsPrivate(argument)) hooks.Call(call, "touch", {argument});
  }
}

void InstrumentInstruction(llvm::Instruction& instruction, const Library& library, Hooks& hooks) {
  llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
  if (address != nullptr && address->getType()->getPointerAddressSpace() != 0) {
    InstrumentSegmentAccess(instruction, *address, hooks);
  } else if (instruction.isAtomic()) {
    InstrumentAtomic(instruction, hooks);
  } else if (address != nullptr) {
    InstrumentPlainAccess(instruction, address, hooks);
  } else if (auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    InstrumentIntrinsic(*intrinsic, hooks);
  } else if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    call->isInlineAsm() ? InstrumentAssembly(*call, hooks) : InstrumentCall(*call, library, hooks);
  } else if (llvm::isa<llvm::UnreachableInst>(instruction)) {
    // Otherwise undefined behaviour would run on into whatever code comes next.
    llvm::IRBuilder<>(&instruction)
        .CreateIntrinsic(llvm::Type::getVoidTy(instruction.getContext()), llvm::Intrinsic::trap, {});
  }
}

}  // namespace

void InstrumentInstructions(llvm::Module& module, const Library& library, Hooks& hooks) {
  std::vector<llvm::Instruction*> original;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) original.push_back(&instruction);
  }
  for (llvm::Instruction* instruction : original) InstrumentInstruction(*instruction, library, hooks);
}

std::vector<std::uint64_t> ComparedConstants(const llvm::Module& module) {
  std::set<std::uint64_t> constants;
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const unsigned opcode = instruction.getOpcode();
      const bool is_mask = opcode == llvm::Instruction::And;
      if (!is_mask && !instruction.isIntDivRem() && !llvm::isa<llvm::ICmpInst, llvm::SwitchInst>(instruction)) continue;
      for (const llvm::Value* operand : instruction.operand_values()) {
        const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(operand);
        if (constant == nullptr || constant->isNegative() || constant->getValue().getActiveBits() >= 64) continue;
        const std::uint64_t value = constant->getZExtValue() + (is_mask ? 1 : 0);
        if (value > 2 && (!is_mask || std::has_single_bit(value))) constants.insert(value);
      }
    }
  }
  return {constants.begin(), constants.end()};
}

}  // namespace heaphammer::check
