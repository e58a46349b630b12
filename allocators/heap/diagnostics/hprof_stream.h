// The framing of an HPROF 1.0.2 file: big-endian records, with the heap's sub-records packed into segments.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "allocators/platform/units.h"

namespace heaphammer {

// Begin a record or a sub-record with the length of its body, then Put exactly that. All records come before the first
// sub-record. It never seeks, holds one buffer's worth at most, and throws std::system_error when a write fails.
class HprofStream {
 public:
  using Id = std::uint64_t;

  enum class Record : std::uint8_t {
    kString = 0x01,
    kLoadClass = 0x02,
    kStackTrace = 0x05,
    kSegment = 0x1c,
    kDumpEnd = 0x2c,
  };
  enum class SubRecord : std::uint8_t {
    kRootJniGlobal = 0x01,
    kRootJavaFrame = 0x03,
    kRootStickyClass = 0x05,
    kRootMonitorUsed = 0x07,
    kRootThreadObject = 0x08,
    kClass = 0x20,
    kInstance = 0x21,
    kObjectArray = 0x22,
    kPrimitiveArray = 0x23,
  };

  // A segment's length has 32 bits, and a sub-record, with its tag, cannot span two.
  static constexpr std::size_t kMaxBodyBytes = UINT32_MAX - 1;

  explicit HprofStream(std::FILE* file);

  void Begin(Record tag, std::size_t body_bytes);
  void Begin(SubRecord tag, std::size_t body_bytes);

  // Writes each unsigned integer at its own width.
  template <class... Values>
  void Put(Values... values) {
    (PutOne(values), ...);
  }

  // Writes `count` native values of `width` bytes each.
  void PutValues(const void* values, std::size_t width, std::size_t count);

  // A whole record or sub-record of integers.
  template <class Tag, class... Values>
  void Write(Tag tag, Values... values) {
    Begin(tag, (sizeof(Values) + ... + 0));
    Put(values...);
  }

  // Returns the length of the file.
  std::uint64_t Finish();

 private:
  static constexpr std::size_t kBufferBytes = kMiB;

  template <std::unsigned_integral T>
  void PutOne(T value) {
    if (filled_ + sizeof value > kBufferBytes) Flush();
    std::byte* const place = buffer_.data() + filled_;
    for (std::size_t index = 0; index < sizeof value; ++index) {
      place[index] = static_cast<std::byte>(value >> 8 * (sizeof value - 1 - index));
    }
    filled_ += sizeof value;
  }

  template <class T>
  void PutAll(const void* values, std::size_t count);

  void Flush();

  std::FILE* const file_;
  std::vector<std::byte> buffer_ = std::vector<std::byte>(kBufferBytes);
  std::size_t filled_ = 0;
  bool segment_open_ = false;  // The buffer starts with a segment's header, whose length is still to be filled in.
  std::uint64_t written_bytes_ = 0;
};

}  // namespace heaphammer
