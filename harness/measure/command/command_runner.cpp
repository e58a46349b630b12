#include "harness/measure/command/command_runner.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <stdexcept>
#include <system_error>
#include <variant>

#include "allocators/platform/threads.h"
#include "allocators/platform/units.h"
#include "harness/measure/command/program_file.h"
#include "harness/measure/command/reference.h"
#include "harness/measure/command/shim_setup.h"
#include "harness/measure/signals.h"

namespace heaphammer {
namespace {

namespace fs = std::filesystem;
using command::Failure;
using command::Launch;
using command::Notice;
using command::Preload;
using command::Supervised;
using command::Watch;
using std::chrono::milliseconds;

static_assert(command::kMemoryPoints <= kMostSeriesPoints);

Launch Resolve(const Invocation& invocation) {
  if (invocation.arguments.empty() || invocation.arguments.front().empty()) {
    throw std::invalid_argument("a command needs a program to run");
  }
  Launch launch;
  launch.arguments = invocation.arguments;
  std::error_code error;
  launch.directory = fs::canonical(invocation.directory.empty() ? "." : invocation.directory, error);
  if (!fs::is_directory(launch.directory, error)) {
    throw std::invalid_argument(fmt::format("{}: no such directory", invocation.directory));
  }
  if (!invocation.input.empty() && invocation.input != launch.input) {
    launch.input = fs::canonical(invocation.input, error);
    if (!fs::exists(invocation.input, error)) throw std::invalid_argument(invocation.input + ": no such file");
    if (!fs::is_regular_file(launch.input, error) || access(launch.input.c_str(), R_OK) != 0) {
      throw std::invalid_argument(invocation.input +
                                  ": standard input must be a readable, regular file, since every run reads it afresh");
    }
  }
  launch.program = command::FindProgram(launch.arguments.front(), launch.directory);
  if (const auto why = command::WhyNoPreload(launch.program, launch.directory)) throw std::invalid_argument(*why);
  command::PreloadablePath("witness.so");
  return launch;
}

double SecondsOf(timeval time) { return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6; }

void TakeSeries(const Supervised& run, ProcessUsage& usage) {
  usage.time_us.clear();
  usage.resident_bytes.clear();
  for (const command::MemoryPoint& point : run.memory) {
    if (point.time_us == 0) continue;
    usage.time_us.push_back(point.time_us);
    usage.resident_bytes.push_back(point.resident_bytes);
  }
}

Measurement MeasurementOf(const Supervised& run, const Preload& preload) {
  ProcessUsage usage = {.user_seconds = SecondsOf(run.usage.ru_utime),
                        .system_seconds = SecondsOf(run.usage.ru_stime),
                        .minor_faults = static_cast<std::uint64_t>(run.usage.ru_minflt),
                        .major_faults = static_cast<std::uint64_t>(run.usage.ru_majflt),
                        .exit_status = WEXITSTATUS(run.wait_status),
                        .processes = run.evidence.processes};
  if (run.shim_set_up_ns > 0) usage.shim_seconds = command::ShimSeconds(run);
  TakeSeries(run, usage);
  return {.seconds = static_cast<double>(run.wall_ns) / 1e9,
          .cpu_seconds = usage.user_seconds + usage.system_seconds,
          .operations = 1,
          .checksum = run.checksum,
          .peak_rss_bytes = run.peak_bytes,
          .cores = UsableCores(),
          .malloc_library = preload.malloc_library,
          .process = usage};
}

}  // namespace

class CommandRunner::Trials {
 public:
  explicit Trials(const Invocation& invocation) : launch_(Resolve(invocation)), reference_(launch_) {}

  const Launch& launch() const { return launch_; }

  std::variant<Measurement, Failure> Measure(const Case& test, const Serving& serving, milliseconds timeout) {
    if (const auto obstacle = reference_.Establish(timeout)) return *obstacle;
    const Preload preload = command::PreloadFor(serving, test.heap_bytes);
    const Supervised timed = RunUndisturbed(preload, Watch::kTimed, timeout);
    if (const auto failure = Judge(timed, test, preload, timeout)) return *failure;
    Measurement measured = MeasurementOf(timed, preload);
    if (!test.measures.memory) return measured;

    const Supervised sampled = RunUndisturbed(preload, Watch::kClosely, timeout);
    if (auto failure = Judge(sampled, test, preload, timeout)) {
      failure->detail.insert(0, "in the memory pass: ");
      return *failure;
    }
    TakeSeries(sampled, *measured.process);
    measured.fragmentation = {.peak_resident_bytes = sampled.peak_bytes};
    return measured;
  }

  // Also prints it, when it is new.
  std::string Caution(const std::string& workload) {
    const std::string caution = reference_.Caution();
    if (caution != caution_) std::fprintf(stderr, "heaphammer: %s: %s\n", workload.c_str(), caution.c_str());
    return caution_ = caution;
  }

 private:
  Supervised RunUndisturbed(const Preload& preload, Watch watch, milliseconds timeout) const {
    const Supervised run = Supervise(launch_, preload, watch, timeout);
    const bool was_disturbed = WIFSIGNALED(run.wait_status) && IsSignalFromOutside(WTERMSIG(run.wait_status));
    return was_disturbed ? Supervise(launch_, preload, watch, timeout) : run;
  }

  std::optional<Failure> Judge(const Supervised& run, const Case& test, const Preload& preload, milliseconds timeout) {
    std::optional<Failure> failure = WhyUnfinished(run);
    if (run.trouble.kind == Notice::Kind::kRefused) {
      const std::uint64_t bytes = run.trouble.number;
      if (bytes <= test.heap_bytes / 2 && RefusesWhenEmpty(preload, bytes, timeout)) {
        return Failure{TrialStatus::kUnsupported,
                       fmt::format("the backend cannot serve a malloc of {} bytes even from an empty region", bytes)};
      }
      failure->detail = fmt::format("a heap of {} is too small; {}", FormatSize(test.heap_bytes), failure->detail);
    }
    if (failure) return failure;
    // A malloc that dies while it sets itself up silences the witness, and is still to blame.
    std::optional<Failure> unproved = WhyUnproved(run, launch_, preload);
    if (!run.evidence.stray_program.empty()) return unproved;
    failure = reference_.Judge(run, preload, timeout);
    return failure ? failure : unproved;
  }

  const Launch launch_;
  command::Reference reference_;
  std::string caution_;
};

CommandRunner::CommandRunner(const Invocation& invocation) : trials_(std::make_unique<Trials>(invocation)) {}
CommandRunner::CommandRunner(CommandRunner&&) noexcept = default;
CommandRunner::~CommandRunner() = default;

std::vector<fs::path> CommandRunner::files() const {
  const Launch& launch = trials_->launch();
  if (launch.input == Launch().input) return {launch.program};
  return {launch.program, launch.input};
}

Trial CommandRunner::Run(const TrialSpec& spec, const Serving& serving, milliseconds timeout) {
  const std::variant<Measurement, Failure> result = trials_->Measure(spec.test, serving, timeout);
  if (const auto* failure = std::get_if<Failure>(&result))
    return {spec, failure->status, failure->detail, failure->log};
  return {.spec = spec, .detail = trials_->Caution(spec.test.job.workload), .measured = std::get<Measurement>(result)};
}

}  // namespace heaphammer
