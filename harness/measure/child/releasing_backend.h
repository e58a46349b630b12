#pragma once

#include <memory>
#include <mutex>

#include "allocators/backends/catalog.h"
#include "allocators/platform/reservation.h"
#include "harness/measure/child/passes.h"

namespace heaphammer {

// A built-in backend with release, on a region of its own, and the counters of the threads that have used it.
class ReleasingBackend {
 public:
  explicit ReleasingBackend(const TrialSpec& spec)
      : region_(AlignDown(spec.test.heap_bytes, kPageBytes), Pages::kHuge),
        backend_(FindBackend(spec.contender.backend)->make_releasing(region_.range(), {})) {}

  Range region() const { return region_.range(); }
  const Backend& backend() const { return *backend_; }

  std::uint64_t WithClient(auto use) {
    const std::unique_ptr<Backend::Client> client = backend_->Attach();
    const std::uint64_t checksum = use(*client);
    client->Retire();
    const std::lock_guard lock(mutex_);
    stats_ += client->stats;
    return checksum;
  }

  void Settle() { stats_ = {}; }
  void Report(Measurement& measured) const { measured.contention = ContentionOf(stats_); }

 private:
  const Reservation region_;
  const std::unique_ptr<Backend> backend_;
  std::mutex mutex_;
  AllocationStats stats_;
};

}  // namespace heaphammer
