#include <algorithm>

#include "harness/check/clients/generator.h"
#include "harness/check/machine/signals.h"
#include "harness/check/search/enumeration.h"
#include "harness/check/search/sampler.h"
#include "harness/check/worker/budget.h"
#include "harness/check/worker/finding_log.h"
#include "harness/check/worker/search.h"

namespace heaphammer::check {
namespace {

// What one program may cost. Most faults need the right program more than a rare schedule.
constexpr std::uint64_t kProgramCost = 12'000;
constexpr std::uint64_t kEnumerationCost = 300'000;
// The costliest families wait until the others have had this much for each point of their shares.
constexpr std::uint64_t kLateStart = 30'000;
// A pass needs this much work, from all workers together, for each point of each family's share.
constexpr std::uint64_t kLeastCostPerShare = 120'000;

class Searcher {
 public:
  Searcher(AllocatorExecution& execution, const Job& job, Answer& answer)
      : execution_(execution),
        job_(job),
        answer_(answer),
        budget_(execution, job),
        findings_(execution, job, answer),
        random_(Mix(job.seed) + job.worker),
        generator_(execution, job.image, job.profile, random_) {}

  void Run() {
    // Each family gets its share of the work, however costly its programs are.
    std::vector<Family> families = Families();
    const std::uint64_t least = kLeastCostPerShare * job_.share_percent / 100;
    while (true) {
      const Family& behind = *std::ranges::min_element(families, {}, &Family::SpentPerShare);
      answer_.done_percent = least == 0 ? 100 : std::min<std::uint64_t>(behind.SpentPerShare() * 100 / least, 100);
      budget_.is_behind = answer_.done_percent < 100;
      if (!MayGoOn()) break;
      Family& family =
          *std::ranges::min_element(families, {}, [](const Family& f) { return std::max(f.SpentPerShare(), f.delay); });
      const std::uint64_t first_cost = execution_.cost();
      try {
        (this->*family.search)();
      } catch (Finding& finding) {
        if (!findings_.Accept(std::move(finding))) budget_.StopSearch();
      } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): the AllocatorExecution has taken note.
      }
      family.spent += std::max(execution_.cost() - first_cost, kProgramCost / 8);
    }
    answer_.stopped_at = budget_.stopped_at();
  }

 private:
  struct Family {
    std::uint64_t SpentPerShare() const { return spent / share; }

    void (Searcher::*search)();
    std::uint64_t share;
    std::uint64_t delay = 0;
    std::uint64_t spent = 0;
  };

  // A client that reached something new, with the schedules that did.
  struct Seed {
    Program program;
    std::vector<std::vector<Segment>> schedules;
  };

  // ThreadSanitizer's worker leaves out those that look for no races, or that would take it seconds.
  std::vector<Family> Families() const {
    const bool is_plugin = job_.image.kind == SubjectKind::kPlugin;
    const bool is_plain = !sanitizer_judge.is_on();
    const bool releases = job_.profile.can_release;
    std::vector<Family> families = {
        {&Searcher::TryEnumerating, 6},
        {&Searcher::MeasureSpeed, 2},
        {&Searcher::TrySmall, 20},
        {&Searcher::TrySlowPath, 16},
        {&Searcher::TryMutant, is_plugin ? 10U : 30U},
        {&Searcher::TrySeedAgain, is_plugin ? 8U : 16U},
        {&Searcher::TryLong, 8},
        {&Searcher::TrySerial, 7},
        {&Searcher::TrySymmetric, 4},
        {&Searcher::TryStarving, 4},
        {&Searcher::TryWrapping, releases ? 7U : 0},
        {&Searcher::TryDraining, is_plugin && releases && is_plain ? 12U : 0},
        {&Searcher::TryPeriodic, is_plain ? 5U : 0},
        {&Searcher::TryLargeRegion, !job_.profile.large_regions.empty() && is_plain ? 4U : 0, kLateStart},
        {&Searcher::TryHandover, is_plugin ? 0 : 50U},
        {&Searcher::TryStorm, is_plugin ? 0 : 20U},
        {&Searcher::TryColdStart, is_plugin || job_.image.is_process_malloc ? 0 : 3U},
        {&Searcher::TryForking, is_plugin ? 0 : 5U},
        {&Searcher::TrySteady, !is_plugin && is_plain ? 10U : 0},
        {&Searcher::TrySymmetricFar, is_plain ? 8U : 0, kLateStart},
        {&Searcher::TryVeryLong, is_plain ? 5U : 0, kLateStart},
        {&Searcher::TryWrappingFar, releases && is_plain ? 7U : 0, kLateStart}};
    std::erase_if(families, [](const Family& family) { return family.share == 0; });
    return families;
  }

  bool MayGoOn() { return budget_.MayGoOn(); }

  // A program that keeps reaching new code earns more schedules, and a place among the seeds.
  void Explore(const Program& program, Strategy strategy, std::uint64_t least_schedules = 4,
               std::vector<std::vector<Segment>> starts = {}) {
    const std::uint64_t first_cost = execution_.cost();
    const std::uint64_t features = site_coverage.features();
    execution_.Open(program);
    ++answer_.total.clients;
    Sampler sampler(execution_, random_);
    sampler.starts = std::move(starts);
    const std::uint64_t opening = execution_.cost() - first_cost;
    const auto allowance = [&] { return (kProgramCost + 3 * opening) * (site_coverage.features() > features ? 8 : 1); };
    std::uint64_t done = 0;
    do {
      sampler.Run(strategy);
      const std::uint64_t cost = execution_.cost() - first_cost;
      if (++done >= least_schedules ? cost >= std::min(allowance(), most_cost_) : cost >= most_cost_) break;
    } while (!program.concurrent.empty() && MayGoOn());
    if (site_coverage.features() > features && (execution_.cost() - first_cost) / done < 4 * kProgramCost &&
        program.region_bytes <= job_.profile.quick_region_bytes + 4 * kPageBytes &&
        program.ending != Program::Ending::kRepeat && !program.starts_cold) {
      seeds_.push_back({program, std::move(sampler.starts)});
    }
  }

  void TryEnumerating() {
    execution_.Open(answer_.total.clients == 0 ? generator_.ThreeByTwo() : generator_.Tiny());
    ++answer_.total.clients;
    const std::uint64_t last_cost = execution_.cost() + kEnumerationCost;
    const std::uint64_t first_schedule = execution_.schedules();
    if (Enumerate(execution_, kEnumeratedPreemptions, [&] { return execution_.cost() < last_cost && MayGoOn(); })) {
      answer_.enumerated += {.schedules = execution_.schedules() - first_schedule, .clients = 1};
    }
  }

  // Every one of these executions has a bias, so the figure includes the whole memory model.
  void MeasureSpeed() {
    execution_.Open(generator_.ThreeByTwo());
    const auto start = CpuTime();
    const std::uint64_t first_schedule = execution_.schedules();
    const std::uint64_t last_cost = execution_.cost() + kEnumerationCost / 2;
    while (execution_.cost() < last_cost && MayGoOn()) {
      execution_.Begin(DrawBias(random_));
      RunRandomly(execution_, random_);
    }
    answer_.three_by_two += {.schedules = execution_.schedules() - first_schedule,
                             .cpu_ns = static_cast<std::uint64_t>((CpuTime() - start).count())};
  }

  void Wrap(std::uint32_t calls) {
    execution_.Open(generator_.BeforeWrapping());
    for (int tries = 0; tries < 4 && MayGoOn(); ++tries) {
      ++answer_.total.clients;
      execution_.Continue(generator_.Wrapping(calls));
      execution_.Begin();
      RunUntilWordReturns(execution_, random_);
    }
  }

  // Stops one thread at each of the rarest places that it reaches, and sends the other thread down the same path.
  void Contend(bool far) {
    execution_.Open(generator_.Symmetric(far));
    ++answer_.total.clients;
    execution_.Begin();
    execution_.Conclude();
    std::vector<Site> sites = execution_.sites();
    std::ranges::sort(sites, {}, [](Site site) { return std::pair(site_coverage.visits(site), site); });
    const std::uint32_t common = sites.empty() ? 0 : site_coverage.visits(sites.back()) / 4;
    for (std::size_t index = 0; index < std::min<std::size_t>(sites.size(), 4) && MayGoOn(); ++index) {
      const Site site = index < 2 ? sites[index] : sites[random_.Below(random_.Between(1, sites.size()))];
      if (site_coverage.visits(site) > common) continue;
      execution_.Begin();
      execution_.Advance({0, 1, site});
      if ((execution_.Ready() & 2) != 0) execution_.Advance({1});
      execution_.Conclude();
    }
  }

  void TrySymmetric() { Contend(/*far=*/false); }
  void TrySymmetricFar() { Contend(/*far=*/true); }
  void TryWrapping() { Wrap(random_.Among({1U << 4, 1U << 6, 1U << 8, 1U << 8, 1U << 8, 1U << 10})); }
  void TryWrappingFar() { Wrap(random_.Among({1U << 12, 1U << 12, 1U << 14, 1U << 16, 1U << 16})); }
  void TrySmall() { Explore(generator_.Small(), RunAnyStrategy); }
  void TrySlowPath() { Explore(generator_.BeforeSlowPath(/*far=*/false), RunAnyStrategy, 12); }
  void TryLong() { Explore(generator_.Long(), RunWithStall, 12); }
  void TryVeryLong() {
    Explore(random_.OneIn(3) ? generator_.VeryLong() : generator_.BeforeSlowPath(/*far=*/true), RunWithStall, 8);
  }
  void TryStarving() { Explore(generator_.Starving(), RunStarving); }
  void TrySerial() { Explore(generator_.Serial(), RunRandomly); }
  void TryMutant() { Explore(AnyProgram(), RunAnyStrategy); }
  void TryDraining() { Explore(generator_.Draining(), RunAnyStrategy, 16); }
  void TryLargeRegion() { Explore(generator_.InLargeRegion(), RunAnyStrategy, 64); }
  void TryHandover() { Explore(random_.OneIn(5) ? generator_.Emptying() : generator_.Handover(), RunAnyStrategy, 24); }
  void TryStorm() { Explore(generator_.Storm(), RunAnyStrategy, 32); }
  // One fault in a malloc's start-up leads to races on everything that it sets up, so the first is enough.
  void TryColdStart() {
    const bool has_failed = std::ranges::any_of(answer_.findings, [](const Finding& finding) {
      return finding.witness.program.starts_cold && !IsOfProgress(finding.fault);
    });
    has_failed ? TrySmall() : Explore(generator_.ColdStart(), RunAnyStrategy, 16);
  }
  void TryForking() { Explore(generator_.Forking(), RunAnyStrategy, 12); }
  void TrySteady() { Explore(generator_.Steady(), RunRandomly); }
  void TryPeriodic() {
    // Threads that spin on a lock which a stopped one holds would pass for a livelock.
    const bool is_judged = !findings_.has_witness_against_progress();
    Explore(random_.OneIn(2) ? generator_.Tiny() : AnyProgram(), is_judged ? RunPeriodically : RunAnyStrategy);
  }
  void TrySeedAgain() {
    if (seeds_.empty()) return TrySmall();
    const Seed seed = PickSeed();
    Explore(seed.program, RunAnyStrategy, 32, seed.schedules);
  }

  // The later of two, since what it reached is probably rarer.
  const Seed& PickSeed() { return seeds_[std::max(random_.Below(seeds_.size()), random_.Below(seeds_.size()))]; }
  Program AnyProgram() { return seeds_.empty() ? generator_.Small() : generator_.Mutate(PickSeed().program); }

  AllocatorExecution& execution_;
  const Job& job_;
  Answer& answer_;
  // No program may take a large part of a search. A malloc has far more to be tried, and each call costs more.
  const std::uint64_t most_cost_ = job_.image.kind == SubjectKind::kPlugin ? 100'000'000 : 1'000'000;
  Budget budget_;
  FindingLog findings_;
  Random random_;
  Generator generator_;
  std::vector<Seed> seeds_;
};

}  // namespace

void SearchAllocator(AllocatorExecution& execution, const Job& job, Answer& answer) {
  Searcher(execution, job, answer).Run();
}

}  // namespace heaphammer::check
