#pragma once

#include "workloads/programs/program.h"

namespace heaphammer::programs {

struct Blob {
  static constexpr Field<std::uint32_t, "key"> kKey{};
  static constexpr Field<Bytes, "data"> kData{};
  static constexpr Field<Blob, "newer"> kNewer{};
  static constexpr Field<Blob, "older"> kOlder{};
  static constexpr Class kClass{"Blob", kKey, kData, kNewer, kOlder};
};

// A file server's LRU cache, bounded in bytes. Lengths are spread evenly over twelve doublings, and requests favour a
// few files. A miss copies the file from a backing store, and each request copies out a reply and hashes its front.
template <Memory M>
class Blobs {
 public:
  static WorkloadInfo Info() {
    return {"blobs",
            "serve part of a file from an LRU cache, loading it on a miss",
            "large blocks of every lifetime",
            300'000,
            {SizeParameter("files", "different files", 4096), SizeParameter("capacity", "bytes in the cache", 56 << 20),
             SizeParameter("largest", "bytes in the largest file", 1 << 20)}};
  }

  Blobs(M& memory, const Job& job, Random random)
      : m_(memory),
        random_(random),
        files_(SizeIn(job, "files")),
        capacity_(SizeIn(job, "capacity")),
        largest_(SizeIn(job, "largest")) {
    for (std::uint32_t at = 0; at < 2 * largest_; ++at) {
      m_.Set(store_, at, static_cast<std::uint8_t>(at * 0x9E3779B1 >> 25));
      m_.Poll();
    }
    m_.Set(ring_, Blob::kNewer, ring_.get());
    m_.Set(ring_, Blob::kOlder, ring_.get());
  }

  std::uint64_t Step() {
    const std::uint32_t key = random_.SkewedBelow(random_.SkewedBelow(files_) + 1);
    auto blob = m_.Get(index_, key);
    if (blob) {
      Unlink(blob);
    } else {
      blob = Load(key);
    }
    LinkAsNewest(blob);

    const auto data = m_.Root(m_.Get(blob, Blob::kData));
    const std::uint32_t from = random_.Below(m_.Length(data));
    const std::uint32_t length = std::min(m_.Length(data) - from, kMostReplyBytes);
    const auto reply = NewSlice(data, from, length);
    const std::uint64_t read =
        std::uint64_t{HashText(m_.Elements(reply).first(std::min(length, kHashedBytes)))} + m_.Get(reply, length - 1);
    m_.Drop(reply);
    return read;
  }

  void Finish() {
    while (held_bytes_ > 0) EvictOldest();
    m_.Set(ring_, Blob::kNewer, RefIn<M, Blob>{});
    m_.Set(ring_, Blob::kOlder, RefIn<M, Blob>{});
    m_.Drop(ring_);
    m_.Drop(index_);
    m_.Drop(store_);
  }

 private:
  static constexpr std::uint32_t kMostReplyBytes = 4096;
  static constexpr std::uint32_t kHashedBytes = 256;

  RefIn<M, Bytes> NewSlice(const RootIn<M, Bytes>& source, std::uint32_t from, std::uint32_t length) {
    const auto slice = NewArrayToFill<std::uint8_t>(m_, length);
    std::memcpy(m_.Elements(slice).data(), m_.Elements(source.get()).data() + from, length);
    return slice;
  }

  // The blob is in the index, and not yet in the ring.
  RefIn<M, Blob> Load(std::uint32_t key) {
    const auto bits = static_cast<std::uint32_t>(Random::Scramble(key + 1) >> 33);
    const std::uint32_t most = std::max(largest_ >> bits % 12, 1U);
    const std::uint32_t length = most - (bits >> 4) % (most + 1) / 2;
    while (held_bytes_ > 0 && held_bytes_ + length > capacity_) EvictOldest();
    held_bytes_ += length;
    const auto data = m_.Root(NewSlice(store_, bits % largest_, length));
    const auto blob = m_.template New<Blob>();
    m_.Set(blob, Blob::kKey, key);
    m_.Set(blob, Blob::kData, data.get());
    m_.Set(index_, key, blob);
    return blob;
  }

  // Clears the blob's links, as Java's LinkedHashMap does, so that a dead old one keeps no others.
  void EvictOldest() {
    const auto blob = m_.Get(ring_, Blob::kNewer);
    const auto data = m_.Get(blob, Blob::kData);
    Unlink(blob);
    m_.Set(blob, Blob::kNewer, RefIn<M, Blob>{});
    m_.Set(blob, Blob::kOlder, RefIn<M, Blob>{});
    m_.Set(index_, m_.Get(blob, Blob::kKey), RefIn<M, Blob>{});
    held_bytes_ -= m_.Length(data);
    m_.Drop(data);
    m_.Drop(blob);
  }

  void Link(RefIn<M, Blob> older, RefIn<M, Blob> newer) {
    m_.Set(older, Blob::kNewer, newer);
    m_.Set(newer, Blob::kOlder, older);
  }

  void Unlink(RefIn<M, Blob> blob) { Link(m_.Get(blob, Blob::kOlder), m_.Get(blob, Blob::kNewer)); }

  void LinkAsNewest(RefIn<M, Blob> blob) {
    Link(m_.Get(ring_, Blob::kOlder), blob);
    Link(blob, ring_.get());
  }

  M& m_;
  Random random_;
  const std::uint32_t files_;
  const std::uint32_t capacity_;
  const std::uint32_t largest_;
  std::uint32_t held_bytes_ = 0;
  RootIn<M, Bytes> store_ = m_.Root(NewArrayToFill<std::uint8_t>(m_, 2 * largest_));
  RootIn<M, Array<Blob>> index_ = m_.Root(m_.template NewArray<Blob>(files_));
  RootIn<M, Blob> ring_ = m_.Root(m_.template New<Blob>());  // A sentinel between the newest and the oldest.
};

}  // namespace heaphammer::programs
