// The second pass over a file's classes: their initialisers and constructors become methods.
#pragma once

#include "workloads/scenario/class_reader.h"

namespace heaphammer::scenario {

// Gives each constructor an empty method, so that calls to it can be compiled. A class that declares none gets Java's
// default constructor, if that would have anything to do.
void DeclareConstructors(Program& program, ClassOutlines& outlines);

void CompileClassCode(Tokens& tokens, Names& names, const ClassOutlines& outlines);

}  // namespace heaphammer::scenario
