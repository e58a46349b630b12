// A way to hand out the bytes of one region to many threads.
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
  bool use_lanes = true;     // Whether tlab may give each thread a part of the region to start in.
  unsigned first_lanes = 1;  // How many there are until the first Reset. Each takes a page or more.
};

// How one thread used its buffers between two collections.
struct BufferUsage {
  std::size_t thread = 0;  // Numbered from 1, in the order of attaching.
  std::size_t desired_bytes = 0;
  std::size_t waste_limit_bytes = 0;  // A buffer with more than this left is kept when a block does not fit.
  double share = 0;                   // Of all that was allocated.
  std::size_t buffer_bytes = 0;       // All that its buffers held, used or not.
  std::size_t refills = 0;
  std::size_t outside_blocks = 0;      // Those that it claimed beside a buffer.
  std::size_t refill_waste_bytes = 0;  // Tails lost at refills.
  std::size_t final_waste_bytes = 0;   // Tails lost when the world stopped.
};

class RangePool;

// Attach and the clients' calls may run on many threads at once. All else needs them stopped.
class Backend {
 public:
  // What one thread allocates through. Its blocks outlive it; it must not outlive its backend.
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

    // Gives up whatever this thread holds unused. A client does so when it is destroyed.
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

  // How far into the region blocks have been handed out. Every client has retired.
  virtual std::size_t used_bytes() const = 0;

  // The bytes within that distance that are known never to have been handed out.
  virtual std::size_t gap_bytes() const { return 0; }

  // What a block of that size really takes.
  virtual std::size_t BlockBytes(std::size_t bytes) const { return bytes; }

  // Of each thread that had a buffer in the cycle that the latest Reset ended. Empty if it keeps no such record.
  virtual std::vector<BufferUsage> buffer_usage() const { return {}; }

  // Its free memory, if it keeps that in a pool.
  virtual const RangePool* free_memory() const { return nullptr; }
};

}  // namespace heaphammer
