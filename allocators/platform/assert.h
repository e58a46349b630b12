#pragma once

#include <cstdio>
#include <cstdlib>

namespace heaphammer {

#ifdef HEAPHAMMER_CHECKED
inline constexpr bool kChecked = true;
#else
inline constexpr bool kChecked = false;
#endif

[[noreturn, gnu::cold]] inline void Die(const char* broken_rule) {
  std::fprintf(stderr, "heaphammer: %s\n", broken_rule);
  std::abort();
}

// Stops a checked build when a rule is broken. Other builds drop the call.
inline void Assert(bool holds, const char* broken_rule) {
  if (kChecked && !holds) Die(broken_rule);
}

}  // namespace heaphammer
