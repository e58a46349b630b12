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

// What is told as plain text: the output of these statements, or that a thread waits or goes on.
enum class Remark : std::uint8_t { kPrint, kWhy, kHeader, kHistogram, kThread };

inline std::string_view NameOf(Probe::State state) {
  constexpr std::array kNames = {"null", "young", "old", "frame", "live", "cleared", "pending", "enqueued"};
  return kNames[static_cast<std::size_t>(state)];
}

inline std::string_view NameOf(Remark kind) {
  constexpr std::array kNames = {"print", "why", "header", "histogram", "thread"};
  return kNames[static_cast<std::size_t>(kind)];
}

inline std::string_view WordFor(CollectionKind kind) { return kind == CollectionKind::kMinor ? "minor" : "full"; }

struct Step;

class Observer {
 public:
  virtual ~Observer() = default;

  // Those of one pause, with the world stopped.
  virtual void OnCollections(std::uint32_t /*line*/, std::span<const Collection> /*collections*/) {}

  // `subject` lives as long as the program.
  virtual void OnProbe(std::uint32_t /*line*/, std::string_view /*subject*/, const Probe& /*probe*/) {}
  virtual void OnRemark(std::uint32_t /*line*/, Remark /*kind*/, const std::string& /*text*/) {}

  // Only if the run was asked for steps.
  virtual void OnStep(const Step& /*step*/) {}
};

}  // namespace heaphammer::scenario
