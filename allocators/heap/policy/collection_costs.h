#pragma once

#include <optional>

#include "allocators/heap/events.h"

namespace heaphammer {

// Predicts how long collections and mutators will take, from how long they took.
class CollectionCosts {
 public:
  // What a scavenge spent on roots and cards, as the bytes that it could have copied in that time.
  static std::size_t OverheadBytes(const ScavengeResult& result);

  void Observe(const Collection& collection);
  void ObservePageFaults(std::size_t bytes, std::uint64_t duration_ns) { faults_.Add(duration_ns, bytes); }

  // `work_bytes` is the bytes that the scavenge copies plus its OverheadBytes.
  double ScavengeNs(std::size_t work_bytes) const;
  double FullNs(std::size_t live_bytes) const;

  // These two are empty until they have been measured.
  std::optional<double> mutator_ns_per_byte() const { return mutators_.ns_per_byte(); }
  std::optional<double> fault_ns_per_byte() const { return faults_.ns_per_byte(); }

 private:
  // A decaying mean of time per byte. A sample is weighted by its bytes, and its weight halves with each later sample.
  class Rate {
   public:
    void Add(std::uint64_t duration_ns, std::size_t bytes);
    void Fade(double weight);
    double bytes() const { return bytes_; }
    std::optional<double> ns_per_byte() const {
      return ns_ > 0 && bytes_ >= 1 ? std::optional(ns_ / bytes_) : std::nullopt;
    }

   private:
    double ns_ = 0;
    double bytes_ = 0;
  };

  Rate scavenges_;
  Rate fulls_;
  Rate mutators_;
  Rate faults_;
  std::optional<std::uint64_t> resumed_ns_;
};

}  // namespace heaphammer
