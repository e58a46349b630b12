#include "allocators/heap/threads/allocation_window.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace heaphammer {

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

void AllocationWindow::ZeroRest() {
  if (end_ == 0 || LoadRacy(zeroed_limit_) != Position{}) return;
  const Range rest = {base_.AddressOf(top()), base_.AddressOf(end_)};
  Unpoison(rest);
  std::memset(rest.begin, 0, rest.size());
  Poison(rest);
  ++changes_;
  StoreRacy(zeroed_limit_, LoadRacy(limit_));
}

}  // namespace heaphammer
