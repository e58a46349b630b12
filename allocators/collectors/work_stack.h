#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "allocators/platform/range.h"
#include "allocators/platform/rare_call.h"

namespace heaphammer {

// A piece of tracing: either one `item`, which each tracer defines, or a run of reference slots.
class Task {
 public:
  static constexpr std::size_t kMaxRunBytes = (std::size_t{1} << 28) - kWordBytes;

  Task() = default;
  static Task Item(std::size_t item) { return Task(item); }
  static Task Run(std::size_t offset, std::size_t bytes) { return Task(bytes << kOffsetBits | offset); }

  bool operator==(const Task&) const = default;
  bool is_run() const { return run_bytes() != 0; }
  std::size_t item() const { return bits_; }
  std::size_t run_offset() const { return bits_ % (std::uint64_t{1} << kOffsetBits); }
  std::size_t run_bytes() const { return bits_ >> kOffsetBits; }

 private:
  static constexpr int kOffsetBits = 36;

  explicit Task(std::uint64_t bits) : bits_(bits) {}

  std::uint64_t bits_;
};

// One worker's own tasks. It grows on the C++ heap, so no shape of object graph can overflow a thread's stack.
class WorkStack {
 public:
  WorkStack() { Reallocate(kUsualTasks); }

  bool empty() const { return top_ == tasks_.get(); }
  std::size_t size() const { return static_cast<std::size_t>(top_ - tasks_.get()); }
  Task top() const { return top_[-1]; }
  Task bottom() const { return tasks_[0]; }
  Task Pop() { return *--top_; }

  void Push(Task task) {
    if (top_ == end_) [[unlikely]] {
      CallRarely([this] { Reallocate(2 * size()); });
    }
    *top_++ = task;
  }

  // Pushes the slots [offset, offset + bytes), of any length.
  void PushRun(std::size_t offset, std::size_t bytes);

  // Removes the `count` oldest tasks, which in a depth-first walk lead to the most work.
  std::vector<Task> TakeOldest(std::size_t count);

  // Frees what a deep graph made it grow by. It must be empty.
  void Shrink();

 private:
  static constexpr std::size_t kUsualTasks = 8 * kKiB;

  void Reallocate(std::size_t capacity);

  std::unique_ptr<Task[]> tasks_;
  Task* top_ = nullptr;
  Task* end_ = nullptr;
};

}  // namespace heaphammer
