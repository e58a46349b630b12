// Finds the objects that never leave the method that makes them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "workloads/scenario/program.h"

namespace heaphammer::scenario {

// The most fields or elements of an object in a frame, as in HotSpot, and of all such objects of one method.
inline constexpr std::size_t kMaxFrameObjectSlots = 64;
inline constexpr std::size_t kMaxFrameSlots = 256;

// A `new` in a method.
struct SiteFacts {
  std::size_t instruction;
  std::vector<Type> slots{};  // Its fields or elements. Unknown for some objects that need the heap.
  std::vector<const FieldDeclaration*> fields{};  // Of an instance.
  std::string needs_heap{};                       // Why; empty if it does not.
  std::string needs_address{};                    // Why it cannot be taken apart; empty if it can.
};

// An access that can only be to one site's object, and to one of its slots or else to its length.
struct KnownAccess {
  std::size_t site;
  std::optional<std::size_t> slot;
};

struct MethodFacts {
  std::vector<SiteFacts> sites{};

  // By instruction.
  std::map<std::size_t, KnownAccess> accesses{};
  std::multimap<std::size_t, std::size_t> deaths{};  // The sites whose objects nothing holds after it.
};

// The sites of a method, with what bars some from the frame whatever becomes of their objects.
std::vector<SiteFacts> FindSites(const Program& program, const Method& method);

// By method. The top level has no sites.
std::vector<MethodFacts> AnalyseEscapes(const Program& program);

}  // namespace heaphammer::scenario
