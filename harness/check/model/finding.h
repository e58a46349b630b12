#pragma once

#include <array>
#include <string>
#include <string_view>

#include "harness/check/model/program.h"

namespace heaphammer::check {

enum class Fault : std::uint8_t {
  kOverlap,
  kOutOfRegion,
  kMisaligned,
  kCorruption,
  kDataRace,
  kLeak,
  kDeadlock,
  kCrash,
  kBlocking,
  kLivelock,
  kContract,    // A breach of the malloc interface.
  kUnmodelled,  // The checker's shortcoming, not the plugin's.
};

constexpr bool IsOfProgress(Fault fault) { return fault == Fault::kBlocking || fault == Fault::kLivelock; }

constexpr std::string_view NameOf(Fault fault) {
  constexpr std::array kNames = {"overlap",  "out-of-region", "misaligned", "corruption", "data-race", "leak",
                                 "deadlock", "crash",         "blocking",   "livelock",   "contract",  "unmodelled"};
  return kNames.at(static_cast<std::size_t>(fault));
}

// One line of an interleaving.
struct Row {
  static constexpr std::uint8_t kRemark = 255;  // In place of a thread: the row spans all columns.

  auto Fields() { return std::tie(thread, code, text); }

  std::uint8_t thread = kRemark;  // kMaxThreads is the thread that creates and destroys.
  std::uint64_t code = 0;         // The address of the plugin's instruction; 0 for what the client does.
  std::string text{};
};

struct Finding {
  auto Fields() { return std::tie(fault, message, witness, stale_read, rows); }

  Fault fault = Fault::kCrash;
  std::string message{};
  Case witness{};
  Site stale_read = kNoSite;  // Set for a race that is a read of a link in a block that has gone to another thread.
  std::vector<Row> rows{};    // Filled in by a replay.
};

}  // namespace heaphammer::check
