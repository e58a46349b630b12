#include "harness/check/instrument/thread_locals.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>

#include "harness/check/instrument/names.h"
#include "harness/check/instrument/passes.h"
#include "harness/check/model/hook_abi.h"

namespace heaphammer::check {
namespace {

void ReplaceWithOffset(llvm::GlobalVariable& variable, std::uint64_t offset, Hooks& hooks) {
  llvm::convertUsersOfConstantsToInstructions({&variable});
  variable.removeDeadConstantUsers();
  while (!variable.use_empty()) {
    llvm::Use& use = *variable.use_begin();
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
    llvm::Instruction& at = phi != nullptr ? *phi->getIncomingBlock(use)->getTerminator() : *user;
    llvm::IRBuilder<> builder(&at);
    llvm::Value* address = builder.CreateConstGEP1_64(builder.getInt8Ty(), hooks.ThreadPointer(at), offset);
    auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(user);
    if (intrinsic != nullptr && intrinsic->getIntrinsicID() == llvm::Intrinsic::threadlocal_address) {
      ReplaceCall(*intrinsic, address);
    } else if (phi != nullptr) {
      phi->setIncomingValueForBlock(at.getParent(), address);
    } else {
      use.set(address);
    }
  }
  variable.eraseFromParent();
}

}  // namespace

void LowerThreadLocals(llvm::Module& module, Hooks& hooks, Image& image) {
  const llvm::DataLayout& layout = module.getDataLayout();
  std::vector<llvm::Constant*> fields;
  const auto pad_to = [&](std::uint64_t offset) {
    auto* padding = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), offset - image.tls_bytes);
    fields.push_back(llvm::Constant::getNullValue(padding));
    image.tls_bytes = offset;
  };
  pad_to(kTlsHeaderBytes);
  llvm::Align widest(kTlsHeaderBytes);
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    if (!variable.isThreadLocal()) continue;
    const llvm::Align alignment = layout.getPreferredAlign(&variable);
    widest = std::max(widest, alignment);
    pad_to(llvm::alignTo(image.tls_bytes, alignment));
    const std::uint64_t bytes = layout.getTypeAllocSize(variable.getValueType());
    image.thread_locals.push_back(
        {.address = image.tls_bytes, .bytes = bytes, .name = ReadableName(variable.getName())});
    fields.push_back(variable.getInitializer());
    ReplaceWithOffset(variable, image.tls_bytes, hooks);
    image.tls_bytes += bytes;
  }
  pad_to(llvm::alignTo(image.tls_bytes, widest));
  image.tls_alignment = widest.value();

  llvm::Constant* contents = llvm::ConstantStruct::getAnon(fields, /*Packed=*/true);
  auto* block = llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal("heaphammer_tls_image", contents->getType()));
  block->setInitializer(contents);
  block->setConstant(true);
  block->setAlignment(widest);
}

}  // namespace heaphammer::check
