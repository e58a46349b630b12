// The child that runs a trial on a built-in backend or a preloaded malloc.
#include "harness/measure/baselines.h"
#include "harness/measure/child/subjects.h"

namespace heaphammer {
namespace {

Measurement MeasureAny(const TrialSpec& spec) {
  if (FindBaseline(spec.contender.backend) != nullptr) return MeasureMalloc(spec);
  return spec.contender.reclaim == Reclaim::kGc ? MeasureHeap(spec) : MeasureReleasingBackend(spec);
}

}  // namespace
}  // namespace heaphammer

int main() { return heaphammer::ServeTrial(heaphammer::MeasureAny); }
