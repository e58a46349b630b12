#pragma once

#include "allocators/collectors/space.h"
#include "allocators/heap/options.h"
#include "allocators/heap/threads/world.h"

namespace heaphammer {

// Lends Eden's free pages to the backend between collections. The space's own extent is right only while it is closed.
class Eden {
 public:
  Eden(Space& space, const HeapOptions& options);

  Backend& backend() const { return *backend_; }

  // What the space would hold now. Every mutator's buffer is retired to find out, but allocation can go on.
  void Measure(const World::Stop& stop);

  // Measures it for a collection.
  void Close(const World::Stop& stop);
  void Open();

  // All that the backend has ever handed out, as of the last Measure.
  std::uint64_t handed_out_bytes() const { return earlier_bytes_ + cycle_bytes_; }

 private:
  Space& space_;
  std::unique_ptr<Backend> backend_;
  Range lent_;
  std::size_t kept_bytes_ = 0;  // What the last collection left.
  std::size_t cycle_bytes_ = 0;
  std::uint64_t earlier_bytes_ = 0;
};

}  // namespace heaphammer
