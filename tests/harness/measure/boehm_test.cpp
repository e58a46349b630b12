// The Boehm child, run directly so that it can be given limits.
#include <gmock/gmock.h>

#include "harness/measure/trial.h"
#include "harness/support/installation.h"
#include "harness/support/process.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

// Nearly 8 MiB are live, and all of them are scanned.
ProcessResult ChurnOnBoehm(std::uint64_t heap_bytes, std::vector<std::string> launcher = {}) {
  Job job = DefaultJob(FindWorkload("churn"));
  job.parameters["slots"] = 200'000;
  job.threads = 1;
  job.ops = 1'000'000;
  launcher.push_back(LibexecPath("trial-boehm"));
  return RunProcess({.arguments = launcher, .input = FormatTrial({{{job, heap_bytes}, {"boehm"}}})});
}

// By its own rule the collector would not collect before it had allocated more than this heap has free.
TEST(Boehm, CollectsBeforeItGivesUp) {
  EXPECT_EQ(ParseTrial(ChurnOnBoehm(12 * kMiB).output).status, TrialStatus::kOk);
  EXPECT_EQ(ParseTrial(ChurnOnBoehm(4 * kMiB).output).status, TrialStatus::kOutOfMemory);
}

TEST(Boehm, AHeapThatTheKernelRefusesIsNotAHeapTooSmall) {
  const ProcessResult child = ChurnOnBoehm(16 * kGiB, {"prlimit", "--as=8000000000"});
  EXPECT_THAT(child.output + child.errors, testing::HasSubstr("the kernel refuses Boehm the memory for a heap of 16g"));
}

}  // namespace
}  // namespace heaphammer
