#include "harness/check/machine/machine.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <exception>

namespace heaphammer::check {
namespace {

using boost::context::detail::make_fcontext;

constexpr std::size_t kStackBytes = std::size_t{8} << 20;
constexpr std::size_t kStackStride = 2 * kStackBytes;  // The gap catches an overflow.
constexpr std::size_t kMaxEvents = std::size_t{1} << 22;

// Staggered, or the tops of all stacks would compete for the same cache sets.
Address StackTop(unsigned fiber) { return BaseOf(Area::kStacks) + (fiber + 1) * kStackStride - fiber * 832; }

}  // namespace

Machine machine;

std::string ThreadName(unsigned thread) {
  return thread == kMaxThreads ? "the main thread" : fmt::format("thread {}", thread + 1);
}

void Machine::Start(const Image& image) {
  image_ = &image;
  space.Reserve();
  for (unsigned fiber = 0; fiber < kFibers; ++fiber) {
    mprotect(At(AlignUp(StackTop(fiber), kPageBytes) - kStackBytes), kStackBytes, PROT_READ | PROT_WRITE);
  }
  last_visit.resize(kFirstSite + image.sites.size());
  visits.resize(last_visit.size());
  if (!image.sites.empty()) {
    first_code_ = image.sites.front();
    site_by_code_.resize(image.sites.back() - first_code_ + 1, kIndirectSite);
    for (Site site = kFirstSite; const Address code : image.sites) site_by_code_[code - first_code_] = site++;
  }
  races.Start(image.has_fences);
}

void Machine::Enter(boost::context::detail::transfer_t from) {
  machine.scheduler_ = from.fctx;
  const auto [body, argument] = machine.bodies_[machine.self_ - machine.fibers.data()];
  // Leaves the handler before failing, since the library keeps a list of the exceptions being handled.
  std::string escaped = {};
  try {
    body(argument);
  } catch (const std::exception& error) {
    escaped = fmt::format("an exception escaped from the plugin: {}", error.what());
  } catch (...) {
    escaped = "an exception escaped from the plugin";
  }
  if (!escaped.empty()) machine.Fail(Fault::kCrash, escaped);
  machine.self_->state = Fiber::State::kFinished;
  machine.Suspend(Stop::kFinished);
}

void Machine::Spawn(unsigned index, void (*body)(void*), void* argument) {
  bodies_[index] = {body, argument};
  fibers[index] = {.context = make_fcontext(At(StackTop(index)), kStackBytes, Enter),
                   .state = Fiber::State::kRunnable,
                   .thread = static_cast<std::uint8_t>(index)};
}

void Machine::Watch(Address address, std::size_t bytes) {
  if (!IsInSpace(address)) bytes = 0;
  watched_ = bytes == 0 ? 0 : address;
  watched_value_ = 0;
  if (bytes != 0) std::memcpy(&watched_value_, At(address), bytes);
}

std::uint64_t Machine::HashStack(unsigned index) const {
  // A suspended fiber's registers are on its stack.
  const Address bottom = AddressOf(fibers[index].context);
  return std::hash<std::string_view>()({At<char>(bottom), StackTop(index) - bottom});
}

void Machine::Discover(bool& seen) {
  if (!std::exchange(seen, true)) ++features;
  if (std::exchange(last_visit[self_->site], visit) == visit) return;
  visited.push_back(self_->site);
  ++visits[self_->site];
}

bool Machine::IsExcused(Address code) const {
  return self_->unchecked > 0 || std::ranges::count(excused_reads, SiteOf(code)) > 0;
}

void Machine::Access(Address address, std::size_t bytes, bool is_write, Address code) {
  if (code != 0) Vet(address, bytes, is_write, code);
  if (!races.enabled() || !IsInSpace(address) || (!is_write && IsExcused(code))) return;
  const Event::Kind kind = code == 0 ? Event::Kind::kClientUse : is_write ? Event::Kind::kWrite : Event::Kind::kRead;
  Trace({.kind = kind, .address = address, .bytes = bytes}, code);
  races.Access(address, bytes, is_write);
  if (races.raced()) FailRace(address, is_write);
}

void Machine::CheckAtomic(Address address, std::size_t bytes, RaceDetector::Atomic kind, std::memory_order order) {
  if (!IsInSpace(address)) return;
  const bool is_write = kind != RaceDetector::Atomic::kLoad;
  races.AccessAtomically(address, bytes, kind, order, is_write || !IsExcused(self_->code));
  if (races.raced()) FailRace(address, is_write);
}

void Machine::Block(Address on) {
  self_->state = Fiber::State::kBlocked;
  self_->target = on;
  self_->target_bytes = 0;
  Suspend(Stop::kBlocked);
}

unsigned Machine::Wake(Address on, unsigned most) {
  unsigned woken = 0;
  // Counting from the waker varies who is chosen, and still depends on the schedule alone.
  for (unsigned offset = 1; offset < kFibers && woken < most; ++offset) {
    Fiber& fiber = fibers[(self_ - fibers.data() + offset) % kFibers];
    if (fiber.state != Fiber::State::kBlocked || fiber.target != on) continue;
    fiber.state = Fiber::State::kRunnable;
    ++woken;
  }
  return woken;
}

void Machine::Record(Event event, Address code) {
  if (events.size() == kMaxEvents) events.erase(events.begin() + kMaxEvents / 4, events.end() - kMaxEvents / 4);
  event.code = code;
  if (self_ != nullptr) {
    event.thread = self_->thread;
    event.fiber = static_cast<std::uint8_t>(self_ - fibers.data());
  }
  events.push_back(event);
}

std::string Machine::NameOf(Address address) const {
  const auto offset_from = [&](std::string_view name, Address base) {
    return address == base ? std::string(name) : fmt::format("{}{:+}", name, static_cast<std::int64_t>(address - base));
  };
  if (address == 0) return "null";
  if (IsIn(Area::kRegion, address))
    return fmt::format("region{:+}", static_cast<std::int64_t>(address - space.region()));
  if (IsIn(Area::kStacks, address)) {
    return fmt::format("stack#{}", (address - BaseOf(Area::kStacks)) / kStackStride + 1);
  }
  if (const auto block = PrivateHeap::Find(address)) return offset_from(block->name, block->begin);
  for (const Image::Variable& variable : image_->variables) {
    if (address - variable.address < variable.bytes) return offset_from(variable.name, variable.address);
  }
  return fmt::format("{:#x}", address);
}

void Machine::Fail(Fault fault, std::string message) {
  failure = {fault, std::move(message)};
  Suspend(Stop::kFault);
  std::terminate();
}

void Machine::FailAt(Address code, const char* what, Fault fault, std::string message) {
  Trace({.kind = Event::Kind::kOther, .name = what, .blamed = true}, code);
  Fail(fault, std::move(message));
}

void Machine::FailAccess(Address address, std::size_t bytes, bool is_write, Address code) {
  const Event::Kind kind = is_write ? Event::Kind::kWrite : Event::Kind::kRead;
  Trace({.kind = kind, .address = address, .bytes = bytes, .blamed = true}, code);
  const std::string access = fmt::format("{} {} {} bytes at {}", ThreadName(self_->thread),
                                         is_write ? "writes" : "reads", bytes, NameOf(address));
  if (IsIn(Area::kRegion, address)) Fail(Fault::kCorruption, access + ", inside a block that a client holds");
  Fail(Fault::kCrash, access + (PrivateHeap::IsFreed(address) ? ", which has been freed"
                                                              : ", past the end of what the plugin allocated"));
}

void Machine::FailRace(Address address, bool is_write) {
  const RaceDetector::Race race = races.TakeRace();
  failure = {Fault::kDataRace,
             fmt::format("{} {} {} and {} {} it, and neither happens before the other", ThreadName(race.fiber),
                         race.is_write ? "writes" : "reads", NameOf(std::max(address, race.address)),
                         ThreadName(self_->thread), is_write ? "writes" : "reads")};
  const auto earlier = std::find_if(events.rbegin(), events.rend(), [&](const Event& event) {
    return event.fiber == race.fiber && (race.is_atomic ? event.is_atomic() : event.is_plain()) &&
           event.writes() == race.is_write && event.address <= race.address + 7 &&
           race.address < event.address + event.bytes;
  });
  if (earlier != events.rend()) {
    Event& later = events.back();
    earlier->blamed = later.blamed = true;
    // The stale link: an allocation reads the region, and meanwhile another thread's client is using those bytes.
    const auto read = is_write ? earlier : events.rbegin();
    const auto write = is_write ? events.rbegin() : earlier;
    const auto call = std::find_if(read, events.rend(), [&](const Event& event) {
      return event.fiber == read->fiber && event.kind == Event::Kind::kCall;
    });
    const auto given = std::find_if(write, events.rend(), [&](const Event& event) {
      return event.fiber == write->fiber && event.kind == Event::Kind::kReturn;
    });
    if (!read->writes() && write->kind == Event::Kind::kClientUse && given < call && call->address == 0) {
      failure.stale_read = SiteOf(read->code);
    }
  }
  Suspend(Stop::kFault);
  std::terminate();
}

}  // namespace heaphammer::check

extern "C" void __tsan_on_report(void* report) { heaphammer::check::machine.races.OnReport(report); }
