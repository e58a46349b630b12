// Holds the machine's parts to simple models, under seeded random operations.
#include <sys/mman.h>

#include <cstring>
#include <map>

#include "harness/check/machine/mappings.h"
#include "tests/harness/check/script.h"

namespace heaphammer::check {
namespace {

constexpr std::size_t kPages = 6;
constexpr std::size_t kBytes = kPages * kPageBytes;
constexpr Address kBase = kMappedBase + 61 * kPageBytes;

// Usually a few bytes near a page's edge, and sometimes whole pages.
std::pair<Address, std::size_t> DrawRange(Random& random) {
  if (random.OneIn(8)) return {kBase + random.Below(3) * kPageBytes, random.Between(1, 3) * kPageBytes};
  const std::size_t bytes = random.OneIn(2) ? std::size_t{1} << random.Below(4) : random.Scaled(13);
  const Address address = kBase + random.Between(1, 2) * kPageBytes - 24 + random.Below(48);
  return {random.OneIn(2) ? AlignDown(address, std::bit_floor(std::min(bytes, kWordBytes))) : address, bytes};
}

TEST(Memory, ReturnsToItsMarkAndToItsStart) {
  StartMachine();
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    machine.RestoreInitialState(0, 0);
    machine.Checkpoint();
    std::string model(kBytes, '\0'), marked = model;
    for (int step = 0; step < 30; ++step) {
      const auto [address, bytes] = DrawRange(random);
      if (const std::uint64_t roll = random.Below(8); roll == 0) {
        machine.Checkpoint();
        marked = model;
      } else if (roll == 1) {
        machine.RollBack();
        model = marked;
      } else if (roll == 2) {
        memory.Zero(AlignDown(address, kPageBytes), AlignDown(address, kPageBytes) + kPageBytes);
        model.replace(AlignDown(address - kBase, kPageBytes), kPageBytes, kPageBytes, '\0');
      } else {
        memory.Save(address, bytes);
        std::memset(At(address), step + 1, bytes);
        model.replace(address - kBase, bytes, bytes, static_cast<char>(step + 1));
      }
      ASSERT_TRUE(std::string_view(At<char>(kBase), kBytes) == model) << "seed " << seed << ", step " << step;
    }
  }
}

TEST(HeldMap, KnowsEachByte) {
  StartMachine();
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    machine.RestoreInitialState(0, 0);
    std::map<Address, std::size_t> blocks;
    for (int step = 0; step < 40; ++step) {
      const auto [address, bytes] = DrawRange(random);
      const auto overlap = std::ranges::find_if(blocks, [begin = address, end = address + bytes](const auto& block) {
        return block.first < end && begin < block.first + block.second;
      });
      ASSERT_EQ(held::Any(address, bytes), overlap != blocks.end()) << "seed " << seed;
      if (std::has_single_bit(bytes) && bytes <= kWordBytes && address % bytes == 0) {
        ASSERT_EQ(held::AnyOfWord(address, bytes), overlap != blocks.end()) << "seed " << seed;
      }
      if (overlap == blocks.end()) {
        held::Add(address, blocks[address] = bytes);
      } else if (random.OneIn(2)) {
        held::Remove(overlap->first, overlap->second);
        blocks.erase(overlap);
      }
    }
  }
}

TEST(Mappings, KnowEachPage) {
  StartMachine();
  constexpr int kUnmapped = -1;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    machine.RestoreInitialState(0, 0);
    std::vector<int> model(16, kUnmapped);
    for (int step = 0; step < 20; ++step) {
      const std::size_t first = random.Below(model.size()), end = random.Between(first + 1, model.size());
      const int protection = random.Among({kUnmapped, PROT_NONE, PROT_READ});
      const Address from = kBase + first * kPageBytes, to = kBase + end * kPageBytes;
      const auto pages = std::span(model).subspan(first, end - first);
      ASSERT_EQ(mappings::AreAllMapped(from, to), std::ranges::count(pages, kUnmapped) == 0) << "seed " << seed;
      ASSERT_EQ(mappings::AreAllFree(from, to), std::ranges::count(pages, kUnmapped) == std::ssize(pages))
          << "seed " << seed;
      protection == kUnmapped ? mappings::Unmap(from, to) : mappings::Map(from, to, protection);
      std::ranges::fill(pages, protection);
      for (std::size_t page = 0; page < model.size(); ++page) {
        const mappings::Mapping* const mapping = mappings::Find(kBase + page * kPageBytes);
        ASSERT_EQ(mapping != nullptr ? mapping->protection : kUnmapped, model[page]) << "seed " << seed;
      }
    }
  }
}

// Three threads make plain accesses, and now and then pass through one lock. The model compares every pair of accesses.
class RaceTrial {
 public:
  explicit RaceTrial(std::uint64_t seed) {
    Random random(seed);
    std::array<std::array<unsigned, 3>, 3> knows{};  // The latest step of each thread that happens before each.
    std::array<unsigned, 3> lock{};
    for (unsigned number = 1; !has_race && number <= 16; ++number) {
      const auto [address, bytes] = DrawRange(random);
      const Step step = {static_cast<std::uint8_t>(random.Below(3)), random.OneIn(2), random.OneIn(3), address, bytes};
      std::array<unsigned, 3>& own = knows[step.thread];
      own[step.thread] = number;
      for (unsigned thread = 0; step.locks && thread < 3; ++thread)
        own[thread] = lock[thread] = std::max(own[thread], lock[thread]);
      for (unsigned index = 0; index < steps.size() && !step.locks; ++index) {
        const Step& earlier = steps[index];
        has_race |= !earlier.locks && (earlier.writes || step.writes) && own[earlier.thread] <= index &&
                    earlier.address < step.address + step.bytes && step.address < earlier.address + earlier.bytes;
      }
      steps.push_back(step);
    }
  }

  // Returns how many steps were begun before the machine found a race, or 0 if it found none.
  std::size_t Run() const {
    std::size_t begun = 0;
    Script script(std::vector<std::function<void()>>(3, [&] {
      for (const Step& step : steps) {
        if (step.thread != scheduler.self().index) continue;
        scheduler.Arrive(kFirstSite);
        ++begun;
        Take(step);
      }
    }));
    Execution execution(script);
    execution.Open({.region_bytes = kBytes});
    std::vector<Segment> schedule = {{0, 1}, {1, 1}, {2, 1}};
    for (const Step& step : steps) schedule.push_back({step.thread, 1});
    execution.Begin();
    return FindingOf([&] { execution.Follow(schedule); }) ? begun : 0;
  }

  struct Step {
    std::uint8_t thread;
    bool locks;
    bool writes;
    Address address;
    std::size_t bytes;
  };

  std::vector<Step> steps;  // Only the last can race.
  bool has_race = false;

 private:
  static void Take(const Step& step) {
    const Address address = machine.region() + step.address - kBase;
    if (step.locks) {
      Acquire(WordAt(0));
      Release(WordAt(0));
    } else if (std::has_single_bit(step.bytes) && step.bytes <= kWordBytes) {
      AccessWord(address, step.bytes, step.writes, kFirstSite);
    } else {
      Access(address, step.bytes, step.writes, kFirstSite);
    }
  }
};

TEST(RaceDetector, FindsTheFirstRaceAndNoOther) {
  int races = 0;
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    const RaceTrial trial(seed);
    ASSERT_EQ(trial.Run(), trial.has_race ? trial.steps.size() : 0) << "seed " << seed;
    races += trial.has_race ? 1 : 0;
  }
  EXPECT_THAT(races, testing::AllOf(testing::Gt(500), testing::Lt(2500)));
}

}  // namespace
}  // namespace heaphammer::check
