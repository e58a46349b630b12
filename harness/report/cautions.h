// Ways in which good trials can still mislead.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/report/summary.h"

namespace heaphammer {

struct Caution {
  enum class Harm { kBias, kNoise };  // An interval shows noise, and no bias.

  std::string_view remark;       // Beside the row.
  std::string_view explanation;  // Among the caveats, after the remark.
  Harm harm;
  bool (*applies)(const Series& series, const CaseSummary& summary);
  std::string (*figures)(const Series& series) = nullptr;  // Beside the row, after the remark.
};

std::vector<const Caution*> CautionsAbout(const Series& series, const CaseSummary& summary);

// The usable cores, if the case has more threads than that.
std::optional<int> CoresIfOversubscribed(const CaseSummary& summary);

}  // namespace heaphammer
