// A malloc or a compiled plugin, called by real threads, with every block checked.
#pragma once

#include <atomic>

#include "allocators/backends/plugin.h"
#include "harness/check/model/binary_job.h"

namespace heaphammer::check {

struct HeldBlock {
  std::uint64_t* words = nullptr;
  std::uint64_t bytes = 0;
};

class Subject {
 public:
  // One thread's way in.
  class Caller {
   public:
    explicit Caller(Subject& subject);
    Caller(const Caller&) = delete;
    ~Caller();

    // `words` is null when the request is refused.
    HeldBlock Allocate(std::uint64_t bytes);
    void Release(HeldBlock block);

    bool single_steps = false;  // Whether the trap flag is set during calls.
    // Raised on entering and on leaving the allocator, so it is odd within a call.
    std::atomic<std::uint64_t> crossings = 0;

   private:
    template <class Call>
    void Cross(Call call);

    Subject& subject_;
    void* handle_ = nullptr;
  };

  // Throws std::invalid_argument if the library cannot be used.
  explicit Subject(const BinaryJob& job);

  // Prints the answer and ends the process, whatever its other threads are doing.
  [[noreturn]] void Finish(std::optional<Finding> finding = std::nullopt);

  const std::string library;
  std::atomic<std::uint64_t> served = 0;
  std::atomic<std::uint64_t> steps = 0;
  std::atomic<std::uint64_t> stops = 0;
  std::atomic<std::uint64_t> heartbeat = 0;  // Stands still only if no thread gets anywhere.

 private:
  [[noreturn]] void Fail(Fault fault, HeldBlock block, std::string_view what);
  // Returns whether all of the block was in the opposite state.
  bool Mark(HeldBlock block, bool held);

  std::optional<Plugin> plugin_;
  void* allocator_ = nullptr;
  std::uintptr_t region_ = 0;
  std::uint64_t region_bytes_;
  std::uint64_t* held_map_;  // A bit for each 8 bytes of the address space.
  int output_;
};

}  // namespace heaphammer::check
