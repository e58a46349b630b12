#pragma once

#include <memory>

#include "allocators/backends/backend.h"
#include "allocators/objects/word_index.h"
#include "allocators/platform/poison.h"
#include "allocators/platform/racy.h"

namespace heaphammer {

// The front of a thread's buffer, through which the inline path bumps. Positions are in words from the heap's base.
// Any thread may call Interrupt. All else is for the owner, or needs the world stopped.
class AllocationWindow {
 public:
  // No window is longer than `most_bytes`.
  AllocationWindow(HeapBase base, std::size_t most_bytes) : base_(base), most_bytes_(most_bytes) {}

  void Attach(Backend& backend) { client_ = backend.Attach(); }
  AllocationStats Detach();  // Returns what this thread's allocations have cost.

  const HeapBase& base() const { return base_; }
  Backend::Client& client() const { return *client_; }
  std::uint64_t changes() const { return changes_; }  // How often a window was opened or zeroed.

  bool Fits(std::size_t bytes) { return Position{top() + bytes / kWordBytes} <= LoadRacy(limit_); }
  bool FitsZeroed(std::size_t bytes) { return Position{top() + bytes / kWordBytes} <= LoadRacy(zeroed_limit_); }

  std::size_t Bump(std::size_t bytes) {
    const std::size_t word = top();
    top_ = Position{word + bytes / kWordBytes};
    Unpoison({base_.AddressOf(word), base_.AddressOf(top())});
    return word;
  }

  // Sends the next allocation to the slow path. If the owner is just opening a window, it may fill that first.
  void Interrupt() {
    StoreRacy(limit_, {});
    StoreRacy(zeroed_limit_, {});
  }

  // The client's own calls go between these two. Sync tells it how much of its buffer the inline path has used, and
  // Open returns the bytes of the window that it opened: 0 if it kept the old one, or if there is no buffer.
  void Sync() {
    if (end_ != 0) client_->buffer.begin = base_.AddressOf(top());
  }
  std::size_t Open() {
    // A backend that grants no buffers comes here for every object, and should pay for nothing else.
    return end_ == 0 && client_->buffer.empty() ? 0 : MoveToBuffer();
  }

  // Whether unzeroed allocations have moved the top past the zeroed part of the window.
  bool overtaken() { return LoadRacy(zeroed_limit_) != Position{} && top_ > LoadRacy(zeroed_limit_); }

  // Lets FitsZeroed serve some more of the window. `overtaken` is from before the latest object was made.
  void ZeroAhead(bool overtaken);

  // Gives the buffer back to the backend.
  void Retire();

 private:
  // A type of its own, so that the compiler knows that no other store changes one, and need not reload it.
  enum class Position : std::size_t {};

  std::size_t top() const { return static_cast<std::size_t>(top_); }
  std::size_t MoveToBuffer();
  void Close();

  // A limit of 0 sends the next allocation to the slow path.
  Position top_{};
  Position limit_{};         // Either 0 or end_.
  Position zeroed_limit_{};  // The window is zero from the top up to here.
  const HeapBase base_;
  std::size_t end_ = 0;  // 0 while it is closed.
  std::uint64_t changes_ = 0;
  unsigned array_refills_ = 0;  // Steps of zeroing in a row that were not overtaken.
  const std::size_t most_bytes_;
  std::unique_ptr<Backend::Client> client_;
};

}  // namespace heaphammer
