#include "allocators/heap/threads/allocation_window.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace heaphammer {
namespace {

// Small instances prefetch as they go, and between them short steps overlap best with the program's own misses.
// Where there are only arrays nothing has been prefetched, and memset is fastest over long steps.
constexpr std::size_t kShortestStepBytes = 4 * kKiB;
constexpr unsigned kRefillsPerDoubling = 16;
constexpr unsigned kMostDoublings = 6;

}  // namespace

AllocationStats AllocationWindow::Detach() {
  Retire();
  return std::exchange(client_, nullptr)->stats;
}

void AllocationWindow::Retire() {
  Sync();
  client_->Retire();
  Close();
}

void AllocationWindow::Close() {
  top_ = {};
  end_ = 0;
  Interrupt();
}

std::size_t AllocationWindow::MoveToBuffer() {
  const Range buffer = client_->buffer;
  if (buffer.empty()) {
    Close();
    return 0;
  }
  const std::size_t begin = base_.WordOf(buffer.begin);
  // Only an object beside the buffer leaves the old window as it was, and it need not be zeroed twice.
  const bool intact = begin == top() && begin < end_ && end_ <= base_.WordOf(buffer.end);
  if (intact && LoadRacy(limit_) != Position{}) return 0;
  const std::size_t bytes = std::min(buffer.size(), most_bytes_);
  ++changes_;
  top_ = Position{begin};
  end_ = begin + bytes / kWordBytes;
  StoreRacy(limit_, Position{end_});
  StoreRacy(zeroed_limit_, {});
  return bytes;
}

void AllocationWindow::ZeroAhead(bool overtaken) {
  if (end_ == 0 || Position{top()} < LoadRacy(zeroed_limit_)) return;
  array_refills_ = overtaken ? 0 : std::min(array_refills_ + 1, kMostDoublings * kRefillsPerDoubling);
  const std::size_t step_bytes = kShortestStepBytes << array_refills_ / kRefillsPerDoubling;
  const std::size_t step_end = std::min(end_, top() + step_bytes / kWordBytes);
  const Range step = {base_.AddressOf(top()), base_.AddressOf(step_end)};
  Unpoison(step);
  std::memset(step.begin, 0, step.size());
  Poison(step);
  ++changes_;
  StoreRacy(zeroed_limit_, std::min(Position{step_end}, LoadRacy(limit_)));
}

}  // namespace heaphammer
