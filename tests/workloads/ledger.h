#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "workloads/native_memory.h"

namespace heaphammer {

struct Ledger {
  struct Entry {
    std::size_t bytes;
    std::thread::id maker;
  };

  Ledger() = default;
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger() {
    for (const auto& [block, entry] : live) std::free(block);
  }

  std::size_t live_bytes() const {
    std::size_t bytes = 0;
    for (const auto& [block, entry] : live) bytes += entry.bytes;
    return bytes;
  }

  std::mutex mutex;
  std::map<void*, Entry> live;
  std::vector<std::size_t> requests;
  std::size_t most_requests = SIZE_MAX;  // Later ones get null.
  std::size_t most_live_blocks = 0;
  std::size_t remote_releases = 0;
  int bad_releases = 0;
};

// Hands out dirty blocks, and books each.
struct BookedAllocator {
  static constexpr bool kFrees = true;

  void* Allocate(std::size_t bytes, Contents /*contents*/) const {
    const std::lock_guard lock(ledger.mutex);
    if (ledger.requests.size() == ledger.most_requests) return nullptr;
    void* block = std::memset(std::malloc(bytes), 0xAB, bytes);
    ledger.live[block] = {bytes, std::this_thread::get_id()};
    ledger.requests.push_back(bytes);
    ledger.most_live_blocks = std::max(ledger.most_live_blocks, ledger.live.size());
    return block;
  }

  void Release(void* block, std::size_t bytes) const {
    const std::lock_guard lock(ledger.mutex);
    const auto entry = ledger.live.extract(block);
    if (entry.empty() || entry.mapped().bytes != bytes) {
      ++ledger.bad_releases;
      return;
    }
    if (entry.mapped().maker != std::this_thread::get_id()) ++ledger.remote_releases;
    std::free(std::memset(block, 0xDD, bytes));
  }

  Ledger& ledger;
};

}  // namespace heaphammer
