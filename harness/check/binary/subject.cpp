#include "harness/check/binary/subject.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "harness/check/model/codec.h"
#include "harness/measure/baselines.h"
#include "harness/support/file_descriptor.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kAddressSpaceBytes = std::uint64_t{1} << 47;
constexpr std::uint64_t kStampedWords = 16;
constexpr std::uint64_t kTrapFlag = 0x100;

void* Reserve(std::size_t bytes) {
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CheckCall(memory == MAP_FAILED ? -1 : 0, "cannot reserve addresses");
  return memory;
}

template <class Visit>
void ForEachStamp(HeldBlock block, Visit visit) {
  const std::uint64_t stamp = ~reinterpret_cast<std::uintptr_t>(block.words);
  for (std::uint64_t index = 0; index < std::min(block.bytes / 8, kStampedWords); ++index)
    visit(block.words[index], stamp);
  visit(block.words[block.bytes / 8 - 1], stamp);
}

// Through volatile pointers, or the compiler would reason about the calls.
void* (*volatile allocate_from_malloc)(std::size_t) = std::malloc;
void (*volatile release_to_malloc)(void*) = std::free;

}  // namespace

Subject::Subject(const BinaryJob& job)
    : library(job.library),
      region_bytes_(job.is_plugin ? job.trial.region_bytes : kAddressSpaceBytes),
      held_map_(static_cast<std::uint64_t*>(Reserve(kAddressSpaceBytes / 64))),
      output_(dup(STDOUT_FILENO)) {
  dup2(STDERR_FILENO, STDOUT_FILENO);  // Keeps what the library prints out of the answer.
  if (!job.is_plugin) {
    if (std::filesystem::equivalent(ServingMalloc(), library)) return;
    throw std::invalid_argument("exports neither hh_create nor a malloc that can be preloaded");
  }
  plugin_ = Plugin::Load(library);
  void* const region = Reserve(region_bytes_);
  region_ = reinterpret_cast<std::uintptr_t>(region);
  allocator_ = plugin_->create(region, region_bytes_);
  if (allocator_ == nullptr) Finish();
}

void Subject::Finish(std::optional<Finding> finding) {
  static std::atomic_flag finishing;
  while (finishing.test_and_set()) pause();
  const std::string text = Encode(BinaryAnswer{std::move(finding), served, steps, stops});
  _exit(write(output_, text.data(), text.size()) < 0 ? 1 : 0);
}

void Subject::Fail(Fault fault, HeldBlock block, std::string_view what) {
  Finish(
      Finding{fault, fmt::format("a block of {} bytes at {} {}", block.bytes, static_cast<void*>(block.words), what)});
}

bool Subject::Mark(HeldBlock block, bool held) {
  const std::uint64_t first = reinterpret_cast<std::uintptr_t>(block.words) / 8;
  bool was_opposite = true;
  for (std::uint64_t bit = first, end = first + block.bytes / 8; bit < end; bit = (bit | 63) + 1) {
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - std::min(64 - bit % 64, end - bit)) << bit % 64;
    was_opposite &= (std::atomic_ref(held_map_[bit / 64]).fetch_xor(mask) & mask) == (held ? 0 : mask);
  }
  return was_opposite;
}

Subject::Caller::Caller(Subject& subject) : subject_(subject), handle_(subject.allocator_) {
  if (subject.plugin_ && subject.plugin_->attach != nullptr) handle_ = subject.plugin_->attach(subject.allocator_);
}

Subject::Caller::~Caller() {
  if (handle_ != nullptr && subject_.plugin_->detach != nullptr) subject_.plugin_->detach(handle_);
}

template <class Call>
void Subject::Caller::Cross(Call call) {
  ++crossings;
  if (single_steps) __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | kTrapFlag);
  call();
  if (single_steps) __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~kTrapFlag);
  if (++crossings % 64 == 0) ++subject_.heartbeat;
}

HeldBlock Subject::Caller::Allocate(std::uint64_t bytes) {
  const std::optional<Plugin>& plugin = subject_.plugin_;
  if (plugin && handle_ == nullptr) return {};
  void* memory = nullptr;
  Cross([&] { memory = plugin ? plugin->allocate(handle_, bytes) : allocate_from_malloc(bytes); });
  if (memory == nullptr) return {};

  const HeldBlock block = {static_cast<std::uint64_t*>(memory), bytes};
  const std::uint64_t offset = reinterpret_cast<std::uintptr_t>(memory) - subject_.region_;
  if (offset >= subject_.region_bytes_ || bytes > subject_.region_bytes_ - offset) {
    subject_.Fail(Fault::kOutOfRegion, block, plugin ? "is not within the region" : "cannot exist");
  }
  if (offset % 8 != 0) subject_.Fail(Fault::kMisaligned, block, "is not 8-aligned");
  if (!subject_.Mark(block, true)) subject_.Fail(Fault::kOverlap, block, "overlaps one that is still held");
  ForEachStamp(block, [](std::uint64_t& word, std::uint64_t stamp) { word = stamp; });
  subject_.served.fetch_add(1, std::memory_order_relaxed);
  return block;
}

void Subject::Caller::Release(HeldBlock block) {
  if (block.words == nullptr) return;
  ForEachStamp(block, [&](const std::uint64_t& word, std::uint64_t stamp) {
    if (word != stamp) subject_.Fail(Fault::kCorruption, block, "changed while it was held");
  });
  const std::optional<Plugin>& plugin = subject_.plugin_;
  if (plugin && (plugin->release == nullptr || handle_ == nullptr)) return;
  subject_.Mark(block, false);
  Cross([&] { plugin ? plugin->release(handle_, block.words, block.bytes) : release_to_malloc(block.words); });
}

}  // namespace heaphammer::check
