#include "allocators/heap/spaces/eden.h"

#include <utility>

#include "allocators/heap/threads/mutator_thread.h"

namespace heaphammer {
namespace {

std::unique_ptr<Backend> MakeBackend(Range region, const HeapOptions& options) {
  if (options.make_backend) return options.make_backend(region);
  BackendOptions buffers = options.buffers;
  // Fixed sizes are for doing as HotSpot does.
  buffers.use_lanes = buffers.use_lanes && options.adaptive();
  return FindBackend(options.backend)->make(region, buffers);
}

}  // namespace

Eden::Eden(Space& space, const HeapOptions& options)
    : space_(space), backend_(MakeBackend(space.reserved(), options)) {}

void Eden::Measure(const World::Stop& stop) {
  for (MutatorThread* const thread : stop.threads()) thread->window.Retire();
  const std::size_t used_bytes = backend_->used_bytes();
  const std::size_t gap_bytes = backend_->gap_bytes();
  cycle_bytes_ = used_bytes - gap_bytes;
  space_.SetExtent(used_bytes == 0 ? kept_bytes_ : Range{space_.reserved().begin, lent_.begin}.size() + used_bytes,
                   gap_bytes);
}

void Eden::Close(const World::Stop& stop) {
  Measure(stop);
  for (MutatorThread* const thread : stop.threads()) {
    thread->window.client().EndCycle();
    thread->handles = {};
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
