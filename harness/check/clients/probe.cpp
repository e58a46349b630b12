#include "harness/check/clients/probe.h"

#include <algorithm>
#include <set>

#include "harness/check/clients/malloc_client.h"

namespace heaphammer::check {
namespace {

// Larger regions are tried only while they are quick to set up, or while nothing has been served.
constexpr std::uint64_t kQuickCost = 200'000;
constexpr std::uint64_t kLargestUsualRegionBytes = 64 * kMiB;
// A larger region is not tried if creating an allocator there seems likely to cost more than this.
constexpr std::uint64_t kLargeRegionCost = 30'000'000;
// Of the sizes that are tried only for thoroughness.
constexpr std::uint64_t kEverySizeCost = 15'000'000;

class Prober {
 public:
  Prober(AllocatorExecution& execution, const Image& image, const std::function<void(Finding)>& on_finding)
      : execution_(execution), on_finding_(on_finding), has_region_(image.kind == SubjectKind::kPlugin) {
    for (std::uint64_t bytes = 8; bytes <= 64; bytes += 8) candidates_.insert(bytes);
    for (std::uint64_t bytes = 64; bytes <= 4 * kMiB; bytes *= 2) {
      candidates_.insert({bytes - 8, bytes, bytes + 8, bytes + bytes / 2});
    }
    for (const std::uint64_t constant : image.constants) {
      const std::uint64_t bytes = AlignDown(constant, 8);
      if (bytes > 8 && bytes <= kLargestUsualRegionBytes / 2) candidates_.insert({bytes - 8, bytes, bytes + 8});
    }
  }

  Profile Run() {
    profile_.can_release = execution_.client.can_release();
    has_region_ ? FindRegions() : FindSizes();
    if (served_.empty()) return profile_;
    FindEdges();
    TryEverySize();
    TryHugeSizes();
    TryNarrowCounters();
    for (const auto& [bytes, outcome] : served_) profile_.sizes.push_back({bytes, outcome.region_bytes});
    if (has_region_ && profile_.can_release) TrySerialLeaks();
    has_region_ ? FindLargeRegions() : TryEdgeCases();
    profile_.keeps_memory_back = execution_.keeps_memory_back;
    return profile_;
  }

 private:
  struct Outcome {
    std::uint64_t region_bytes = 0;
    std::uint64_t path = 0;  // A digest of the sites that it reached; 0 if it was refused.
  };

  // Returns whether it ran to its end.
  template <class Action>
  bool Guard(Action action) {
    try {
      action();
      return true;
    } catch (Finding& finding) {
      profile_.avoids.misalignment |= finding.fault == Fault::kMisaligned;
      faulty_call_ = finding.call;
      on_finding_(std::move(finding));
    } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): the AllocatorExecution has taken note.
    }
    open_bytes_ = 0;
    return false;
  }

  bool Execute(Program program) {
    open_bytes_ = 0;
    program.avoids = profile_.avoids;
    return Guard([&] { execution_.Replay({.program = program, .suppressed = machine.suppressed()}); });
  }

  // Neighbouring blocks show a size that is rounded down, and allocating again shows one that is released to the
  // wrong list.
  Outcome Try(std::uint64_t region_bytes, std::uint64_t bytes) {
    using enum Op::Kind;
    Outcome outcome;
    const bool ended = Guard([&] {
      if (has_region_ ? open_bytes_ != region_bytes : open_bytes_ == 0) {
        // A malloc's start-up is the same for every size, so it is done once.
        execution_.Open({.region_bytes = open_bytes_ = region_bytes,
                         .before = {{kChurn, 0, 8, has_region_ ? 0U : 1U}},
                         .avoids = profile_.avoids});
        served_before_ = Ledger::Get().served;
      }
      execution_.Continue(
          {{kAllocate, 0, bytes, 3}, {kRelease, 0, 0, 2, 0, Op::Pick::kOldest}, {kAllocate, 0, bytes, 3}});
      execution_.Begin();
      execution_.Follow(std::array{Segment{0, 1 << 20}});
      if (Ledger::Get().served != served_before_) {
        outcome = {region_bytes, 1};
        for (const Site site : site_coverage.visited) outcome.path += Mix(site);
      }
      execution_.Conclude();
    });
    if (!ended || outcome.path == 0) return {};
    served_.try_emplace(bytes, outcome);
    return outcome;
  }

  void FindSizes() {
    profile_.quick_region_bytes = kLargestUsualRegionBytes;
    for (const std::uint64_t bytes : candidates_) {
      Try(std::clamp(std::bit_ceil(bytes) * 8, 64 * kKiB, kLargestUsualRegionBytes), bytes);
    }
  }

  // `run` gives an allocator hundreds of MiB, and it may take another path there.
  void FindLargeRegions() {
    const std::uint64_t bytes = served_.begin()->first;
    std::uint64_t tried_bytes = profile_.quick_region_bytes, tried_cost = quick_region_cost_;
    for (const std::uint64_t region_bytes : {16 * kMiB, 64 * kMiB, 160 * kMiB, 512 * kMiB, kMaxRegionBytes}) {
      if (region_bytes <= tried_bytes) continue;
      if (tried_cost / (tried_bytes / kPageBytes) * (region_bytes / kPageBytes) > kLargeRegionCost) return;
      const std::uint64_t first_cost = execution_.cost();
      if (Try(region_bytes, bytes).path != 0) profile_.large_regions.push_back(region_bytes);
      tried_bytes = region_bytes;
      tried_cost = execution_.cost() - first_cost;
    }
  }

  // The last number, which is no edge case's, passes null pointers.
  void TryEdgeCases() {
    const std::vector<MallocCall>& calls = static_cast<const MallocClient&>(execution_.client).edge_cases();
    for (std::uint32_t number = 0; number <= calls.size(); ++number) {
      const bool was_misaligned = profile_.avoids.misalignment;
      const bool passed = Guard([&] {
        if (std::exchange(open_bytes_, 1) != 1)
          execution_.Open({.before = {{Op::Kind::kChurn, 0, 8}}, .avoids = profile_.avoids});
        execution_.Continue({{.kind = Op::Kind::kEdgeCase, .edge_case = number}});
        execution_.Begin();
        execution_.Conclude();
      });
      if (passed || number == calls.size() || was_misaligned != profile_.avoids.misalignment) continue;
      // The search makes only ordinary calls, so it can still use a function that fails only on others.
      const MallocCall& call = calls[number];
      const bool has_odd_alignment =
          IsIn(call.function, kTakesAlignment) &&
          (!std::has_single_bit(call.count_or_alignment) || call.count_or_alignment < kWordBytes);
      if (call.bytes() == 0 || call.bytes() > kLargestUsualRegionBytes || has_odd_alignment) continue;
      profile_.avoids.functions |=
          SetOf(faulty_call_ == NameOf(EntryPoint::kUsableSize) ? EntryPoint::kUsableSize : call.function);
    }
  }

  void FindRegions() {
    std::uint64_t least_cost = 0;
    for (std::uint64_t region_bytes = kPageBytes; region_bytes <= kMaxRegionBytes;
         region_bytes *= region_bytes < 16 * kMiB ? 2 : 4) {
      const std::uint64_t first_cost = execution_.cost();
      Try(region_bytes, served_.empty() ? 8 : served_.begin()->first);
      const std::uint64_t cost = execution_.cost() - first_cost;
      if (region_bytes == kPageBytes) least_cost = cost;
      const bool is_slow = cost > kQuickCost + 2 * least_cost;
      for (const std::uint64_t bytes : candidates_) {
        if (bytes <= region_bytes + 8 && !served_.contains(bytes)) Try(region_bytes, bytes);
      }
      profile_.quick_region_bytes = region_bytes;
      quick_region_cost_ = cost;
      if (!served_.empty() && (is_slow || region_bytes >= kLargestUsualRegionBytes)) return;
    }
  }

  // Bisects between neighbouring candidates that the plugin treats differently.
  void FindEdges() {
    std::set<std::uint64_t> edges = {served_.begin()->first, served_.rbegin()->first};
    for (auto low = candidates_.begin(), high = std::next(low); high != candidates_.end(); low = high++) {
      const auto known = served_.contains(*high) ? served_.find(*high) : served_.find(*low);
      if (known == served_.end()) continue;
      // With room for several, so that running out does not pass for an edge.
      const std::uint64_t region_bytes =
          std::min(std::max(known->second.region_bytes, std::bit_ceil(*high) * 8), profile_.quick_region_bytes);
      const std::uint64_t low_path = Try(region_bytes, *low).path;
      if (Try(region_bytes, *high).path == low_path) continue;
      std::uint64_t below = *low, above = *high;
      while (above - below > 8) {
        const std::uint64_t middle = AlignDown((below + above) / 2, 8);
        (Try(region_bytes, middle).path == low_path ? below : above) = middle;
      }
      edges.insert({below, above});
    }
    for (const std::uint64_t bytes : edges) {
      if (served_.contains(bytes)) profile_.edges.push_back({bytes, served_[bytes].region_bytes});
    }
  }

  // Every size up to 16 KiB, in case a table of size classes has one wrong entry.
  void TryEverySize() {
    const std::map<std::uint64_t, Outcome> known = served_;
    const std::uint64_t last_cost = execution_.cost() + kEverySizeCost;
    for (std::uint64_t bytes = 8; bytes <= 16 * kKiB && execution_.cost() < last_cost; bytes += 8) {
      const auto above = known.lower_bound(bytes);
      if (above == known.end()) break;
      Try(std::min(std::max(above->second.region_bytes * 4, 128 * kKiB), profile_.quick_region_bytes), bytes);
    }
    served_ = known;
  }

  void TryHugeSizes() {
    const auto& [bytes, outcome] = *served_.begin();
    for (const std::uint64_t huge : HugeSizes(bytes)) {
      for (const std::uint32_t count : {1, 2, 4, 16}) {
        profile_.fails_huge_sizes |= !Execute(
            {.region_bytes = outcome.region_bytes,
             .before = {{.bytes = bytes, .count = 2}, {.bytes = huge, .count = count}, {.bytes = bytes, .count = 2}}});
      }
    }
  }

  // Holds just more blocks than a narrow counter can count, and then goes on using the allocator.
  void TryNarrowCounters() {
    using enum Op::Kind;
    const auto& [bytes, outcome] = *served_.begin();
    for (const std::uint32_t count : {129, 256, 257, 258, 65537}) {
      const std::uint64_t region_bytes =
          std::clamp(std::bit_ceil(bytes * count * 4), outcome.region_bytes, profile_.quick_region_bytes);
      for (const Op::Pick pick : {Op::Pick::kNewest, Op::Pick::kOldest}) {
        Execute({.region_bytes = region_bytes,
                 .before = {{kFill, 0, bytes, count},
                            {kRelease, 0, 0, 1, 0, pick},
                            {kFill, 0, bytes, 3},
                            {kRelease, 0, 0, count, 0, pick},
                            {kFill, 0, bytes, count}}});
      }
    }
  }

  void TrySerialLeaks() {
    using enum Op::Kind;
    for (const Profile::Size& size : {profile_.sizes.front(), profile_.sizes[profile_.sizes.size() / 2]}) {
      const std::uint64_t bytes = size.bytes;
      for (const std::uint32_t count : {1U, 5U, 100U}) {
        const std::vector<Op> alone = {{kAllocate, 0, bytes, count}};
        std::vector<Op> together(kClientThreads, alone.front());
        for (std::uint8_t thread = 0; Op & op : together) op.thread = thread++;
        std::vector<Op> crossing = together;
        crossing.push_back({kRelease, 1, 0, count, 0});
        for (const std::vector<Op>& before : {alone, together, crossing}) {
          Execute({.region_bytes = std::min(size.region_bytes * 4, profile_.quick_region_bytes),
                   .before = before,
                   .ending = Program::Ending::kDrain,
                   .drain_bytes = bytes});
        }
      }
    }
  }

  AllocatorExecution& execution_;
  const std::function<void(Finding)>& on_finding_;
  const bool has_region_;
  std::set<std::uint64_t> candidates_;
  std::map<std::uint64_t, Outcome> served_;
  std::uint64_t open_bytes_ = 0;
  std::uint32_t served_before_ = 0;
  std::uint64_t quick_region_cost_ = 0;
  std::string faulty_call_;
  Profile profile_;
};

}  // namespace

Profile Probe(AllocatorExecution& execution, const Image& image, const std::function<void(Finding)>& on_finding) {
  return Prober(execution, image, on_finding).Run();
}

std::vector<std::uint64_t> HugeSizes(std::uint64_t small_bytes) {
  std::vector<std::uint64_t> sizes;
  for (const std::uint64_t below : {8UL, 16UL, 24UL, 64UL, small_bytes, kPageBytes, kMiB, BaseOf(Area::kRegion)}) {
    sizes.push_back(0 - below);
  }
  for (const int bit : {31, 32, 35, 36, 40, 48, 60, 62, 63}) {
    for (const std::uint64_t offset : {-8UL, 0UL, small_bytes}) sizes.push_back((std::uint64_t{1} << bit) + offset);
  }
  return sizes;
}

}  // namespace heaphammer::check
