#pragma once

#include <atomic>
#include <optional>

#include "allocators/backends/backend.h"
#include "allocators/backends/lanes.h"

namespace heaphammer {

// Thread-local allocation buffers, claimed from a shared top by compare-and-swap and sized as HotSpot sizes them.
//
// At a collection a buffer is on average half used, so a thread that refills n times between collections wastes 1/(2n)
// of what it allocates: a target of 1% means 50 refills. When a request does not fit, the buffer is retired if its
// unused tail is within the refill-waste limit. Otherwise the block is allocated outside the buffer and the limit
// rises, so the buffer is retired in the end.
//
// Unlike HotSpot's, a buffer that ends at the shared top grows in place, and gives its tail back when it retires. So a
// single thread wastes nothing, and its blocks lie in allocation order.
//
// Writing to cache lines that another core wrote last is slow, most of all across chiplets or sockets. So the region is
// divided into lanes (-XX:+UseEdenLanes), one for each thread that allocated in the last cycle. A thread starts each
// cycle in the same lane, and moves on to the other lanes when its own is full.
class Tlab final : public Backend {
 public:
  class Client final : public Backend::Client {
   public:
    explicit Client(Tlab& backend);
    ~Client() override;

    void* Allocate(std::size_t bytes) override { return bytes <= buffer.size() ? buffer.Cut(bytes) : Refill(bytes); }
    void Retire() override { usage_.final_waste_bytes += RetireBuffer(); }
    void EndCycle() override;

    // The size that the next buffer will have, beyond the block that asks for it.
    std::size_t desired_bytes() const;

   private:
    void* Refill(std::size_t bytes);
    std::size_t RetireBuffer();  // Returns the bytes that it wasted.

    Tlab& backend_;
    std::size_t claimed_bytes_ = 0;  // In this cycle.
    std::size_t largest_bytes_ = 0;  // Of this cycle's requests that missed the buffer.
    std::size_t lane_;               // The lane that the buffer came from.
    std::size_t waste_limit_bytes_ = 0;
    std::optional<double> share_;  // This thread's share of allocation, averaged over past cycles.
    BufferUsage usage_;            // In this cycle.
  };

  Tlab(Range region, const BackendOptions& options) : options_(options), lanes_(region, options.first_lanes) {}
  std::unique_ptr<Backend::Client> Attach() override { return std::make_unique<Client>(*this); }
  void Reset(Range region) override;
  std::size_t used_bytes() const override { return lanes_.reached_bytes(); }
  std::size_t gap_bytes() const override { return used_bytes() - lanes_.claimed_bytes(); }
  std::vector<BufferUsage> buffer_usage() const override { return ended_usage_; }

 private:
  const BackendOptions options_;
  Lanes lanes_;
  std::atomic<unsigned> clients_ = 0;  // Only a hint for sizing, so relaxed.
  std::atomic<unsigned> clients_made_ = 0;
  std::vector<BufferUsage> ended_usage_;

  // What EndCycle has gathered for Reset.
  std::vector<BufferUsage> usage_;
  std::size_t busy_clients_ = 0;
  std::size_t largest_bytes_ = 0;
};

}  // namespace heaphammer
