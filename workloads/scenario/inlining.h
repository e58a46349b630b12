#pragma once

#include "workloads/scenario/program.h"

namespace heaphammer::scenario {

// Replaces calls of small constructors, in methods, by their code. Otherwise every constructed object would count as
// passed to a method, and none could be replaced by its fields.
void InlineConstructors(Program& program);

}  // namespace heaphammer::scenario
