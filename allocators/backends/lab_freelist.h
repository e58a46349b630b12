#pragma once

#include "allocators/backends/lock_free_pool.h"
#include "allocators/backends/pool_backend.h"

namespace heaphammer {

// Local allocation buffers, taken from a shared free list without a lock and bumped through.
// A tail that is too short for one request goes back on the list for another, so only slivers are wasted.
// This is the backend as it serves Eden; lab_freelist_releasing.h has it with release, on the same pool.
class LabFreeList final : public PoolBackend<LockFreePool> {
 public:
  class Client final : public Backend::Client {
   public:
    explicit Client(LabFreeList& backend) : backend_(backend) {}
    ~Client() override { Retire(); }

    void* Allocate(std::size_t bytes) override { return bytes <= buffer.size() ? buffer.Cut(bytes) : Refill(bytes); }
    void Retire() override;

   private:
    void* Refill(std::size_t bytes);

    LabFreeList& backend_;
  };

  LabFreeList(Range region, const BackendOptions& options)
      : PoolBackend(region, region, kBufferGranuleBytes), options_(options) {}
  std::unique_ptr<Backend::Client> Attach() override { return std::make_unique<Client>(*this); }

 private:
  std::size_t buffer_bytes() const;

  const BackendOptions options_;
};

}  // namespace heaphammer
