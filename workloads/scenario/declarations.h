#pragma once

#include "workloads/scenario/names.h"

namespace heaphammer::scenario {

// Reads all the tokens into the program of `names`: the declarations, and the statements between them.
void ParseFile(Tokens& tokens, Names& names);

}  // namespace heaphammer::scenario
