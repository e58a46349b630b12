#include "harness/check/instrument/assembly.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/Regex.h>

#include "harness/check/instrument/names.h"
#include "harness/check/instrument/passes.h"

namespace heaphammer::check {
namespace {

// These may name memory, but neither read nor write it.
constexpr llvm::StringRef kAddressOnly = "lea leaq leal nop* prefetch* clflush* clwb cldemote lfence sfence";

// These use memory that is not among their operands, or give results that a replay could not repeat.
constexpr llvm::StringRef kOpaqueMnemonics =
    "lock rep* movs movsb movsw movsl movsd movsq stos* lods* scas* cmps* xlat* maskmov* vmaskmov* movdir* clzero "
    "push* pop popq popf* call* ret* syscall sysenter int mfence rdtsc* rdpmc rdrand* rdseed* rdpid* lsl* xbegin xend "
    "xabort monitor* mwait* umonitor umwait tpause rdfsbase* rdgsbase* wrfsbase* wrgsbase* .byte .short .word .long "
    ".quad .inst*";

// Each is matched against all the instructions of a statement, in lower case, without spaces and joined by ';'.
constexpr const char* kPause = "^((pause|rep[ez]?;?nop|\\.byte0xf3,0x90);?)+$";
constexpr const char* kFullFence = "^(mfence|lock;?(add|or)[bwlq]?\\$\\$0(x0+)?,(-?[0-9a-fx]+)?\\(%[re]sp\\))$";
constexpr const char* kTimeStamp = "^([lm]fence;)?rdtscp?(;lfence)?$";
constexpr const char* kWholeTimeStamp = "^([lm]fence;)?rdtscp?(;lfence)?;s[ah]lq?\\$\\$(32|0x20),%rdx;orq?%rdx,%rax$";
constexpr const char* kThreadPointer = "^movq?%fs:(0|0x0+|16|0x10),\\$(0|\\{0:q\\})$";
constexpr const char* kThreadWord = "^movq?%fs:\\$1,\\$0$";
constexpr const char* kRepeated = "^(cld;)?rep;?(movs|stos)([bwlq])$";

// Text for several dialects is written "$(first$|second$)", and the first is AT&T's.
std::string InAttDialect(llvm::StringRef text) {
  std::string kept;
  for (bool is_skipping = false; !text.empty();) {
    const llvm::StringRef token = text.take_front(text.front() == '$' ? 2 : 1);
    text = text.drop_front(token.size());
    if (token == "$(" || token == "$|" || token == "$)") {
      is_skipping = token == "$|";
    } else if (!is_skipping) {
      kept += token;
    }
  }
  return kept;
}

class Assembly {
 public:
  Assembly(llvm::CallBase& call, Hooks& hooks) : call_(call), hooks_(hooks), builder_(&call) {
    const auto& assembly = *llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
    ReadInstructions(InAttDialect(assembly.getAsmString()));
    unsigned next_argument = 0;
    for (const llvm::InlineAsm::ConstraintInfo& constraint : assembly.ParseConstraints()) {
      Operand operand = {.code = constraint.Codes.empty() ? "" : constraint.Codes.front(),
                         .value = constraint.hasArg() ? call.getArgOperand(next_argument++) : nullptr,
                         .is_memory = constraint.isIndirect,
                         .is_result = constraint.Type == llvm::InlineAsm::isOutput && !constraint.isIndirect};
      // An input that shares an output's register has that output's number as its code.
      if (unsigned output = 0; llvm::to_integer(operand.code, output, 10)) operand.code = operands_[output].code;
      operands_.push_back(operand);
    }
  }

  void Instrument() {
    llvm::SmallVector<llvm::StringRef> groups;
    if (Is(kPause)) {
      hooks_.Pause(call_);
      if (call_.use_empty()) ReplaceCall(call_, nullptr);
    } else if (Is(kFullFence)) {
      hooks_.Fence(call_, llvm::AtomicOrdering::SequentiallyConsistent);
      if (call_.use_empty()) ReplaceCall(call_, nullptr);
    } else if ((Is(kTimeStamp) || Is(kWholeTimeStamp)) && ReturnsOnly("{ax} {dx} {cx} A")) {
      ReplaceTimeStamp();
    } else if (ReadsThreadPointer()) {
      ReplaceCall(call_, builder_.CreateBitOrPointerCast(hooks_.ThreadPointer(call_), call_.getType()));
    } else if (Is(kRepeated, &groups) && AnnounceRepeated(groups[2] == "movs", groups[3].front())) {
      return;
    } else if (llvm::any_of(instructions_, [&](const std::string& text) { return IsOpaque(text); })) {
      hooks_.RefuseInstruction(call_, "the assembly '" + Spelling() + "'");
    }
  }

 private:
  struct Operand {
    std::string code;              // Such as "r" or "{ax}".
    llvm::Value* value = nullptr;  // Null for a result or a clobber.
    bool is_memory = false;
    bool is_result = false;
  };

  void ReadInstructions(llvm::StringRef text) {
    static const llvm::Regex label("^ *[a-z0-9_.]+(\\$\\{:uid\\})?:");
    for (const llvm::StringRef line : llvm::split(text, '\n')) {
      for (const llvm::StringRef statement : llvm::split(line.split('#').first, ';')) {
        llvm::SmallVector<llvm::StringRef> words;
        llvm::SplitString(statement, words);
        const std::string bare = label.sub("", llvm::StringRef(llvm::join(words, " ")).lower());
        if (!llvm::StringRef(bare).trim().empty()) instructions_.push_back(llvm::StringRef(bare).trim().str());
      }
    }
  }

  bool Is(const char* pattern, llvm::SmallVectorImpl<llvm::StringRef>* groups = nullptr) {
    compact_ = llvm::join(instructions_, ";");
    std::erase(compact_, ' ');
    return llvm::Regex(pattern).match(compact_, groups);
  }

  // As the source has it, where LLVM writes $1 for %1 and $$1 for $1.
  std::string Spelling() const {
    const std::string text = llvm::join(instructions_, "; ");
    std::string spelling;
    for (llvm::StringRef rest = text; !rest.empty();) {
      if (rest.consume_front("$")) {
        spelling += rest.consume_front("$") ? '$' : '%';
      } else {
        spelling += std::exchange(rest, rest.drop_front()).front();
      }
    }
    return spelling;
  }

  bool ReturnsOnly(llvm::StringRef codes) const {
    return llvm::all_of(operands_, [&](const Operand& operand) {
      return operand.is_result ? MatchesAny(operand.code, codes) : !operand.is_memory;
    });
  }

  void ReplaceTimeStamp() {
    if (llvm::StringRef(instructions_.front()) == "mfence") {
      hooks_.Fence(call_, llvm::AtomicOrdering::SequentiallyConsistent);
    }
    llvm::Value* time = hooks_.ReadTimeStamp(call_);
    llvm::Value* low = Is(kWholeTimeStamp) ? time : builder_.CreateAnd(time, UINT32_MAX);
    llvm::Type* type = call_.getType();
    llvm::Value* results = type->isStructTy() ? llvm::PoisonValue::get(type) : nullptr;
    unsigned index = 0;
    for (const Operand& operand : operands_) {
      if (!operand.is_result) continue;
      llvm::Value* value = operand.code == "{dx}" ? builder_.CreateLShr(time, 32) : low;
      if (operand.code == "{cx}") value = builder_.getInt64(0);  // The processor's number.
      value = builder_.CreateZExtOrTrunc(value, type->isStructTy() ? type->getStructElementType(index) : type);
      results = type->isStructTy() ? builder_.CreateInsertValue(results, value, index++) : value;
    }
    ReplaceCall(call_, results);
  }

  // The words at %fs:0 and %fs:16 both point to the thread's block.
  bool ReadsThreadPointer() {
    if (!call_.getType()->isPointerTy() && !call_.getType()->isIntegerTy(64)) return false;
    return Is(kThreadPointer) ||
           (Is(kThreadWord) && call_.arg_size() == 1 && llvm::isa<llvm::ConstantPointerNull>(call_.getArgOperand(0)));
  }

  llvm::Value* InputIn(llvm::StringRef code) const {
    const auto found = llvm::find_if(operands_, [&](const Operand& in) { return in.value && in.code == code; });
    return found != operands_.end() ? found->value : nullptr;
  }

  // The instruction stays, and makes the accesses itself. Returns false if its registers are not all operands.
  bool AnnounceRepeated(bool copies, char width) {
    llvm::Value* count = InputIn("{cx}");
    llvm::Value* to = InputIn("{di}");
    llvm::Value* from = InputIn("{si}");
    if (count == nullptr || !count->getType()->isIntegerTy() || to == nullptr || (copies && from == nullptr)) {
      return false;
    }
    llvm::Value* bytes =
        builder_.CreateShl(builder_.CreateZExt(count, builder_.getInt64Ty()), llvm::StringRef("bwlq").find(width));
    if (copies)
      hooks_.Announce(call_, Access::kRead, builder_.CreateBitOrPointerCast(from, builder_.getPtrTy()), bytes);
    hooks_.Announce(call_, Access::kWrite, builder_.CreateBitOrPointerCast(to, builder_.getPtrTy()), bytes);
    return true;
  }

  bool IsOpaque(llvm::StringRef instruction) const {
    const auto [mnemonic, arguments] = instruction.split(' ');
    if (MatchesAny(mnemonic, kAddressOnly)) return false;
    if (MatchesAny(mnemonic, kOpaqueMnemonics) || arguments.contains("fs:") || arguments.contains("gs:")) return true;
    if (arguments.find_first_of("([") != llvm::StringRef::npos) return true;
    // The modifier 'a' writes an operand as an address.
    if (arguments.contains(":a}")) return true;
    const bool clobbers_memory =
        llvm::any_of(operands_, [](const Operand& operand) { return operand.code == "{memory}"; });
    return llvm::any_of(operands_, [&](const Operand& operand) {
      if (operand.value == nullptr || !operand.value->getType()->isPointerTy()) return false;
      return (operand.is_memory || clobbers_memory) && !hooks_.IsPrivate(operand.value);
    });
  }

  llvm::CallBase& call_;
  Hooks& hooks_;
  llvm::IRBuilder<> builder_;
  std::vector<std::string> instructions_;  // In lower case, without labels or comments.
  std::string compact_;
  std::vector<Operand> operands_;
};

}  // namespace

void InstrumentAssembly(llvm::CallBase& call, Hooks& hooks) { Assembly(call, hooks).Instrument(); }

}  // namespace heaphammer::check
