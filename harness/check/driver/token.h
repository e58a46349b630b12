// Replay tokens: a prefix that gives the kind and version, the encoded case, and a checksum against mistyping.
#pragma once

#include "harness/check/model/binary_job.h"

namespace heaphammer::check {

struct SourceToken {
  auto Fields() { return std::tie(fault, site, form, keeps_memory_back, witness); }
  bool operator==(const SourceToken&) const = default;

  Fault fault = Fault::kCrash;
  Site site = kNoSite;
  std::uint8_t form = 0;  // Of a built-in backend.
  bool keeps_memory_back = false;
  Case witness;
};

// Whether all its sizes are ones that a plugin may be asked for.
bool FitsPlugin(const SourceToken& token);

std::string ToToken(const SourceToken& token);
std::string ToToken(const BinaryCase& trial);

// These throw std::invalid_argument for anything but a whole, legal token of their kind.
SourceToken ParseSourceToken(std::string_view text);
BinaryCase ParseBinaryToken(std::string_view text);

}  // namespace heaphammer::check
