// What a running scenario tells.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "allocators/heap/events.h"

namespace heaphammer::scenario {

struct Probe {
  enum class State : std::uint8_t {
    kNull,
    kYoung,
    kOld,
    kFrame,
    kLive,  // A soft or weak reference that is not cleared; under counting, also any other object.
    kCleared,
    kPending,  // A phantom reference.
    kEnqueued,
  };

  State state = State::kNull;
  unsigned age = 0;  // When young.
};

// The statements that answer in words.
enum class Remark : std::uint8_t { kPrint, kWhy, kHeader, kHistogram };

inline std::string_view NameOf(Probe::State state) {
  constexpr std::array kNames = {"null", "young", "old", "frame", "live", "cleared", "pending", "enqueued"};
  return kNames[static_cast<std::size_t>(state)];
}

inline std::string_view NameOf(Remark kind) {
  constexpr std::array kNames = {"print", "why", "header", "histogram"};
  return kNames[static_cast<std::size_t>(kind)];
}

inline std::string_view WordFor(CollectionKind kind) { return kind == CollectionKind::kMinor ? "minor" : "full"; }

class Observer {
 public:
  virtual ~Observer() = default;

  // Those of one pause, with the world stopped.
  virtual void OnCollections(std::uint32_t /*line*/, std::span<const Collection> /*collections*/) {}

  // `subject` lives as long as the program.
  virtual void OnProbe(std::uint32_t /*line*/, std::string_view /*subject*/, const Probe& /*probe*/) {}
  virtual void OnRemark(std::uint32_t /*line*/, Remark /*kind*/, const std::string& /*text*/) {}
};

}  // namespace heaphammer::scenario
