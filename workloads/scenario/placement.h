// Acts on the escape analysis: keeps objects in their methods' frames, or replaces them by their fields.
#pragma once

#include <string>
#include <vector>

#include "workloads/scenario/program.h"

namespace heaphammer::scenario {

struct EscapeOptions {
  bool analysis = true;
  bool eliminate_allocations = true;
};

enum class Placement { kHeap, kFrame, kScalars };

// What was decided for one `new` in a method.
struct Site {
  std::uint32_t line;
  std::string method;
  std::string type;
  Placement placement;
  std::string reason;
};

// "heap", "frame" or "scalars".
std::string_view NameOf(Placement placement);

// Rewrites the methods of a program as it was compiled. The sites are by method.
std::vector<Site> PlaceObjects(Program& program, const EscapeOptions& options);

}  // namespace heaphammer::scenario
