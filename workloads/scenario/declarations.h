#pragma once

#include "workloads/scenario/names.h"

namespace heaphammer::scenario {

// Reads all but the classes into the program of `names`: flags, methods, and the statements of the top level.
void ParseFile(Tokens& tokens, Names& names);

// Looks at the tokens alone, so it also finds those in code that was skipped.
std::vector<WrittenArray> FindWrittenArrays(Tokens& tokens, const Names& names);

}  // namespace heaphammer::scenario
