// --define NAME 'VAR=VALUE.. BACKEND FLAG..'
#pragma once

#include <string>

#include "harness/measure/trial.h"

namespace heaphammer {

// Words part at spaces, except within quotes or after a backslash. Returns a contender in its default regime.
// Throws std::invalid_argument.
Contender ParseDefinition(const std::string& name, const std::string& text);

// Whether it may name a definition or a command: it cannot be taken for a file, a list or an assignment.
bool IsPlainName(const std::string& name);

}  // namespace heaphammer
