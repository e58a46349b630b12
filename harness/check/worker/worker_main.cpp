// Does one Job. It is linked twice, with and without ThreadSanitizer, and is itself never instrumented.
#include <fcntl.h>
#include <unistd.h>

#include <iostream>

#include "harness/check/clients/malloc_client.h"
#include "harness/check/clients/plugin_client.h"
#include "harness/check/clients/probe.h"
#include "harness/check/clients/program_client.h"
#include "harness/check/machine/signals.h"
#include "harness/check/model/codec.h"
#include "harness/check/worker/finding_log.h"
#include "harness/check/worker/narrate.h"
#include "harness/check/worker/search.h"
#include "harness/check/worker/shrink.h"
#include "harness/support/exit_status.h"

namespace heaphammer::check {
namespace {

// Ends a probe.
struct Stopped {};

void ProbeAllocator(AllocatorExecution& execution, const Job& job, Answer& answer) {
  FindingLog findings(execution, job, answer);
  try {
    answer.profile = Probe(execution, job.image, [&](Finding finding) {
      if (!findings.Accept(std::move(finding))) throw Stopped();
    });
  } catch (const Stopped&) {
    answer.stopped_at = 0;
  }
}

// `search` does the tasks that depend on the kind of subject.
template <class Search>
void Perform(Execution& execution, const Job& job, Answer& answer, Search search) {
  try {
    if (job.task == Job::Task::kShrink) {
      answer.findings = {Shrink(execution, job)};
    } else if (job.task == Job::Task::kReplay) {
      execution.judges_blocking = job.finding.fault == Fault::kBlocking;
      execution.only_wait = job.finding.site;
      execution.Replay(job.finding.witness);
    } else {
      search();
    }
  } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): it shows in the count below.
  }
  for (const auto& [site, call] : execution.waiting_calls()) answer.waits.push_back({site, std::string(call)});
  answer.undecided = execution.undecided();
  if (job.task == Job::Task::kSearch || job.image.kind == SubjectKind::kProgram)
    answer.total.schedules = execution.schedules();
}

void PerformForAllocator(AllocatorClient& client, const Job& job, Answer& answer) {
  AllocatorExecution execution(client);
  // A real malloc has many spin locks that count their rounds, and each takes a proof.
  if (job.image.kind == SubjectKind::kMalloc) execution.proof_steps /= 64;
  execution.keeps_memory_back = job.profile.keeps_memory_back;
  execution.runs_controls = job.task != Job::Task::kShrink || execution.keeps_memory_back;
  Perform(execution, job, answer,
          [&] { (job.task == Job::Task::kProbe ? ProbeAllocator : SearchAllocator)(execution, job, answer); });
  answer.profile.keeps_memory_back = execution.keeps_memory_back;
}

void PerformForSubject(const Subject& subject, const Job& job, Answer& answer) {
  if (job.image.kind == SubjectKind::kProgram) {
    ProgramClient client(subject);
    Execution execution(client);
    Perform(execution, job, answer, [&] { SearchProgram(execution, job, answer); });
  } else if (job.image.kind == SubjectKind::kPlugin) {
    PluginClient client(subject);
    PerformForAllocator(client, job, answer);
  } else {
    MallocClient client(subject);
    PerformForAllocator(client, job, answer);
    if (job.task == Job::Task::kProbe) answer.notes = client.Notes();
  }
}

Answer Work(const Job& job) {
  event_log.is_on = job.task == Job::Task::kReplay;
  machine.Start(job.image);
  chooser.allowed = sanitizer_judge.is_on() ? job.choices & ~kReorderings : job.choices;
  const Subject subject(job.image);
  HandleSignals();
  Answer answer;
  try {
    PerformForSubject(subject, job, answer);
  } catch (Finding& finding) {
    Narrate(event_log, finding);
    answer.findings = {std::move(finding)};
    answer.stopped_at = 0;
  } catch (const Abandoned&) {
    answer.undecided = 1;
  }
  for (Site site = kFirstSite; site < job.image.site_count; ++site) {
    if (site_coverage.visits(site) != 0) answer.reached.push_back(site);
  }
  answer.total.cpu_ns = CpuTime().count();
  return answer;
}

}  // namespace
}  // namespace heaphammer::check

int main() {
  using namespace heaphammer;  // NOLINT(google-build-using-namespace)
  // Whatever the subject or ThreadSanitizer prints is dropped.
  const int output = dup(STDOUT_FILENO), errors = dup(STDERR_FILENO), nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  try {
    std::string text;
    std::cin >> text;
    const auto job = check::Decode<check::Job>(text);
    dprintf(output, "%s", check::Encode(check::Work(job)).c_str());
    _exit(0);
  } catch (const std::exception& error) {
    dprintf(errors, "%s", error.what());
    _exit(static_cast<int>(ExitStatus::kInconclusive));
  }
}
