#pragma once

#include <array>
#include <string>
#include <string_view>

#include "harness/check/model/schedule.h"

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
  kContract,
  kBlocking,
  kLivelock,
  kUnmodelled,  // The checker's shortcoming, not the subject's.
};

inline constexpr std::array<std::string_view, 12> kFaultNames = {
    "overlap",  "out-of-region", "misaligned", "corruption", "data-race", "leak",
    "deadlock", "crash",         "contract",   "blocking",   "livelock",  "unmodelled"};

constexpr bool IsOfProgress(Fault fault) { return fault == Fault::kBlocking || fault == Fault::kLivelock; }
constexpr std::string_view NameOf(Fault fault) { return kFaultNames.at(static_cast<std::size_t>(fault)); }

// One line of an interleaving.
struct Row {
  static constexpr std::uint8_t kRemark = 255;  // In place of a thread: the row spans all columns.

  auto Fields() { return std::tie(thread, site, code, text, cited, blamed); }

  std::uint8_t thread = kRemark;
  Site site = kNoSite;
  std::uint64_t code = 0;  // An address past the first byte of an instruction that is no site.
  std::string text{};
  Site cited = kNoSite;  // The text goes on with "at" and this place.
  bool blamed = false;
};

struct Finding {
  auto Fields() { return std::tie(fault, message, site, call, racing_read, witness, is_stale_link, rows); }

  // Findings that agree in this are the same finding.
  auto identity() const { return std::tuple(fault, site, site != kNoSite ? std::string() : call); }

  Fault fault = Fault::kCrash;
  std::string message{};
  Site site = kNoSite;       // The subject's instruction at fault, unless the client found the fault.
  std::string call{};        // The entry point that the thread was in, or had just left.
  bool racing_read = false;  // The site is a read that races with a client's use of a block.
  Case witness{};

  // A replay fills these in.
  bool is_stale_link = false;  // An allocation reads a link in a block that has just gone to another thread.
  std::vector<Row> rows{};
};

}  // namespace heaphammer::check
