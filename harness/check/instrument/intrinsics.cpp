#include "harness/check/instrument/intrinsics.h"

#include "harness/check/instrument/library.h"
#include "harness/check/instrument/names.h"
#include "harness/check/instrument/passes.h"

namespace heaphammer::check {
namespace {

// These take a pointer, but change nothing that another thread could read.
constexpr llvm::StringRef kInertIntrinsics =
    "lifetime.* invariant.* launder.* strip.* prefetch* va_* stackrestore* var.annotation* ptr.annotation* "
    "clear_cache x86.sse2.clflush x86.clflushopt x86.clwb x86.cldemote";

// These synchronise unseen, or give results that a replay could not repeat.
constexpr llvm::StringRef kOpaqueIntrinsics =
    "x86.rdrand* x86.rdseed* x86.rdpid x86.rdpmc x86.rdpru x86.xbegin x86.xend x86.xabort x86.umwait x86.tpause "
    "x86.mwaitx x86.sse3.mwait x86.rdfsbase.32 x86.rdgsbase* x86.wrfsbase* x86.wrgsbase* readsteadycounter";

// `addresses` is a vector of pointers, or one pointer to consecutive elements. Elements that are masked off get a
// size of 0.
void AnnounceElements(llvm::IntrinsicInst& call, Hooks& hooks, Access access, llvm::Type* type, llvm::Value* addresses,
                      llvm::Value* mask) {
  llvm::IRBuilder<> builder(&call);
  const auto* vector = llvm::cast<llvm::FixedVectorType>(type);
  llvm::Type* element = vector->getElementType();
  llvm::Value* bytes = builder.getInt64(call.getModule()->getDataLayout().getTypeStoreSize(element));
  for (unsigned index = 0; index < vector->getNumElements(); ++index) {
    llvm::Value* address = addresses->getType()->isVectorTy() ? builder.CreateExtractElement(addresses, index)
                                                              : builder.CreateConstGEP1_64(element, addresses, index);
    hooks.Announce(call, access, address,
                   builder.CreateSelect(builder.CreateExtractElement(mask, index), bytes, builder.getInt64(0)));
  }
}

bool MayShareMemory(const llvm::IntrinsicInst& call, const Hooks& hooks) {
  return call.mayReadOrWriteMemory() && llvm::any_of(call.args(), [&](const llvm::Value* argument) {
           return argument->getType()->isPtrOrPtrVectorTy() && !hooks.IsPrivate(argument);
         });
}

}  // namespace

void InstrumentIntrinsic(llvm::IntrinsicInst& call, Hooks& hooks) {
  const llvm::StringRef name = LibraryCallee(call).drop_front(llvm::StringRef("llvm.").size());
  llvm::IRBuilder<> builder(&call);
  if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&call)) {
    if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&call)) {
      hooks.Announce(call, Access::kRead, copy->getRawSource(), copy->getLength());
    }
    hooks.Announce(call, Access::kWrite, fill->getRawDest(), fill->getLength());
  } else if (MatchesAny(name, "masked.load.* masked.gather.*")) {
    AnnounceElements(call, hooks, Access::kRead, call.getType(), call.getArgOperand(0), call.getArgOperand(2));
  } else if (MatchesAny(name, "masked.store.* masked.scatter.*")) {
    AnnounceElements(call, hooks, Access::kWrite, call.getArgOperand(0)->getType(), call.getArgOperand(1),
                     call.getArgOperand(3));
  } else if (name == "x86.sse2.pause") {
    hooks.Pause(call);
    ReplaceCall(call, nullptr);
  } else if (name == "x86.sse2.mfence") {
    hooks.Fence(call, llvm::AtomicOrdering::SequentiallyConsistent);
    ReplaceCall(call, nullptr);
  } else if (MatchesAny(name, "x86.rdtsc readcyclecounter")) {
    ReplaceCall(call, hooks.ReadTimeStamp(call));
  } else if (name == "x86.rdtscp") {
    // The second result is the processor's number.
    ReplaceCall(call,
                builder.CreateInsertValue(llvm::Constant::getNullValue(call.getType()), hooks.ReadTimeStamp(call), 0));
  } else if (MatchesAny(name, "thread.pointer* x86.rdfsbase.64")) {
    ReplaceCall(call, builder.CreateBitOrPointerCast(hooks.ThreadPointer(call), call.getType()));
  } else if (MatchesAny(name, kOpaqueIntrinsics) ||
             (!MatchesAny(name, kInertIntrinsics) && MayShareMemory(call, hooks))) {
    hooks.RefuseInstruction(call, "the intrinsic " + name.str());
  }
}

}  // namespace heaphammer::check
