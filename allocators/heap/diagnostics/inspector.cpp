#include "allocators/heap/diagnostics/inspector.h"

#include "allocators/heap/diagnostics/verifier.h"

namespace heaphammer {

RootSet Inspector::RootsOf(const World::Stop& stop) const {
  RootSet roots = {.stacks = stop.stacks(), .strong = stop.globals()};
  registry_.AppendRoots(roots);
  synchronizer_.AppendRoots(stop, roots);
  return roots;
}

HeapView Inspector::ViewOf(const World::Stop& stop) const {
  return {options_,  GeneralModel(generations_.base(), classes_, generations_.handles()),
          classes_,  generations_,
          registry_, stop};
}

std::optional<std::string> Inspector::Verify(const World::Stop& stop) const {
  return FindCorruption(generations_, classes_, RootsOf(stop));
}

void Inspector::VerifyOrDie(const World::Stop& stop, const char* when) const {
  if (const std::optional problem = Verify(stop)) {
    Die(("the heap is corrupt " + std::string(when) + " a collection: " + *problem).c_str());
  }
}

}  // namespace heaphammer
