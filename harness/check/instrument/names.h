// The names that people know symbols by.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace heaphammer::check {

// Demangled and qualified, without parameters, template arguments or anonymous namespaces.
std::string ReadableName(llvm::StringRef symbol);

// Whether `name` is one of the words of `patterns`. A word that ends in '*' matches any ending.
bool MatchesAny(llvm::StringRef name, llvm::StringRef patterns);

}  // namespace heaphammer::check
