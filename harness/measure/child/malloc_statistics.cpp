#include "harness/measure/child/malloc_statistics.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <malloc.h>

#include <string>

#include "allocators/platform/range.h"
#include "harness/measure/baselines.h"

namespace heaphammer {
namespace {

// 4096 is jemalloc's MALLCTL_ARENAS_ALL.
constexpr std::string_view kAllArenas = "stats.arenas.4096";

// Null unless the serving malloc's library defines it. The C library's would be handed blocks that are not its own.
template <class Function>
Function* MallocsOwn(const char* name) {
  void* const symbol = dlsym(RTLD_DEFAULT, name);
  Dl_info owner{};
  const bool is_own = symbol != nullptr && dladdr(symbol, &owner) != 0 && owner.dli_fname == ServingMalloc();
  return is_own ? reinterpret_cast<Function*>(symbol) : nullptr;
}

bool Mallctl(const std::string& name, void* out, std::size_t* out_bytes, void* in, std::size_t in_bytes) {
  static const auto kMallctl = MallocsOwn<int(const char*, void*, std::size_t*, void*, std::size_t)>("mallctl");
  return kMallctl != nullptr && kMallctl(name.c_str(), out, out_bytes, in, in_bytes) == 0;
}

// jemalloc's statistics stand still until this.
bool RefreshStatistics() {
  std::uint64_t epoch = 1;
  return Mallctl("epoch", nullptr, nullptr, &epoch, sizeof epoch);
}

std::optional<std::uint64_t> Statistic(const std::string& name) {
  std::uint64_t value = 0;
  std::size_t bytes = sizeof value;
  return Mallctl(name, &value, &bytes, nullptr, 0) ? std::optional(value) : std::nullopt;
}

std::uint64_t CacheFills() {
  return Statistic(fmt::format("{}.small.nfills", kAllArenas)).value_or(0) +
         Statistic(fmt::format("{}.large.nfills", kAllArenas)).value_or(0);
}

// False if there is no such mutex. One that was found taken was then got either by spinning or by waiting.
bool AddMutex(const std::string& path, ContendedSite& site) {
  const std::optional<std::uint64_t> acquisitions = Statistic(path + ".num_ops");
  site.attempts += acquisitions.value_or(0);
  site.failures += Statistic(path + ".num_spin_acq").value_or(0) + Statistic(path + ".num_wait").value_or(0);
  site.wait_ns = site.wait_ns.value_or(0) + Statistic(path + ".total_wait_time").value_or(0);
  return acquisitions.has_value();
}

std::optional<std::vector<ContendedSite>> ReadMutexes() {
  if (!RefreshStatistics()) return std::nullopt;
  std::vector<ContendedSite> sites = {{"bins"}};
  int bins = 0;
  while (AddMutex(fmt::format("{}.bins.{}.mutex", kAllArenas, bins), sites.front())) ++bins;
  if (bins == 0) return std::nullopt;
  for (const char* name : {"large", "extent_avail", "extents_dirty", "extents_muzzy", "extents_retained", "decay_dirty",
                           "decay_muzzy", "base", "tcache_list"}) {
    AddMutex(fmt::format("{}.mutexes.{}", kAllArenas, name), sites.emplace_back(ContendedSite{name}));
  }
  return sites;
}

}  // namespace

std::optional<std::size_t> MallocUsableBytes(void* block) {
  static const auto kUsableSize = MallocsOwn<std::size_t(void*)>("malloc_usable_size");
  return kUsableSize != nullptr ? std::optional(kUsableSize(block)) : std::nullopt;
}

std::optional<std::uint64_t> MallocHeldBytes() {
  if (RefreshStatistics()) return Statistic("stats.resident");
  static const bool kIsGlibc = MallocsOwn<void()>("gnu_get_libc_version") != nullptr;
  if (!kIsGlibc) return std::nullopt;
  const struct mallinfo2 info = mallinfo2();
  return info.arena + info.hblkhd;
}

MallocCounters::MallocCounters() {
  if (!RefreshStatistics()) return;
  earlier_refills_ = CacheFills();
  Mallctl("stats.mutexes.reset", nullptr, nullptr, nullptr, 0);
}

std::optional<Contention> MallocCounters::Read() const {
  auto mutexes = ReadMutexes();
  if (!mutexes) return std::nullopt;
  // A reading takes the locks too, and a second one shows how often.
  const std::vector<ContendedSite> again = *ReadMutexes();
  for (std::size_t at = 0; at < again.size(); ++at) {
    (*mutexes)[at].attempts = Excess(2 * (*mutexes)[at].attempts, again[at].attempts);
  }
  Contention contention = {.refills = CacheFills() - earlier_refills_};
  for (const ContendedSite& site : *mutexes) {
    contention.locks += site.attempts;
    contention.lock_waits += site.failures;
    if (site.attempts > 0) contention.mutexes.push_back(site);
  }
  return contention;
}

}  // namespace heaphammer
