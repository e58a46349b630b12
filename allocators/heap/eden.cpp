#include "allocators/heap/eden.h"

#include <utility>

#include "allocators/heap/mutator_core.h"

namespace heaphammer {

Eden::Eden(Space& space, const HeapOptions& options)
    : space_(space),
      backend_(options.make_backend ? options.make_backend(space.reserved())
                                    : FindBackend(options.backend)->make(space.reserved(), options.buffers)) {}

void Eden::Measure(const World::Stop& stop) {
  for (MutatorCore* const mutator : stop.mutators()) mutator->RetireBuffer();
  cycle_bytes_ = backend_->used_bytes();
  space_.SetExtent(cycle_bytes_ == 0 ? kept_bytes_ : Range{space_.reserved().begin, lent_.begin}.size() + cycle_bytes_);
}

void Eden::Close(const World::Stop& stop) {
  Measure(stop);
  for (MutatorCore* const mutator : stop.mutators()) {
    mutator->client_->EndCycle();
    mutator->handles_ = {};
  }
}

void Eden::Open() {
  earlier_bytes_ += std::exchange(cycle_bytes_, 0);
  kept_bytes_ = space_.extent().size();
  const Range free = space_.wilderness();
  lent_ = {std::min(AlignUp(free.begin, kPageBytes), free.end), free.end};
  backend_->Reset(lent_);
}

}  // namespace heaphammer
