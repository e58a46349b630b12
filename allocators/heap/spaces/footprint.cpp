#include "allocators/heap/spaces/footprint.h"

#include <utility>

#include "allocators/platform/poison.h"

namespace heaphammer {
namespace {

constexpr std::uint64_t kUnneededNs = 1'000'000'000;

// Only whole huge pages are moved, so each space is allowed one huge page of slack.
constexpr std::size_t kRoundingBytes = Generations::kSpaces * kHugePageBytes;

}  // namespace

Footprint::~Footprint() {
  for (std::size_t space = 0; space < accounts_.size(); ++space) {
    std::byte* const begin = generations_.spaces()[space].reserved().begin;
    Unpoison({begin, begin + accounts_[space].poisoned_bytes});
  }
}

void Footprint::OnPlan(const SpacePlan& plan, std::uint64_t now_ns) {
  plan_ = plan;
  if (plan.elastic) {
    // Before the first collection the forecast is only an upper bound, so no pages are set aside for it.
    const bool foreseen = now_ns != 0 && !plan.full_next;
    PassOnSparePages(foreseen ? plan.forecast_bytes : 0);
    Balance(plan.resident_limit_bytes, Spare::kPassOn);
    GiveBackUnneeded(now_ns);
    if (now_ns != 0) SchedulePrefaults();
  }
  Prepare(0);
}

void Footprint::OnIdle() {
  prefaulter_.Schedule({});
  for (std::size_t space = 0; space < accounts_.size(); ++space)
    Trim(space, generations_.spaces()[space].extent().size(), Spare::kGiveBack);
}

// Schedules the pages that are needed but not yet resident. Eden's come last and from its end, because allocation
// touches them from the front anyway; they are scheduled only so that the cost of a page fault gets measured.
void Footprint::SchedulePrefaults() {
  std::vector<std::byte*> pages;
  for (const std::size_t space : {3, 2, 0, 1}) {
    Account& account = accounts_[space];
    const Range reserved = generations_.spaces()[space].reserved();
    const std::byte* const touched_end = reserved.begin + account.touched_bytes;
    std::byte* end = reserved.begin + account.needed_bytes;
    end -= reinterpret_cast<std::uintptr_t>(end) % kHugePageBytes;
    for (; end >= touched_end + kHugePageBytes; end -= kHugePageBytes) pages.push_back(end - kHugePageBytes);
    account.touched_bytes = std::max(account.touched_bytes, account.needed_bytes);
  }
  prefaulter_.Schedule(std::move(pages));
}

void Footprint::BeforeScavenge() {
  if (plan_.elastic) PassOnSparePages(plan_.forecast_bytes);
  Prepare(generations_.eden().used_bytes() + generations_.from().used_bytes());
}

void Footprint::BeforeSweep() { NoteExtents(); }

// Records how far each space is filled, and so resident, before a collection empties it.
void Footprint::NoteExtents() {
  for (std::size_t space = 0; space < accounts_.size(); ++space) {
    Account& account = accounts_[space];
    const std::size_t extent_bytes = generations_.spaces()[space].extent().size();
    account.touched_bytes = std::max(account.touched_bytes, extent_bytes);
    // Copy buffers can carry a space past what was prepared, and the objects there must not be poisoned later.
    account.poisoned_bytes = std::max(account.poisoned_bytes, extent_bytes);
  }
}

void Footprint::Need(std::size_t space, std::size_t bytes) {
  Account& account = accounts_[space];
  const Range reserved = generations_.spaces()[space].reserved();
  account.needed_bytes = std::min(bytes, reserved.size());
  if (account.needed_bytes > account.poisoned_bytes) {
    Poison({reserved.begin + account.poisoned_bytes, reserved.begin + account.needed_bytes});
    account.poisoned_bytes = account.needed_bytes;
  }
}

void Footprint::NeedForSurvivors(std::size_t survivor_bytes) {
  NoteExtents();
  const Space& old = generations_.old();
  for (std::size_t index = 0; index < accounts_.size(); ++index) {
    const Space& space = generations_.spaces()[index];
    const bool receives = &space == &old || &space == &generations_.to();
    Need(index, std::min(space.capacity_bytes(), receives ? space.extent().size() + survivor_bytes : SIZE_MAX));
  }
}

// Gives pages that are already resident to the spaces that will fill next, so that they take no page faults.
void Footprint::PassOnSparePages(std::size_t survivor_bytes) {
  NeedForSurvivors(survivor_bytes);
  std::size_t needed_bytes = 0;
  std::size_t touched_bytes = 0;
  for (const Account& account : accounts_) {
    needed_bytes += account.needed_bytes;
    touched_bytes += account.touched_bytes;
  }
  lately_needed_bytes_ = std::max(lately_needed_bytes_, needed_bytes);
  Balance(std::max(needed_bytes, touched_bytes) + kRoundingBytes, Spare::kPassOn);
}

// Trims enough pages to stay within the limit even if the young spaces fill and a scavenge then copies
// `survivor_bytes`.
void Footprint::Prepare(std::size_t survivor_bytes) {
  NeedForSurvivors(survivor_bytes);
  Balance(plan_.resident_limit_bytes, Spare::kPassOn);
  old_covered_.store(generations_.old().reserved().begin + accounts_[kOld].needed_bytes, std::memory_order_relaxed);
}

void Footprint::BeforeCompaction(std::size_t live_bytes) {
  NoteExtents();
  for (std::size_t space = 0; space < accounts_.size(); ++space)
    Need(space, generations_.spaces()[space].extent().size());
  Need(kOld, std::max(accounts_[kOld].needed_bytes, std::min(live_bytes, generations_.old().capacity_bytes())));
  Balance(plan_.resident_limit_bytes, Spare::kPassOn);
}

void Footprint::OnOldAllocation(const std::byte* end) {
  // Acquire: pairs with the release below, so that this thread sees the poisoning and trimming done before it.
  if (end <= old_covered_.load(std::memory_order_acquire)) return;
  const std::lock_guard lock(old_mutex_);
  const Space& old = generations_.old();
  const std::size_t bytes = AlignUp(static_cast<std::size_t>(end - old.reserved().begin), kHugePageBytes);
  Need(kOld, std::max(accounts_[kOld].needed_bytes, std::min(bytes, old.capacity_bytes())));
  Balance(plan_.resident_limit_bytes, Spare::kGiveBack);
  old_covered_.store(old.reserved().begin + accounts_[kOld].needed_bytes, std::memory_order_release);
}

void Footprint::Balance(std::size_t limit_bytes, Spare spare) {
  std::size_t held_bytes = 0;
  for (const Account& account : accounts_) held_bytes += std::max(account.touched_bytes, account.needed_bytes);
  for (std::size_t space = 0; space < accounts_.size() && held_bytes > limit_bytes; ++space) {
    const Account& account = accounts_[space];
    const std::size_t cut_bytes =
        std::min(held_bytes - limit_bytes, Excess(account.touched_bytes, account.needed_bytes));
    held_bytes -= cut_bytes;
    Trim(space, account.touched_bytes - cut_bytes, spare);
  }
}

// Keeps whole huge pages, since the kernel would have to split one that is given back in part.
void Footprint::Trim(std::size_t space, std::size_t kept_bytes, Spare spare) {
  Account& account = accounts_[space];
  if (kept_bytes >= account.touched_bytes) return;
  const Range reserved = generations_.spaces()[space].reserved();
  const Range pages = {AlignUp(reserved.begin + kept_bytes, kHugePageBytes),
                       std::min(AlignUp(reserved.begin + account.touched_bytes, kHugePageBytes), reserved.end)};
  account.touched_bytes = kept_bytes;
  if (pages.begin >= pages.end) return;
  for (Range rest = pages; spare == Spare::kPassOn && rest.size() >= kHugePageBytes;) {
    std::byte* const wanting = ClaimUntouchedPage();
    // A page that does not move is given back, and its claimant faults in a fresh one.
    if (wanting == nullptr || !MoveHugePage(rest.Cut(kHugePageBytes), wanting)) break;
  }
  GiveBack(pages);
}

// Returns the address of a huge page that some space needs and has not touched, and counts it as touched; or null if
// there is none. A space may never fill all that it needs, so the page nearest to a space's filled part is chosen.
std::byte* Footprint::ClaimUntouchedPage() {
  Account* claimant = nullptr;
  Range claimed;  // From the start of its space.
  std::size_t least_distance = SIZE_MAX;
  for (std::size_t index = 0; index < accounts_.size(); ++index) {
    const Space& space = generations_.spaces()[index];
    std::byte* const page = AlignUp(space.reserved().begin + accounts_[index].touched_bytes, kHugePageBytes);
    const Range through_page = {space.reserved().begin, page + kHugePageBytes};
    const std::size_t distance = Range{space.extent().end, page}.size();
    const bool wanted = page < space.reserved().begin + accounts_[index].needed_bytes;
    if (!wanted || through_page.end > space.reserved().end || distance >= least_distance) continue;
    claimant = &accounts_[index];
    claimed = through_page;
    least_distance = distance;
  }
  if (claimant == nullptr) return nullptr;
  claimant->touched_bytes = std::min(claimed.size(), claimant->needed_bytes);
  return claimed.end - kHugePageBytes;
}

void Footprint::GiveBackUnneeded(std::uint64_t now_ns) {
  if (now_ns - unneeded_check_ns_ < kUnneededNs) return;
  unneeded_check_ns_ = now_ns;
  Balance(std::exchange(lately_needed_bytes_, 0) + kRoundingBytes, Spare::kGiveBack);
}

}  // namespace heaphammer
