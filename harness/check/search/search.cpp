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
constexpr std::uint64_t kEnumerationCost = 300'000;
// The dearest families wait until the others have had a chance.
constexpr std::uint64_t kLateStart = 500'000;

constexpr int kLeastCpuShare = 4;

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
        stop_at_(MapSignal(job.signal_path)),
        random_(Mix(job.seed) + job.lane),
        generator_(examiner, job.image, job.profile, random_) {
    // The lanes without ThreadSanitizer are several times faster at proving a loop endless.
    examiner.judges_blocking = !machine.races.enabled();
  }

  Answer Run() {
    // Each family gets its share of the work, however dear its programs are.
    std::vector<Family> families = {{&Searcher::Enumerate, 10},
                                    {&Searcher::MeasureSpeed, 2},
                                    {&Searcher::TrySmall, 20},
                                    {&Searcher::TryBrink, 16},
                                    {&Searcher::TryMutant, 10},
                                    {&Searcher::TryLong, 8},
                                    {&Searcher::TrySerial, 7},
                                    {&Searcher::TryDraining, 12},
                                    {&Searcher::TryPeriodic, 5},
                                    {&Searcher::TryWrapping, 7},
                                    {&Searcher::TryRivals, 4},
                                    {&Searcher::TryStarving, 4},
                                    {&Searcher::TryRivalsFar, 8, kLateStart},
                                    {&Searcher::TryMarathon, 5, kLateStart},
                                    {&Searcher::TryWrappingFar, 7, kLateStart}};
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

  // How far through its schedules this lane is, in millionths. A timed search stops at once.
  std::uint64_t Position() const {
    return job_.schedules == 0 ? 0 : examiner_.schedules() * 1'000'000 / job_.schedules;
  }

  bool MayGoOn() {
    if (job_.schedules != 0 && examiner_.schedules() >= job_.schedules) return false;
    if (const std::uint64_t stop_at = stop_at_; stop_at != Answer::kNever) {
      if (job_.schedules == 0 || answer_.stopped_at != Answer::kNever || Position() > stop_at) return false;
    }
    if (job_.schedules != 0 || examiner_.cost() < next_look_) return true;
    // On a machine so loaded that the search has hardly run, a pass would mean little.
    if (Clock::now() >= deadline_ && CpuTime() >= std::chrono::milliseconds(job_.milliseconds) / kLeastCpuShare)
      return false;
    next_look_ = examiner_.cost() + kProgramCost;
    return true;
  }

  void Accept(Finding finding) {
    if (finding.fault == Fault::kBlocking) examiner_.judges_blocking = false;
    if (finding.fault == Fault::kLivelock) has_livelock_ = true;
    if (!IsOfProgress(finding.fault)) {
      answer_.stopped_at = Position();
      for (std::uint64_t seen = stop_at_; seen > Position() && !stop_at_.compare_exchange_weak(seen, Position());) {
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

  void Wrap(std::uint32_t calls) {
    if (!job_.profile.can_release) return;
    examiner_.Open(generator_.BeforeWrapping());
    for (int tries = 0; tries < 4 && MayGoOn(); ++tries) {
      ++answer_.total.clients;
      examiner_.Continue(generator_.Wrapping(calls));
      RunUntilWordReturns(examiner_, random_);
    }
  }

  // Stops one thread at each of the rarest places that it reaches, and has its rival go the same way.
  void Contend(bool far) {
    examiner_.Open(generator_.Rivals(far));
    ++answer_.total.clients;
    examiner_.Begin();
    examiner_.Conclude();
    std::vector<Site> sites = examiner_.sites();
    std::ranges::stable_sort(sites, {}, [](Site site) { return machine.visits[site]; });
    const std::uint32_t common = sites.empty() ? 0 : machine.visits[sites.back()] / 4;
    for (std::size_t index = 0; index < std::min<std::size_t>(sites.size(), 4) && MayGoOn(); ++index) {
      const Site site = index < 2 ? sites[index] : sites[random_.Below(random_.Between(1, sites.size()))];
      if (machine.visits[site] > common) continue;
      examiner_.Begin();
      examiner_.Advance({0, 1, site});
      examiner_.Advance({1});
      examiner_.Conclude();
    }
  }

  void TryRivals() { Contend(/*far=*/false); }
  void TryRivalsFar() { Contend(/*far=*/true); }
  void TryWrapping() { Wrap(random_.Among({1U << 4, 1U << 6, 1U << 8, 1U << 8, 1U << 8, 1U << 10})); }
  void TryWrappingFar() {
    if (!machine.races.enabled()) Wrap(random_.Among({1U << 12, 1U << 12, 1U << 14, 1U << 16, 1U << 16}));
  }
  void TrySmall() { Explore(generator_.Small(), RunSomehow); }
  void TryBrink() { Explore(generator_.AtTheBrink(/*far=*/false), RunSomehow, 12); }
  void TryLong() { Explore(generator_.Long(), RunWithStall, 12); }
  void TryMarathon() {
    Explore(random_.OneIn(3) ? generator_.Marathon() : generator_.AtTheBrink(/*far=*/true), RunWithStall, 8);
  }
  void TryStarving() { Explore(generator_.Starving(), RunStarving); }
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
  StopSignal& stop_at_;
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
