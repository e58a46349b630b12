#include "harness/check/driver/compile_progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>

namespace heaphammer::check {
namespace {

constexpr std::chrono::seconds kSilenceOnTerminal(1);
constexpr std::chrono::seconds kSilenceInLog(5);

}  // namespace

CompileProgress::CompileProgress() : timer_([this] { StartPrintingLater(); }) {}

CompileProgress::~CompileProgress() {
  {
    const std::lock_guard hold(mutex_);
    is_finished_ = true;
  }
  finished_.notify_one();
  timer_.join();
}

void CompileProgress::Begin(const std::string& step) {
  const std::lock_guard hold(mutex_);
  step_ = step;
  PrintStep();
}

void CompileProgress::StartPrintingLater() {
  std::unique_lock hold(mutex_);
  const auto silence = isatty(STDERR_FILENO) != 0 ? kSilenceOnTerminal : kSilenceInLog;
  is_printing_ = !finished_.wait_for(hold, silence, [&] { return is_finished_; });
  PrintStep();
}

void CompileProgress::PrintStep() const {
  if (is_printing_ && !step_.empty()) fmt::print(stderr, "heaphammer: {}\n", step_);
}

}  // namespace heaphammer::check
