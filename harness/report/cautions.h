// Ways in which a good trial can still mislead.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "harness/report/summary.h"

namespace heaphammer {

struct Caution {
  std::string_view remark;       // Beside the row.
  std::string_view explanation;  // In the answer, after the remark.
  bool (*applies)(const Series& series);
};

std::vector<const Caution*> CautionsAbout(const Series& series);

// The usable cores, if the case has more threads than that.
std::optional<int> CoresIfOversubscribed(const CaseSummary& summary);

}  // namespace heaphammer
