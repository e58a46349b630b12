#include "allocators/heap/diagnostics/hprof_stream.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <utility>

namespace heaphammer {
namespace {

constexpr std::size_t kRecordHeaderBytes = 9;  // The tag, a time and the length.

}  // namespace

HprofStream::HprofStream(std::FILE* file) : file_(file) {
  constexpr char kMagic[] = "JAVA PROFILE 1.0.2";
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  PutValues(kMagic, 1, sizeof kMagic);
  Put(std::uint32_t{sizeof(Id)}, static_cast<std::uint64_t>(now / std::chrono::milliseconds(1)));
}

void HprofStream::Begin(Record tag, std::size_t body_bytes) {
  Put(static_cast<std::uint8_t>(tag), std::uint32_t{0}, static_cast<std::uint32_t>(body_bytes));
}

void HprofStream::Begin(SubRecord tag, std::size_t body_bytes) {
  const std::size_t bytes = 1 + body_bytes;
  if (!segment_open_ || filled_ + bytes > kBufferBytes) {
    Flush();
    Begin(Record::kSegment, bytes);
    // One that overflows the buffer has its segment to itself.
    segment_open_ = filled_ + bytes <= kBufferBytes;
  }
  Put(static_cast<std::uint8_t>(tag));
}

template <class T>
void HprofStream::PutAll(const void* values, std::size_t count) {
  for (const auto* next = static_cast<const std::byte*>(values); count > 0;) {
    if (filled_ + sizeof(T) > kBufferBytes) Flush();
    const std::size_t bytes = std::min(count, (kBufferBytes - filled_) / sizeof(T)) * sizeof(T);
    std::byte* const place = buffer_.data() + filled_;
    for (std::size_t at = 0; at < bytes; at += sizeof(T))
      std::reverse_copy(next + at, next + at + sizeof(T), place + at);
    filled_ += bytes;
    next += bytes;
    count -= bytes / sizeof(T);
  }
}

void HprofStream::PutValues(const void* values, std::size_t width, std::size_t count) {
  static_assert(std::endian::native == std::endian::little);
  if (width == 1) return PutAll<std::uint8_t>(values, count);
  if (width == 2) return PutAll<std::uint16_t>(values, count);
  if (width == 4) return PutAll<std::uint32_t>(values, count);
  PutAll<std::uint64_t>(values, count);
}

std::uint64_t HprofStream::Finish() {
  Flush();
  Begin(Record::kDumpEnd, 0);
  Flush();
  if (std::fflush(file_) != 0) throw std::system_error(errno, std::generic_category());
  return written_bytes_;
}

void HprofStream::Flush() {
  const std::size_t bytes = std::exchange(filled_, 0);
  if (std::exchange(segment_open_, false)) {
    Begin(Record::kSegment, bytes - kRecordHeaderBytes);
    filled_ = 0;
  }
  if (std::fwrite(buffer_.data(), 1, bytes, file_) != bytes) throw std::system_error(errno, std::generic_category());
  written_bytes_ += bytes;
}

}  // namespace heaphammer
