// Numbers and characters, as a scenario and as Java write them.
#pragma once

#include "workloads/scenario/lexer.h"
#include "workloads/scenario/value.h"

namespace heaphammer::scenario {

// Takes one token: 12, 1_000, 64k, 12L, 0xFF, 0b101, 1.5, 1.5f or 1e9.
Value ParseNumber(Tokens& tokens);

// Takes one token: 'a', '\n' or '\u00e9'.
Value ParseCharacter(Tokens& tokens);

// Integer.MAX_VALUE and its like.
std::optional<Value> JavaLimit(std::string_view box, std::string_view constant);

}  // namespace heaphammer::scenario
