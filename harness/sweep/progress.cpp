#include "harness/sweep/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace heaphammer {
namespace {

bool OnTerminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace

void ProgressLine::Starting(const TrialSpec& spec) {
  if (!OnTerminal()) return;
  fmt::print(stderr, "{} {}{}, {} s so far: {} x{} on {}", lead_, done_ + 1,
             total_ > 0 ? fmt::format(" of {}", total_) : "",
             std::chrono::round<std::chrono::seconds>(Clock::now() - began_).count(), spec.test.job.workload,
             spec.test.job.threads, spec.contender.backend);
}

void ProgressLine::Finished() {
  ++done_;
  if (OnTerminal()) std::fputs("\r\033[K", stderr);
}

}  // namespace heaphammer
