// The first pass over a file's classes. It declares their fields, and notes where their code is: code can name any
// class's fields and constructors, so it is compiled only when all are known. Java's methods are skipped.
#pragma once

#include <vector>

#include "workloads/scenario/names.h"

namespace heaphammer::scenario {

// Each `position` is one among the tokens.
struct ClassOutline {
  // A field's first value, or a block.
  struct Initializer {
    std::size_t position;
    std::optional<FieldDeclaration> field{};
  };
  struct Parameter {
    std::string_view name;
    Type type;
  };
  struct Constructor {
    std::uint32_t line;
    std::vector<Parameter> parameters{};
    std::optional<std::size_t> position{};  // None for the default constructor.
    MethodIndex method = kNone;
    bool stores_parameters = false;  // In the fields of their names, after its body: a record's does.
  };

  std::vector<Initializer> static_initializers;
  std::vector<Initializer> instance_initializers;
  std::vector<Constructor> constructors;
};

// By ClassIndex, for the classes that the file declares.
using ClassOutlines = std::vector<ClassOutline>;

ClassOutlines ReadClasses(Tokens& tokens, Names& names);

// Skips a heading, such as a class's, and the braces after it.
void SkipToEndOfBraces(Tokens& tokens);

}  // namespace heaphammer::scenario
