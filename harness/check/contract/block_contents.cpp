#include "harness/check/contract/block_contents.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "allocators/platform/range.h"
#include "harness/check/model/random.h"

namespace heaphammer::check {
namespace {

// The most bytes in one access. It is small, since the buffers lie on a fiber's stack.
constexpr std::uint64_t kPieceBytes = 256;

// Calls `visit` with the offset of each sampled piece, the bytes that it should hold, and their number.
template <class Visit>
void ForEachPiece(Coverage coverage, std::uint64_t begin, std::uint64_t end, Pattern pattern, Visit visit) {
  const auto visit_run = [&](std::uint64_t from, std::uint64_t to) {
    for (; from < to; from += kPieceBytes) {
      const std::uint64_t bytes = std::min(to - from, kPieceBytes);
      std::array<std::uint64_t, kPieceBytes / kWordBytes + 1> words;
      for (std::uint64_t index = 0; index * kWordBytes < from % kWordBytes + bytes; ++index) {
        words[index] = pattern.WordAt(from / kWordBytes + index);
      }
      visit(from, reinterpret_cast<const std::byte*>(words.data()) + from % kWordBytes, bytes);
    }
  };
  if (end - begin <= 2 * coverage.edge_bytes) return visit_run(begin, end);
  const std::uint64_t head_end = begin + coverage.edge_bytes;
  const std::uint64_t tail_begin = end - coverage.edge_bytes;
  visit_run(begin, head_end);
  // A stride that is a power of two gives blocks of like sizes the same probes, so calloc's are where others wrote.
  const std::uint64_t stride = std::bit_ceil(std::max((end - begin) / (coverage.probes + 1) + 1, kCacheLineBytes));
  for (std::uint64_t at = begin + stride; at + kWordBytes <= tail_begin; at += stride) {
    if (at >= head_end) visit_run(at, at + kWordBytes);
  }
  visit_run(tail_begin, end);
}

}  // namespace

Pattern Pattern::Of(const MallocBlock& block) {
  return {Mix(reinterpret_cast<std::uintptr_t>(block.address) + Mix(block.call.size)), 0x9e3779b97f4a7c16,
          0x0101010101010101};
}

void BlockContents::Fill(std::byte* address, std::uint64_t begin, std::uint64_t end, Pattern pattern) const {
  ForEachPiece(coverage_, begin, end, pattern, [&](std::uint64_t offset, const std::byte* wanted, std::size_t bytes) {
    environment_.Write(address + offset, wanted, bytes);
  });
}

std::optional<std::uint64_t> BlockContents::FindMismatch(const std::byte* address, std::uint64_t begin,
                                                         std::uint64_t end, Pattern pattern) const {
  std::optional<std::uint64_t> mismatch;
  ForEachPiece(coverage_, begin, end, pattern, [&](std::uint64_t offset, const std::byte* wanted, std::size_t bytes) {
    if (mismatch) return;
    std::array<std::byte, kPieceBytes> found;
    environment_.Read(address + offset, found.data(), bytes);
    if (std::memcmp(wanted, found.data(), bytes) == 0) return;
    mismatch = offset + (std::mismatch(wanted, wanted + bytes, found.data()).first - wanted);
  });
  return mismatch;
}

}  // namespace heaphammer::check
