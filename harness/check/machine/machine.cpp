#include "harness/check/machine/machine.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstring>

#include "harness/check/machine/mappings.h"
#include "harness/check/machine/memory.h"
#include "harness/check/machine/memory_model.h"
#include "harness/check/machine/private_heap.h"
#include "harness/check/machine/process.h"

namespace heaphammer::check {

void Machine::Start(const Image& image) {
  image_ = &image;
  memory.Reserve();
  shadow.Reserve();
  scheduler.Reserve(image.tls_alignment);
  mappings::Map(BaseOf(Area::kThreadLocals), BaseOf(Area::kRegion), PROT_READ | PROT_WRITE);
  site_coverage.Reserve(image.site_count);
  chooser.ForgetOpportunities(image.site_count);
  memory_model.has_fences = image.has_fences;
  sanitizer_judge.Start(image.has_fences);
  PrivateHeap::Initialise();
  Process::Get().Initialise();
  SaveInitialState();
  UpdateSiteFlags();
  for (const Image::Variable& variable : image.variables) {
    if (variable.name.starts_with("std::__detail::__waiter_pool")) waiter_pool_ = &variable;
  }
}

void Machine::SaveInitialState() { memory.SaveInitialState(); }

void Machine::RestoreInitialState(std::uint64_t region_bytes, unsigned skew_pages) {
  EndConcurrency();
  memory.RestoreInitialState();
  event_log.Clear();
  region_ = BaseOf(Area::kRegion) + kMaxRegionBytes + skew_pages * kPageBytes;
  region_bytes_ = region_bytes;
  if (region_bytes != 0) mappings::Map(region_, region_ + region_bytes, PROT_READ | PROT_WRITE);
}

void Machine::Checkpoint() { memory.Checkpoint(); }

void Machine::RollBack() {
  EndConcurrency();
  memory.RollBack();
}

void Machine::BeginConcurrency(ThreadSet threads, bool may_reorder) {
  concurrent_threads_ = threads;
  shadow.Forget();
  memory_model.Begin(threads, may_reorder);
  if (sanitizer_judge.is_on()) sanitizer_judge.BeginConcurrency(threads);
}

void Machine::EndConcurrency() {
  if (std::exchange(concurrent_threads_, 0) != 0 && sanitizer_judge.is_on()) sanitizer_judge.EndConcurrency();
  scheduler.EndAllFibers();
  watched_ = exit_step = 0;
}

void Machine::Watch(Address address, std::size_t bytes) {
  if (!IsInSpace(address)) bytes = 0;
  watched_ = bytes == 0 ? 0 : address;
  watched_value_ = 0;
  if (bytes != 0) std::memcpy(&watched_value_, At(address), bytes);
}

void Machine::Suppress(const std::vector<Site>& sites) {
  if (sites == suppressed_) return;
  suppressed_ = sites;
  UpdateSiteFlags();
}

void Machine::ListTouches(bool lists) {
  lists_touches_ = lists;
  UpdateSiteFlags();
}

void Machine::UpdateSiteFlags() {
  site_flags_.assign(image_->site_count, event_log.is_on || sanitizer_judge.is_on() || lists_touches_ ? kObserved : 0);
  for (const std::vector<Site>* sites : {&image_->exempt_reads, &std::as_const(suppressed_)}) {
    // A token may come from other code.
    for (const Site site : *sites) {
      if (site != kNoSite && site < site_flags_.size()) site_flags_[site] |= kSuppressed;
    }
  }
}

std::optional<std::uint64_t> Machine::HashMemory() const {
  constexpr std::size_t kMostHashedLines = 16384;
  return memory.changed_lines() <= kMostHashedLines ? std::optional(memory.Hash()) : std::nullopt;
}

bool Machine::HasLeftOutcomesOut() const { return has_read_clock_or_chance || memory_model.was_cut_short; }

std::uint64_t Machine::cost() const {
  return (sanitizer_judge.is_on() ? 3 : 1) * (work() + accesses_ / 4) + memory.work() / 2;
}

void Machine::RecordStep(const char* name, const Touch& touch, Choice choice) {
  RecordStep(touch.address, 0, 0);
  if (touch.changes()) ++changes_;
  if (touch.address != 0 || touch.kind == Touch::Kind::kFollowsThread) Touched(touch);
  if (name == nullptr) return;
  event_log.Record({.kind = Event::Kind::kOther,
                    .name = name,
                    .address = IsIn(Area::kProcess, touch.address) ? 0 : touch.address,
                    .site = scheduler.self().site,
                    .choice = choice});
}

void Machine::FailAt(Site site, const char* what, Fault fault, std::string message, Address code) {
  event_log.Record(
      {.kind = Event::Kind::kOther, .name = what, .site = code != 0 ? kNoSite : site, .code = code, .blamed = true});
  scheduler.Fail({.fault = fault, .message = std::move(message), .site = site});
}

std::string NameOf(Address address) {
  const auto offset_from = [&](std::string_view name, Address base) {
    return address == base ? std::string(name) : fmt::format("{}{:+}", name, static_cast<std::int64_t>(address - base));
  };
  const auto among = [&](const std::vector<Image::Variable>& variables, Address base) -> std::optional<std::string> {
    for (const Image::Variable& variable : variables) {
      if (address - base - variable.address < variable.bytes)
        return offset_from(variable.name, base + variable.address);
    }
    return std::nullopt;
  };
  const auto number = [](unsigned thread) { return thread == kMainThread ? "main" : std::to_string(thread + 1); };

  if (address == 0) return "null";
  if (IsIn(Area::kRegion, address))
    return fmt::format("region{:+}", static_cast<std::int64_t>(address - machine.region()));
  if (IsIn(Area::kStacks, address)) return "stack#" + number(Scheduler::OwnerOfStack(address));
  if (IsIn(Area::kThreadLocals, address)) {
    const auto thread = static_cast<unsigned>((address - BaseOf(Area::kThreadLocals)) / (kAreaBytes / kThreads));
    const std::string block = "tls#" + number(thread);
    const std::optional<std::string> variable = among(machine.image().thread_locals, scheduler.ThreadPointerOf(thread));
    return variable ? fmt::format("{}.{}", block, *variable) : offset_from(block, scheduler.ThreadPointerOf(thread));
  }
  // The low digits show the alignment, which a malloc computes with.
  if (address >= kMappedBase && address < kSpaceEnd) return fmt::format("map:{:x}", address - kImageBase);
  if (const auto block = PrivateHeap::Find(address)) return offset_from(block->name, block->begin);
  return among(machine.image().variables, 0).value_or(fmt::format("{:#x}", address));
}

}  // namespace heaphammer::check
