#include "harness/report/report.h"

#include "harness/report/answer.h"
#include "harness/report/summary.h"
#include "harness/report/table.h"

namespace heaphammer {

Report MakeReport(std::span<const Trial> trials, const Conditions& conditions) {
  const std::vector<CaseSummary> cases = Summarize(trials);
  return {MakeTable(cases), WriteAnswer(cases), conditions};
}

}  // namespace heaphammer
