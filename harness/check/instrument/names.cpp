#include "harness/check/instrument/names.h"

#include <llvm/Demangle/Demangle.h>

#include <cstdlib>
#include <memory>

namespace heaphammer::check {
namespace {

std::string TakeDemangled(char* text) {
  const std::unique_ptr<char, decltype(&std::free)> owner(text, &std::free);
  return text != nullptr ? text : "";
}

std::string WithoutBrackets(llvm::StringRef text) {
  std::string kept;
  for (int depth = 0; !text.empty();) {
    if (text.consume_front("(anonymous namespace)::") || text.consume_front(" const")) continue;
    if (llvm::StringRef("<([").contains(text.front())) ++depth;
    if (depth == 0) kept += text.front();
    if (depth > 0 && llvm::StringRef(">)]").contains(text.front())) --depth;
    text = text.drop_front();
  }
  return kept;
}

}  // namespace

std::string ReadableName(llvm::StringRef symbol) {
  // Linking numbers the local symbols that share a name.
  const auto [stem, suffix] = symbol.rsplit('.');
  std::string name = (suffix.find_first_not_of("0123456789") == llvm::StringRef::npos ? stem : symbol).str();
  llvm::ItaniumPartialDemangler demangler;
  if (!symbol.starts_with("_Z") || demangler.partialDemangle(name.c_str())) return name;
  if (!demangler.isFunction()) return WithoutBrackets(TakeDemangled(demangler.finishDemangle(nullptr, nullptr)));
  std::string scope = TakeDemangled(demangler.getFunctionDeclContextName(nullptr, nullptr));
  if (!scope.empty()) scope = WithoutBrackets(scope + "::");
  return scope + TakeDemangled(demangler.getFunctionBaseName(nullptr, nullptr));
}

bool MatchesAny(llvm::StringRef name, llvm::StringRef patterns) {
  while (!patterns.empty()) {
    auto [pattern, rest] = patterns.split(' ');
    if (pattern.consume_back("*") ? name.starts_with(pattern) : name == pattern) return true;
    patterns = rest;
  }
  return false;
}

}  // namespace heaphammer::check
