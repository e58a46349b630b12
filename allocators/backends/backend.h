// The interface of an allocator that serves many threads from one region of memory.
#pragma once

#include <memory>
#include <vector>

#include "allocators/backends/allocation_stats.h"
#include "allocators/platform/assert.h"
#include "allocators/platform/range.h"

namespace heaphammer {

// Every buffer is a multiple of this, which is also the largest alignment that objects can ask for.
inline constexpr std::size_t kBufferGranuleBytes = 256;

struct BackendOptions {
  bool use_buffers = true;       // Without them, every block comes from the shared structure.
  std::size_t buffer_bytes = 0;  // The size of a thread's first buffer; 0 lets the backend choose.
  bool resize_buffers = true;    // Whether later buffers follow the thread's share of allocation.
  unsigned waste_target_percent = 1;
  bool use_lanes = true;     // Whether tlab may divide its region into lanes; see tlab.h.
  unsigned first_lanes = 1;  // The number of lanes until the first Reset. Each takes a page or more.
};

// How one thread used its buffers between two collections.
struct BufferUsage {
  std::size_t thread = 0;  // Numbered from 1, in the order of attaching.
  std::size_t desired_bytes = 0;
  std::size_t waste_limit_bytes = 0;  // A buffer with more than this left is kept when a block does not fit.
  double share = 0;                   // Of all that was allocated.
  std::size_t buffer_bytes = 0;       // All that its buffers held, used or not.
  std::size_t refills = 0;
  std::size_t outside_blocks = 0;      // Blocks that it allocated outside its buffers.
  std::size_t refill_waste_bytes = 0;  // Tails lost at refills.
  std::size_t final_waste_bytes = 0;   // Tails lost when the world stopped.
};

class RangePool;

// Attach and the clients' methods may run on many threads at once. The other methods need all those threads stopped.
class Backend {
 public:
  // One thread's handle on the backend. Its blocks stay valid after it is destroyed. It must not outlive its backend.
  class alignas(kCacheLineBytes) Client {
   public:
    Client() = default;
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;
    virtual ~Client() = default;

    // `bytes` is a positive multiple of 8. Returns that much 8-aligned memory, or null.
    virtual void* Allocate(std::size_t bytes) = 0;

    // Takes back any client's block, with the size that was asked for. Only for backends made to release.
    virtual void Release(void* /*block*/, std::size_t /*bytes*/) { Die("this backend has no release"); }

    // Allocate and Release as plain functions of a Client*. A final class overrides it to save the virtual call.
    struct Calls {
      void* (*allocate)(void* client, std::size_t bytes);
      void (*release)(void* client, void* block, std::size_t bytes);
    };
    virtual Calls calls() const { return CallsOf<Client>(); }

    // Returns this thread's unused buffers and cached blocks to the backend. A client also does so when it is
    // destroyed.
    virtual void Retire() {}

    // Called at a collection, after every client has retired and before Reset.
    virtual void EndCycle() {}

    // Memory that is this thread's alone. The owner may cut blocks from its front instead of calling Allocate.
    Range buffer;
    AllocationStats stats;

   protected:
    template <class Kind>
    static Calls CallsOf() {
      return {[](void* client, std::size_t bytes) {
                return static_cast<Kind*>(static_cast<Client*>(client))->Allocate(bytes);
              },
              [](void* client, void* block, std::size_t bytes) {
                static_cast<Kind*>(static_cast<Client*>(client))->Release(block, bytes);
              }};
    }
  };

  virtual ~Backend() = default;

  virtual std::unique_ptr<Client> Attach() = 0;

  // Forgets every block and starts again on `region`, which lies within the one that the backend was made on.
  // Every client has retired.
  virtual void Reset(Range region) = 0;

  // The distance from the region's start to the end of the highest block handed out. Every client must have retired.
  virtual std::size_t used_bytes() const = 0;

  // The part of used_bytes that is known never to have been handed out, such as the gaps between lanes.
  virtual std::size_t gap_bytes() const { return 0; }

  // The memory that a request for `bytes` takes, after rounding.
  virtual std::size_t BlockBytes(std::size_t bytes) const { return bytes; }

  // One entry for each thread that had a buffer before the latest Reset. Empty if the backend keeps no such record.
  virtual std::vector<BufferUsage> buffer_usage() const { return {}; }

  // The backend's free memory, or null if it does not keep that in a RangePool.
  virtual const RangePool* free_memory() const { return nullptr; }
};

}  // namespace heaphammer
