// Any allocator with release, called through function pointers as malloc is. Workloads are compiled once for them all.
#pragma once

#include <functional>
#include <memory>
#include <new>

#include "allocators/backends/allocation_stats.h"
#include "allocators/backends/plugin.h"
#include "harness/measure/child/probe.h"
#include "harness/measure/trial.h"
#include "workloads/native_memory.h"

namespace heaphammer {

// An allocator returned null.
struct RefusedError : std::bad_alloc {
  explicit RefusedError(std::size_t asked_bytes) : bytes(asked_bytes) {}
  std::size_t bytes;
};

// One thread's calls. Allocate throws RefusedError or BadBlockError in place of returning what is unusable.
struct CalledAllocator {
  static constexpr bool kFrees = true;

  void* Allocate(std::size_t bytes, Contents /*contents*/ = Contents::kReferences) const {
    bytes = AlignUp(bytes, kWordBytes);
    void* const block = allocate(thread, bytes);
    if (!IsSoundBlock(block, bytes, region)) [[unlikely]] {
      Reject(block, bytes);
    }
    __builtin_assume(block != nullptr);
    return block;
  }
  void Release(void* block, std::size_t bytes) const { release(thread, block, AlignUp(bytes, kWordBytes)); }

  [[noreturn, gnu::cold, gnu::noinline]] static void Reject(void* block, std::size_t bytes) {
    if (block == nullptr) throw RefusedError(bytes);
    throw BadBlockError(block, bytes);
  }

  void* (*allocate)(void* thread, std::size_t bytes);
  void (*release)(void* thread, void* block, std::size_t bytes);
  void* thread;
  Range region;
  const AllocationStats* stats = nullptr;  // The thread's, if the allocator keeps any.
};

// Attaches threads to one such allocator. Any number may do so at once.
class CalledSource {
 public:
  using Use = std::function<std::uint64_t(CalledAllocator)>;

  virtual ~CalledSource() = default;

  // Returns what `use` does.
  virtual std::uint64_t WithAllocator(const Use& use) = 0;

  virtual void Settle() {}
  virtual void Report(Measurement& /*measured*/) {}

  // For the memory pass: how many bytes a block really takes, and, while no thread is in the allocator, what it holds.
  virtual std::optional<std::size_t> UsableBytes(void* /*block*/, std::size_t /*bytes*/) const { return std::nullopt; }
  virtual void Survey(Reading& /*reading*/) const {}
};

// The workloads on such a source, under --reclaim free and --reclaim count.
Measurement MeasureCalled(const Case& test, CalledSource& source);
Measurement MeasureCounted(const Case& test, CalledSource& source);

}  // namespace heaphammer
