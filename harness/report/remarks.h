// Ways in which good trials can still mislead.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/report/summary.h"

namespace heaphammer {

struct Remark {
  enum class Harm { kBias, kNoise };  // Noise widens an interval, but a bias does not show in one.

  std::string_view label;        // Stands beside the row.
  std::string_view explanation;  // Follows the label under "Read with care".
  Harm harm;
  bool (*applies)(const Series& series, const CaseSummary& summary);
  std::string (*figures)(const Series& series) = nullptr;  // Follows the label beside the row.
};

std::vector<const Remark*> RemarksAbout(const Series& series, const CaseSummary& summary);

// The usable cores, if the case has more threads than that.
std::optional<int> CoresIfOversubscribed(const CaseSummary& summary);

}  // namespace heaphammer
