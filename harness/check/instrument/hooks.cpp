#include "harness/check/instrument/hooks.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include <bit>

#include "harness/check/instrument/library.h"
#include "harness/check/instrument/normal_paths.h"
#include "harness/check/model/hook_abi.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kWidestPlainHook = 8;

bool KeepsAddress(const llvm::Use& use) {
  const llvm::User* user = use.getUser();
  if (llvm::isa<llvm::LoadInst, llvm::ICmpInst>(user)) return false;
  if (llvm::isa<llvm::StoreInst>(user)) return use.getOperandNo() != llvm::StoreInst::getPointerOperandIndex();
  const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
  if (call == nullptr || !call->isArgOperand(&use)) return true;
  const unsigned argument = call->getArgOperandNo(&use);
  // An operand of assembly that has an element type is the memory itself, not its address.
  return call->isInlineAsm() ? call->getParamElementType(argument) == nullptr : !call->doesNotCapture(argument);
}

bool Escapes(const llvm::AllocaInst& local) {
  llvm::SmallSetVector<const llvm::Value*, 8> addresses;
  addresses.insert(&local);
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    for (const llvm::Use& use : addresses[index]->uses()) {
      if (llvm::isa<llvm::GetElementPtrInst, llvm::PHINode, llvm::SelectInst>(use.getUser())) {
        addresses.insert(use.getUser());
      } else if (KeepsAddress(use)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

Hooks::Hooks(llvm::Module& module, SourceMap& sources, Instrumented& result)
    : module_(module), sources_(sources), result_(result), normal_(InstructionsOnNormalPaths(module)) {
  result_.sites.entries.resize(kFirstSite);
  Intern("");
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      if (local != nullptr && !Escapes(*local)) private_locals_.insert(local);
    }
  }
}

llvm::Value* Hooks::PlainSite(llvm::Instruction& at, Access access) { return AddSite(at, access, Role::kOther); }

llvm::Value* Hooks::SynchronisingSite(llvm::Instruction& at, Access access) {
  return AddSite(at, access, Role::kMustBeReached);
}

llvm::CallInst* Hooks::Call(llvm::Instruction& at, const llvm::Twine& name, llvm::ArrayRef<llvm::Value*> arguments,
                            llvm::Type* result) {
  llvm::IRBuilder<> builder(&at);
  std::vector<llvm::Type*> parameters;
  for (const llvm::Value* argument : arguments) parameters.push_back(argument->getType());
  auto* type = llvm::FunctionType::get(result != nullptr ? result : builder.getVoidTy(), parameters, false);
  llvm::CallInst* call = builder.CreateCall(module_.getOrInsertFunction(("heaphammer_" + name).str(), type), arguments);
  call->setDoesNotThrow();
  for (unsigned index = 0; index < parameters.size(); ++index) {
    // Clang's functions expect their callers to widen small arguments.
    if (parameters[index]->isIntegerTy(8) || parameters[index]->isIntegerTy(16)) {
      call->addParamAttr(index, llvm::Attribute::ZExt);
    }
  }
  return call;
}

void Hooks::Announce(llvm::Instruction& at, Access access, llvm::Value* address, llvm::Value* bytes) {
  if (IsPrivate(address)) return;
  const std::string name = access == Access::kRead ? "read" : "write";
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(bytes);
  if (known != nullptr && known->getValue().isPowerOf2() && known->getZExtValue() <= kWidestPlainHook) {
    Call(at, name + std::to_string(known->getZExtValue()), {address, PlainSite(at, access)});
    return;
  }
  llvm::IRBuilder<> builder(&at);
  Call(at, name, {address, builder.CreateZExt(bytes, builder.getInt64Ty()), PlainSite(at, access)});
}

void Hooks::Fence(llvm::Instruction& at, llvm::AtomicOrdering ordering) {
  result_.image.has_fences = true;
  Call(at, "fence", {SynchronisingSite(at), ModeArgument(at.getContext(), ordering)});
}

void Hooks::Pause(llvm::Instruction& at) { Call(at, "pause", {PlainSite(at)}); }

llvm::Value* Hooks::ReadTimeStamp(llvm::Instruction& at) {
  return Call(at, "rdtsc", {}, llvm::Type::getInt64Ty(at.getContext()));
}

llvm::Value* Hooks::ThreadPointer(llvm::Instruction& at) {
  llvm::IRBuilder<> builder(&at);
  return builder.CreateLoad(builder.getPtrTy(), module_.getOrInsertGlobal("heaphammer_tls", builder.getPtrTy()));
}

void Hooks::SetSite(llvm::Instruction& at, llvm::Value* site) {
  llvm::IRBuilder<>(&at).CreateStore(site, module_.getOrInsertGlobal("heaphammer_site", site->getType()));
}

bool Hooks::IsPrivate(const llvm::Value* address) const {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(address, objects);
  return llvm::all_of(objects, [&](const llvm::Value* object) {
    if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object)) {
      return variable->isConstant() || variable->isDeclaration();
    }
    return private_locals_.contains(object);
  });
}

llvm::Value* Hooks::AddSite(llvm::Instruction& at, Access access, Role role, const std::string& what) {
  const SourcePlace place = sources_.PlaceOf(at);
  if (role == Role::kMustBeReached && !(place.is_users && normal_.contains(&at))) role = Role::kOther;
  const Site site = result_.image.site_count++;
  result_.sites.entries.push_back({.file = Intern(place.file),
                                   .line = place.line,
                                   .column = place.column,
                                   .function = Intern(place.function),
                                   .role = role,
                                   .what = Intern(what)});
  if (access == Access::kRead && place.is_exempt) result_.image.exempt_reads.push_back(site);
  return llvm::ConstantInt::get(llvm::Type::getInt32Ty(at.getContext()), site);
}

void Hooks::Refuse(llvm::Instruction& at, const std::string& what, bool is_instruction) {
  unmodelled_.push_back({.site = result_.image.site_count, .is_instruction = is_instruction});
  Call(at, "unmodelled", {AddSite(at, Access::kWrite, Role::kUnmodelled, what)});
}

std::uint32_t Hooks::Intern(const std::string& text) {
  const auto [entry, is_new] = string_indexes_.try_emplace(text, result_.sites.strings.size());
  if (is_new) result_.sites.strings.push_back(text);
  return entry->second;
}

llvm::Value* ModeArgument(llvm::LLVMContext& context, llvm::AtomicOrdering success, llvm::AtomicOrdering failure,
                          bool is_weak, std::uint8_t name) {
  const AtomicMode mode = {.success_order = static_cast<std::uint8_t>(llvm::toCABI(success)),
                           .failure_order = static_cast<std::uint8_t>(llvm::toCABI(failure)),
                           .is_weak = is_weak,
                           .name = name};
  return llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), std::bit_cast<std::uint32_t>(mode));
}

}  // namespace heaphammer::check
