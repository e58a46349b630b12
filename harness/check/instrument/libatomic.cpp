#include "harness/check/instrument/libatomic.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/InstIterator.h>

#include <array>
#include <bit>
#include <optional>

#include "harness/check/instrument/library.h"
#include "harness/check/instrument/passes.h"

namespace heaphammer::check {
namespace {

using llvm::AtomicOrdering;

constexpr std::uint64_t kWidestAtomic = 16;

std::optional<AtomicOrdering> OrderingOf(const llvm::Value* order) {
  // By std::memory_order. Like the compiler, this takes consume as acquire.
  constexpr std::array kOrderings = {AtomicOrdering::Monotonic,      AtomicOrdering::Acquire,
                                     AtomicOrdering::Acquire,        AtomicOrdering::Release,
                                     AtomicOrdering::AcquireRelease, AtomicOrdering::SequentiallyConsistent};
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(order);
  if (known == nullptr || known->getZExtValue() >= kOrderings.size()) return std::nullopt;
  return kOrderings[known->getZExtValue()];
}

llvm::AtomicRMWInst::BinOp OperationNamed(llvm::StringRef name) {
  return llvm::StringSwitch<llvm::AtomicRMWInst::BinOp>(name)
      .Case("exchange", llvm::AtomicRMWInst::Xchg)
      .Case("fetch_add", llvm::AtomicRMWInst::Add)
      .Case("fetch_sub", llvm::AtomicRMWInst::Sub)
      .Case("fetch_and", llvm::AtomicRMWInst::And)
      .Case("fetch_or", llvm::AtomicRMWInst::Or)
      .Case("fetch_xor", llvm::AtomicRMWInst::Xor)
      .Case("fetch_nand", llvm::AtomicRMWInst::Nand)
      .Default(llvm::AtomicRMWInst::BAD_BINOP);
}

// A function has a sized form, such as __atomic_load_8, which takes and returns values. Its generic form takes the size
// first, and pointers to its values and to its result. Both end with their memory orders.
class LibatomicCall {
 public:
  LibatomicCall(llvm::CallBase& call, llvm::StringRef name)
      : call_(call), builder_(&call), name_(name), arguments_(call.arg_begin(), call.arg_end()) {
    const auto [stem, size] = name.rsplit('_');
    is_generic_ = !llvm::to_integer(size, bytes_, 10);
    if (!is_generic_) {
      name_ = stem;
    } else if (!arguments_.empty() && llvm::isa<llvm::ConstantInt>(arguments_.front())) {
      bytes_ = llvm::cast<llvm::ConstantInt>(Next())->getZExtValue();
    }
  }

  void Lower() {
    if (!std::has_single_bit(bytes_) || bytes_ > kWidestAtomic) return;
    const bool is_cas = name_ == "compare_exchange";
    const std::optional<AtomicOrdering> last = OrderingOf(arguments_.back());
    const std::optional<AtomicOrdering> order = is_cas ? OrderingOf(arguments_.drop_back().back()) : last;
    if (!order || !last) return;
    arguments_ = arguments_.drop_back(is_cas ? 2 : 1);
    llvm::Value* address = Next();
    const llvm::Align alignment(bytes_);
    if (is_cas) {
      CompareExchange(address, *order, *last);
    } else if (name_ == "load") {
      llvm::LoadInst* load = builder_.CreateAlignedLoad(Integer(), address, alignment);
      load->setAtomic(*order);
      Return(load);
    } else if (name_ == "store") {
      builder_.CreateAlignedStore(Operand(), address, alignment)->setAtomic(*order);
      ReplaceCall(call_, nullptr);
    } else if (OperationNamed(name_) != llvm::AtomicRMWInst::BAD_BINOP) {
      Return(builder_.CreateAtomicRMW(OperationNamed(name_), address, Operand(), alignment, *order));
    }
  }

 private:
  llvm::Type* Integer() { return builder_.getIntNTy(bytes_ * 8); }

  llvm::Value* Next() { return std::exchange(arguments_, arguments_.drop_front()).front(); }

  llvm::Value* Operand() {
    if (is_generic_) return builder_.CreateAlignedLoad(Integer(), Next(), llvm::Align());
    llvm::Value* low =
        builder_.CreateBitOrPointerCast(arguments_.front(), builder_.getIntNTy(bytes_ * 8 / arguments_.size()));
    if (arguments_.size() == 1) return low;
    // The calling convention passes 16 bytes as two halves.
    llvm::Value* high = builder_.CreateShl(builder_.CreateZExt(arguments_.back(), Integer()), 64);
    return builder_.CreateOr(builder_.CreateZExt(low, Integer()), high);
  }

  void Return(llvm::Value* value) {
    if (is_generic_) {
      builder_.CreateAlignedStore(value, Next(), llvm::Align());
    } else if (auto* halves = llvm::dyn_cast<llvm::StructType>(call_.getType())) {
      llvm::Value* low = builder_.CreateTrunc(value, builder_.getInt64Ty());
      llvm::Value* high = builder_.CreateTrunc(builder_.CreateLShr(value, 64), builder_.getInt64Ty());
      value = builder_.CreateInsertValue(builder_.CreateInsertValue(llvm::PoisonValue::get(halves), low, 0), high, 1);
    } else {
      value = builder_.CreateBitOrPointerCast(value, call_.getType());
    }
    ReplaceCall(call_, value);
  }

  void CompareExchange(llvm::Value* address, AtomicOrdering success, AtomicOrdering failure) {
    llvm::Value* expected = Next();
    llvm::Value* old = builder_.CreateAlignedLoad(Integer(), expected, llvm::Align());
    llvm::Value* pair = builder_.CreateAtomicCmpXchg(address, old, Operand(), llvm::Align(bytes_), success, failure);
    llvm::Value* succeeded = builder_.CreateExtractValue(pair, 1);
    // Only a failure writes `expected`, which after a success may belong to another thread.
    llvm::Value* found = llvm::IRBuilder<>(&call_.getFunction()->getEntryBlock().front()).CreateAlloca(Integer());
    builder_.CreateStore(builder_.CreateExtractValue(pair, 0), found);
    builder_.CreateMemCpy(expected, {}, found, {},
                          builder_.CreateSelect(succeeded, builder_.getInt64(0), builder_.getInt64(bytes_)));
    ReplaceCall(call_, succeeded);
  }

  llvm::CallBase& call_;
  llvm::IRBuilder<> builder_;
  llvm::StringRef name_;
  llvm::ArrayRef<llvm::Use> arguments_;  // Those not yet taken.
  std::uint64_t bytes_ = 0;
  bool is_generic_ = false;
};

}  // namespace

void LowerLibatomicCalls(llvm::Module& module) {
  ReplaceLibraryCalls(module, "__atomic_is_lock_free", [](llvm::IRBuilder<>& builder, llvm::CallBase& call) {
    llvm::Value* bytes = call.getArgOperand(0);
    llvm::Value* ones = builder.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, bytes);
    return builder.CreateAnd(builder.CreateICmpEQ(ones, builder.getInt64(1)),
                             builder.CreateICmpULE(bytes, builder.getInt64(kWidestAtomic)));
  });
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      llvm::StringRef name = LibraryCallee(instruction);
      if (name.consume_front("__atomic_")) LibatomicCall(llvm::cast<llvm::CallBase>(instruction), name).Lower();
    }
  }
}

}  // namespace heaphammer::check
