#include "harness/measure/child/passes.h"

#include <gtest/gtest.h>

namespace heaphammer {
namespace {

TEST(Passes, ATraceStartsOnAColdHeapAsItsProgramDid) {
  Case test = {.job = {"churn", {}, 1, 100}};
  EXPECT_TRUE(WarmsUp(test));
  test.job.workload = "trace:" HEAPHAMMER_SOURCE_DIR "/tests/workloads/trace/format1.hht";
  EXPECT_FALSE(WarmsUp(test));
}

}  // namespace
}  // namespace heaphammer
