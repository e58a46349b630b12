#include "harness/check/instrument/exports.h"

#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "harness/check/instrument/names.h"
#include "harness/check/model/entry_points.h"
#include "harness/check/model/hook_abi.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kDefaultPriority = 65535;

using FunctionsByPriority = std::multimap<std::uint64_t, llvm::Function*>;

// The function that a linker would find by that name, or null.
llvm::Function* Exported(llvm::Module& module, llvm::StringRef name) {
  llvm::GlobalValue* symbol = module.getNamedValue(name);
  if (symbol == nullptr || symbol->isDeclarationForLinker() || symbol->hasLocalLinkage()) return nullptr;
  return llvm::dyn_cast_or_null<llvm::Function>(symbol->getAliaseeObject());
}

// An entry point that the harness cannot find would go unchecked, and the plugin might pass for that reason.
void RefuseMisdeclaredEntryPoints(llvm::Module& module, const std::string& subject) {
  const bool is_plugin = Exported(module, "hh_create") != nullptr;
  std::vector<std::string> faults;
  for (const llvm::GlobalValue& symbol : module.global_values()) {
    if (symbol.isDeclaration() || !symbol.getName().contains("hh_")) continue;
    const std::string qualified = ReadableName(symbol.getName());
    const std::string name = qualified.substr(qualified.rfind(':') + 1);
    if (!name.starts_with("hh_") || (!is_plugin && name != "hh_create")) continue;
    if (llvm::is_contained(kPluginEntryPoints, name)) {
      if (Exported(module, name) != nullptr) continue;
      faults.push_back(fmt::format("{} must export {} as a function with C linkage: {}", subject, name,
                                   symbol.hasLocalLinkage() ? "it cannot be static" : "declare it extern \"C\""));
    } else if (!symbol.hasLocalLinkage() && name == qualified && symbol.getValueType()->isFunctionTy()) {
      faults.push_back(fmt::format(
          "{} defines {}, which is not an entry point; rename it, or make it static. The entry points are {}", subject,
          name, fmt::join(kPluginEntryPoints, ", ")));
    }
  }
  if (!faults.empty()) throw std::invalid_argument(llvm::join(faults, "\n"));
}

SubjectKind KindOf(llvm::Module& module, const InstrumentRequest& request) {
  const auto require = [&](const std::string& name, const std::string& beside) {
    if (Exported(module, name) != nullptr) return;
    throw std::invalid_argument(request.name + " must export " + name + " as well as " + beside +
                                ", with C linkage (extern \"C\")");
  };
  if (Exported(module, "hh_create") != nullptr) {
    require("hh_allocate", "hh_create");
    return SubjectKind::kPlugin;
  }
  if (Exported(module, "main") != nullptr) return SubjectKind::kProgram;
  if (Exported(module, request.prefix + "malloc") != nullptr) {
    require(request.prefix + "free", request.prefix + "malloc");
    return SubjectKind::kMalloc;
  }
  std::string hint;
  for (const llvm::GlobalValue& symbol : module.global_values()) {
    llvm::StringRef prefix = symbol.getName();
    if (!prefix.consume_back("malloc") || Exported(module, symbol.getName()) == nullptr) continue;
    if (Exported(module, prefix.str() + "free") == nullptr) continue;
    hint =
        "; for " + symbol.getName().str() + (prefix.empty() ? ", give no prefix" : ", give --prefix " + prefix.str());
    break;
  }
  throw std::invalid_argument(request.name + " must export hh_create (a plugin), main (a program) or " +
                              request.prefix + "malloc (a malloc), with C linkage (extern \"C\")" + hint);
}

// By their names without any prefix.
std::vector<std::pair<std::string, llvm::Function*>> EntryPointsOf(llvm::Module& module, SubjectKind kind,
                                                                   const std::string& prefix) {
  std::vector<std::pair<std::string, llvm::Function*>> found;
  const auto look_for = [&](llvm::ArrayRef<std::string_view> names, const std::string& before) {
    for (const std::string_view name : names) {
      if (llvm::Function* function = Exported(module, before + std::string(name))) found.emplace_back(name, function);
    }
  };
  if (kind == SubjectKind::kPlugin) look_for(kPluginEntryPoints, "");
  if (kind == SubjectKind::kProgram) look_for({"main"}, "");
  if (kind == SubjectKind::kMalloc) {
    look_for(kMallocEntryPoints, prefix);
    look_for(kOperatorEntryPoints, "");
    // A malloc that starts threads of its own needs them to be real.
    const llvm::Function* starter = Exported(module, kThreadEntryPoint);
    if (starter != nullptr && starter->use_empty()) look_for({kThreadEntryPoint}, "");
  }
  return found;
}

// Removes what the loader would run, both from LLVM's list and from variables that are placed in `section`.
FunctionsByPriority TakeLoaderFunctions(llvm::Module& module, llvm::StringRef list_name, llvm::StringRef section) {
  FunctionsByPriority functions;
  const auto add = [&](std::uint64_t priority, llvm::Value* value) {
    auto* function = llvm::dyn_cast<llvm::Function>(value->stripPointerCastsAndAliases());
    if (function != nullptr) functions.emplace(priority, function);
  };
  if (llvm::GlobalVariable* list = module.getNamedGlobal(list_name)) {
    for (llvm::Value* operand : list->getInitializer()->operand_values()) {
      const auto* entry = llvm::cast<llvm::Constant>(operand);
      add(llvm::cast<llvm::ConstantInt>(entry->getOperand(0))->getZExtValue(), entry->getOperand(1));
    }
    list->eraseFromParent();
  }
  for (llvm::GlobalVariable& variable : module.globals()) {
    llvm::StringRef suffix = variable.getSection();
    if (!variable.hasInitializer() || !suffix.consume_front(section)) continue;
    std::uint64_t priority = kDefaultPriority;
    llvm::to_integer(suffix.ltrim('.'), priority, 10);
    llvm::Constant* value = variable.getInitializer();
    if (llvm::isa<llvm::ConstantArray>(value)) {
      for (llvm::Value* element : value->operand_values()) add(priority, element);
    } else {
      add(priority, value);
    }
    variable.setSection("");
  }
  return functions;
}

template <class Functions>
void DefineCaller(llvm::Module& module, llvm::StringRef name, const Functions& functions) {
  llvm::IRBuilder<> builder(module.getContext());
  auto* caller = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), false),
                                        llvm::GlobalValue::ExternalLinkage, name, module);
  caller->setUWTableKind(llvm::UWTableKind::Default);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", caller));
  for (const auto& [priority, function] : functions) {
    std::vector<llvm::Value*> arguments;
    for (const llvm::Argument& argument : function->args()) {
      arguments.push_back(llvm::Constant::getNullValue(argument.getType()));
    }
    // The caller has no debug information, in which inlined code would lose its lines.
    builder.CreateCall(function, arguments)->setIsNoInline();
  }
  builder.CreateRetVoid();
}

void Internalise(llvm::Module& module) {
  for (const char* name : {"llvm.used", "llvm.compiler.used", "llvm.global.annotations"}) {
    if (llvm::GlobalVariable* list = module.getNamedGlobal(name)) list->eraseFromParent();
  }
  for (llvm::GlobalAlias& alias : llvm::make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  for (llvm::GlobalObject& object : module.global_objects()) {
    object.setComdat(nullptr);
    object.setVisibility(llvm::GlobalValue::DefaultVisibility);
    if (object.isDeclarationForLinker()) {
      object.setDSOLocal(false);
    } else if (!object.hasLocalLinkage()) {
      object.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
}

}  // namespace

void ChooseExports(llvm::Module& module, const InstrumentRequest& request, Image& image) {
  RefuseMisdeclaredEntryPoints(module, request.name);
  image.kind = KindOf(module, request);
  const auto entry_points = EntryPointsOf(module, image.kind, request.prefix);
  const FunctionsByPriority constructors = TakeLoaderFunctions(module, "llvm.global_ctors", ".init_array");
  FunctionsByPriority destructors = TakeLoaderFunctions(module, "llvm.global_dtors", ".fini_array");
  if (image.kind != SubjectKind::kProgram) destructors.clear();

  Internalise(module);
  for (const auto& [name, function] : entry_points) {
    llvm::GlobalAlias::create(llvm::GlobalValue::ExternalLinkage, std::string(kEntryPrefix) + name, function);
    image.entry_points.push_back(name);
  }
  DefineCaller(module, "heaphammer_initialise", constructors);
  DefineCaller(module, "heaphammer_finalise", llvm::reverse(destructors));
}

}  // namespace heaphammer::check
