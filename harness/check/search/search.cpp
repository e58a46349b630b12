#include "harness/check/search/search.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "harness/check/machine/signals.h"
#include "harness/check/search/generator.h"
#include "harness/check/search/strategies.h"
#include "harness/support/file_descriptor.h"

namespace heaphammer::check {
namespace {

using Clock = std::chrono::steady_clock;

// What one program may cost. Most faults need the right program more than a rare schedule.
constexpr std::uint64_t kProgramCost = 12'000;
constexpr std::uint64_t kEnumerationCost = 400'000;

StopSignal& MapSignal(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDWR), path);
  void* const memory = mmap(nullptr, sizeof(StopSignal), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  CheckCall(memory == MAP_FAILED ? -1 : 0, "mmap");
  return *static_cast<StopSignal*>(memory);
}

class Searcher {
 public:
  Searcher(Examiner& examiner, const Job& job)
      : examiner_(examiner),
        job_(job),
        stop_from_(MapSignal(job.signal_path)),
        random_(Mix(job.seed) + job.lane),
        generator_(examiner, job.image, job.profile, random_) {
    // The lanes without ThreadSanitizer are several times faster at proving a loop endless.
    examiner.judges_blocking = !machine.races.enabled();
  }

  Answer Run() {
    // Each family gets its share of the work, however dear its programs are.
    std::array families = {Family{&Searcher::Enumerate, 12},  Family{&Searcher::MeasureSpeed, 3},
                           Family{&Searcher::TrySmall, 20},   Family{&Searcher::TryBrink, 16},
                           Family{&Searcher::TryMutant, 12},  Family{&Searcher::TryLong, 16},
                           Family{&Searcher::TrySerial, 7},   Family{&Searcher::TryDraining, 12},
                           Family{&Searcher::TryPeriodic, 6}, Family{&Searcher::TryMarathon, 10, /*spent=*/500'000}};
    while (MayGoOn()) {
      Family& family = *std::ranges::min_element(families, {}, [](const Family& f) { return f.spent / f.share; });
      const std::uint64_t first_cost = examiner_.cost();
      try {
        (this->*family.search)();
      } catch (Finding& finding) {
        Accept(std::move(finding));
      } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): the Examiner has taken note.
      }
      family.spent += std::max(examiner_.cost() - first_cost, kProgramCost / 8);
    }
    answer_.total.schedules = examiner_.schedules();
    return std::move(answer_);
  }

 private:
  struct Family {
    void (Searcher::*search)();
    std::uint64_t share;
    std::uint64_t spent = 0;
  };

  bool MayGoOn() {
    if (job_.schedules != 0 && examiner_.schedules() >= job_.schedules) return false;
    if (stop_from_.load(std::memory_order_relaxed) <= job_.lane) return false;
    if (job_.schedules != 0 || examiner_.cost() < next_look_) return true;
    if (Clock::now() >= deadline_) return false;
    next_look_ = examiner_.cost() + kProgramCost;
    return true;
  }

  void Accept(Finding finding) {
    if (finding.fault == Fault::kBlocking) examiner_.judges_blocking = false;
    if (finding.fault == Fault::kLivelock) has_livelock_ = true;
    if (!IsOfProgress(finding.fault)) {
      // Counted lanes below this one go on, so that which fault is reported does not depend on their speeds.
      const std::uint32_t first = job_.schedules != 0 ? job_.lane : 0;
      for (std::uint32_t seen = stop_from_; seen > first && !stop_from_.compare_exchange_weak(seen, first);) {
      }
    }
    answer_.findings.push_back(std::move(finding));
  }

  // A program that keeps reaching new code earns more schedules, and a place among those that are mutated.
  void Explore(const Program& program, void (*strategy)(Examiner&, Random&), std::uint64_t least_schedules = 4) {
    const std::uint64_t first_cost = examiner_.cost();
    const std::uint64_t features = machine.features;
    examiner_.Open(program);
    ++answer_.total.clients;
    const std::uint64_t opening = examiner_.cost() - first_cost;
    const auto allowance = [&] { return (kProgramCost + 3 * opening) * (machine.features > features ? 8 : 1); };
    for (std::uint64_t done = 0; (done < least_schedules || examiner_.cost() - first_cost < allowance()) && MayGoOn();
         ++done) {
      strategy(examiner_, random_);
      if (program.concurrent.empty()) break;
    }
    if (machine.features > features && examiner_.length() < kProgramCost) corpus_.push_back(program);
  }

  void Enumerate() {
    examiner_.Open(answer_.total.clients == 0 ? generator_.ThreeByTwo() : generator_.Tiny());
    ++answer_.total.clients;
    const std::uint64_t last_cost = examiner_.cost() + kEnumerationCost;
    const std::uint64_t first_schedule = examiner_.schedules();
    if (RunExhaustively(examiner_, kExhaustivePreemptions, [&] { return examiner_.cost() < last_cost && MayGoOn(); })) {
      answer_.exhaustive += {.schedules = examiner_.schedules() - first_schedule, .clients = 1};
    }
  }

  void MeasureSpeed() {
    const auto start = CpuTime();
    const std::uint64_t first_schedule = examiner_.schedules();
    const std::uint64_t last_cost = examiner_.cost() + kEnumerationCost / 2;
    examiner_.Open(generator_.ThreeByTwo());
    while (examiner_.cost() < last_cost && MayGoOn()) RunRandomly(examiner_, random_);
    answer_.three_by_two += {.schedules = examiner_.schedules() - first_schedule,
                             .cpu_ns = static_cast<std::uint64_t>((CpuTime() - start).count())};
  }

  void TrySmall() { Explore(generator_.Small(), RunSomehow); }
  void TryBrink() { Explore(generator_.AtTheBrink(), RunSomehow); }
  void TryLong() { Explore(generator_.Long(), RunWithStall, 12); }
  void TryMarathon() { Explore(generator_.Marathon(), RunWithStall, 8); }
  void TrySerial() { Explore(generator_.Serial(), RunRandomly); }
  void TryMutant() { Explore(AnyProgram(), RunSomehow); }
  void TryDraining() {
    if (job_.profile.can_release && !machine.races.enabled()) Explore(generator_.Draining(), RunSomehow, 16);
  }
  void TryPeriodic() {
    if (examiner_.judges_blocking && !has_livelock_)
      Explore(random_.OneIn(2) ? generator_.Tiny() : AnyProgram(), RunPeriodically);
  }

  Program AnyProgram() { return corpus_.empty() ? generator_.Small() : generator_.Mutate(random_.Among(corpus_)); }

  Examiner& examiner_;
  const Job& job_;
  StopSignal& stop_from_;
  const Clock::time_point deadline_ = Clock::now() + std::chrono::milliseconds(job_.milliseconds);
  std::uint64_t next_look_ = 0;
  Random random_;
  Generator generator_;
  std::vector<Program> corpus_;
  bool has_livelock_ = false;
  Answer answer_;
};

}  // namespace

Answer Search(Examiner& examiner, const Job& job) { return Searcher(examiner, job).Run(); }

}  // namespace heaphammer::check
