#include "harness/check/instrument/emit.h"

#include <llvm-c/Core.h>
#include <llvm-c/Object.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/FileUtilities.h>

#include <algorithm>
#include <stdexcept>

#include "harness/check/driver/inconclusive.h"
#include "harness/check/instrument/names.h"
#include "harness/check/instrument/passes.h"
#include "harness/support/process.h"

namespace heaphammer::check {
namespace {

// The optimiser inferred these before the hooks were added, which read, write and switch threads.
llvm::AttributeMask OutdatedAttributes() {
  llvm::AttributeMask mask;
  for (const auto kind : {llvm::Attribute::Memory, llvm::Attribute::NoSync, llvm::Attribute::WillReturn,
                          llvm::Attribute::NoFree, llvm::Attribute::Speculatable}) {
    mask.addAttribute(kind);
  }
  return mask;
}

void PrepareForCodeGeneration(llvm::Module& module) {
  // The site table has the lines.
  llvm::StripDebugInfo(module);
  module.setRtLibUseGOT();
  const llvm::AttributeMask outdated = OutdatedAttributes();
  for (llvm::Function& function : module) {
    if (function.isIntrinsic()) continue;
    function.removeFnAttrs(outdated);
    // A call through the GOT saves the jump in the PLT.
    if (function.isDeclaration()) function.addFnAttr(llvm::Attribute::NonLazyBind);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) call->removeFnAttrs(outdated);
    }
  }
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(module, &stream)) throw std::logic_error("the instrumented code is not valid: " + faults);
}

void LinkObject(const std::string& linker, const std::string& object, const std::string& path) {
  // The start files would run code when the image is loaded, and the static libgcc has a __wrap_pthread_create.
  const ProcessResult result =
      RunProcess({.arguments = {linker, "-shared", "-nostdlib", object, "-o", path, "-Wl,--as-needed", "-lstdc++",
                                "-lm", "-l:libgcc_s.so.1", "-lc", "-Wl,-z,norelro,-z,now,-z,noexecstack,-Bsymbolic",
                                "-Wl,-Ttext-segment=0x" + llvm::utohexstr(kImageBase)}});
  if (!result.ok()) throw Inconclusive("the linker failed; see to what it says, and try again:\n" + result.errors);
}

std::vector<Image::Variable> ReadVariables(const std::string& path, const llvm::StringSet<>& names) {
  LLVMMemoryBufferRef bytes = nullptr;
  char* error = nullptr;
  LLVMBinaryRef file = nullptr;
  if (LLVMCreateMemoryBufferWithContentsOfFile(path.c_str(), &bytes, &error) == 0) {
    file = LLVMCreateBinary(bytes, nullptr, &error);
  }
  if (file == nullptr) throw std::runtime_error("cannot read " + path + ": " + error);
  std::vector<Image::Variable> variables;
  LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(file);
  for (; LLVMObjectFileIsSymbolIteratorAtEnd(file, symbol) == 0; LLVMMoveToNextSymbol(symbol)) {
    const llvm::StringRef name = LLVMGetSymbolName(symbol);
    if (!names.contains(name)) continue;
    variables.push_back(
        {.address = LLVMGetSymbolAddress(symbol), .bytes = LLVMGetSymbolSize(symbol), .name = ReadableName(name)});
  }
  LLVMDisposeSymbolIterator(symbol);
  LLVMDisposeBinary(file);
  LLVMDisposeMemoryBuffer(bytes);
  std::ranges::sort(variables, {}, &Image::Variable::address);
  return variables;
}

}  // namespace

void EmitImage(llvm::Module& module, const std::string& linker, const std::string& path, Image& image) {
  PrepareForCodeGeneration(module);
  llvm::StringSet<> names;
  for (const llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.isConstant() && !variable.isDeclaration()) names.insert(variable.getName());
  }
  const std::string object = path + ".o";
  const llvm::FileRemover remover(object);
  WriteObject(module, object);
  LinkObject(linker, object, path);
  image.variables = ReadVariables(path, names);
}

}  // namespace heaphammer::check
