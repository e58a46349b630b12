#include "allocators/backends/lab_freelist.h"

namespace heaphammer {
namespace {

constexpr std::size_t kLargestLabBytes = 128 * kKiB;
constexpr std::size_t kLabsPerRegion = 64;

}  // namespace

std::size_t LabFreeList::buffer_bytes() const {
  if (!options_.use_buffers) return 0;
  const std::size_t automatic = std::min(region_.size() / kLabsPerRegion, kLargestLabBytes);
  return AlignUp(options_.buffer_bytes != 0 ? options_.buffer_bytes : automatic, kBufferGranuleBytes);
}

void* LabFreeList::Client::Refill(std::size_t bytes) {
  Retire();
  buffer = backend_.pool_.Take(bytes, std::max(bytes, backend_.buffer_bytes()), stats);
  if (buffer.empty()) return nullptr;
  if (backend_.options_.use_buffers) ++stats.refills;
  return buffer.Cut(bytes);
}

void LabFreeList::Client::Retire() {
  if (!buffer.empty() && !backend_.pool_.Give(buffer, stats)) stats.buffer_waste_bytes += buffer.size();
  buffer = {};
}

}  // namespace heaphammer
