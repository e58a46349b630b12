// Does one Job. It is linked twice, with and without ThreadSanitizer, and is itself never instrumented.
#include <fcntl.h>
#include <unistd.h>

#include <iostream>

#include "harness/check/machine/signals.h"
#include "harness/check/model/codec.h"
#include "harness/check/search/narrate.h"
#include "harness/check/search/probe.h"
#include "harness/check/search/search.h"
#include "harness/check/search/shrink.h"
#include "harness/support/exit_status.h"

namespace heaphammer::check {
namespace {

void Perform(Examiner& examiner, const Job& job, Answer& answer) {
  examiner.keeps_memory_back = job.profile.keeps_memory_back;
  switch (job.task) {
    case Job::Task::kProbe:
      answer.profile = Probe(examiner, job.image);
      break;
    case Job::Task::kSearch:
      answer = Search(examiner, job);
      break;
    case Job::Task::kShrink:
      answer.findings = {Shrink(examiner, job.finding)};
      break;
    case Job::Task::kReplay:
      examiner.judges_blocking = job.finding.fault == Fault::kBlocking;
      examiner.Replay(job.finding.witness);
      break;
  }
  answer.profile.keeps_memory_back = examiner.keeps_memory_back;
}

Answer Work(const Job& job) {
  machine.Start(job.image);
  machine.excused_reads = job.excused_reads;
  machine.tracing = job.task == Job::Task::kReplay;
  HandleSignals();
  Answer answer;
  std::optional<Examiner> examiner;
  try {
    Perform(examiner.emplace(job.image), job, answer);
  } catch (Finding& finding) {
    finding.rows = Narrate(machine.events, finding.fault);
    answer.findings = {std::move(finding)};
    answer.stopped_at = 0;
  } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): it shows in the count below.
  }
  answer.undecided = examiner ? examiner->undecided() : 1;
  for (std::size_t site = kFirstSite; site < machine.last_visit.size(); ++site) {
    if (machine.last_visit[site] != 0) answer.reached.push_back(static_cast<Site>(site));
  }
  answer.total.cpu_ns = CpuTime().count();
  return answer;
}

}  // namespace
}  // namespace heaphammer::check

int main() {
  using namespace heaphammer;  // NOLINT(google-build-using-namespace)
  // Whatever the plugin or ThreadSanitizer prints is dropped.
  const int output = dup(STDOUT_FILENO), errors = dup(STDERR_FILENO), nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  try {
    std::string text;
    std::cin >> text;
    const auto job = check::Decode<check::Job>(text);
    dprintf(output, "%s", check::Encode(check::Work(job)).c_str());
    _exit(0);  // The plugin's finalisers must not run off a fiber.
  } catch (const std::exception& error) {
    dprintf(errors, "%s", error.what());
    const bool is_bad_input = dynamic_cast<const std::invalid_argument*>(&error) != nullptr;
    _exit(static_cast<int>(is_bad_input ? ExitStatus::kBadInput : ExitStatus::kInconclusive));
  }
}
