// Why an object is alive.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "allocators/heap/diagnostics/object_graph.h"

namespace heaphammer {

class MutatorCore;
template <class T>
class Ref;

// One reference, from the object before it in a chain.
struct RetainingLink {
  Edge::Kind kind = Edge::Kind::kField;
  std::string field{};      // Of a kField.
  std::uint32_t index = 0;  // Of a kElement.
  Strength strength = Strength::kStrong;
  std::string target_class{};
};

struct RetainingChain {
  Root root;                              // Its `object` is good only while the world stays stopped.
  std::string root_class;                 // Of the object that the root holds.
  std::vector<RetainingLink> links{};     // None if that is the object in question.
  Strength strength = Strength::kStrong;  // Of the weakest link.
};

// The strongest chain from a root to `object`, and the shortest such if it is strong. None if only the `ignored` roots,
// given by their id(), lead to it.
std::optional<RetainingChain> FindRetainingChain(const HeapView& view, WordIndex object,
                                                 std::span<const void* const> ignored = {});

// The same for a running mutator's object, which is not null. A safepoint.
std::optional<RetainingChain> FindRetainingChain(MutatorCore& mutator, Ref<Object> object,
                                                 std::span<const void* const> ignored = {});

// One line: "static Cache.table (Object[]) -> [3] (Entry) -> .value (byte[])". A run of like links is given once, with
// its count, and the middle of a long chain is left out. `root_name`, if any, stands for the root.
std::string DescribeChain(const RetainingChain& chain, std::string_view root_name = {});

}  // namespace heaphammer
