#include "harness/measure/contenders.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <tuple>

#include "allocators/backends/catalog.h"
#include "allocators/platform/suggestion.h"
#include "harness/measure/heap_setup.h"
#include "harness/measure/hotspot.h"
#include "harness/measure/revision.h"
#include "harness/measure/user_allocator.h"
#include "harness/support/compile_cache.h"
#include "harness/support/installation.h"

namespace heaphammer {
namespace {

using Kind = Allocator::Kind;

// A path and a revision may both hold an @, so the first that follows the name of an allocator's file parts them.
std::size_t FindRevisionMark(const std::string& backend) {
  if (std::error_code absent; std::filesystem::exists(backend, absent)) return std::string::npos;
  std::size_t mark = backend.find('@');
  while (mark != std::string::npos && !NamesAllocatorFile(backend.substr(0, mark))) mark = backend.find('@', mark + 1);
  return mark;
}

bool IsHeapFlag(const std::string& flag) {
  return flag.starts_with("-X") && flag != "-Xclang" && flag != "-Xlinker" && flag != "-Xassembler" &&
         flag != "-Xpreprocessor";
}

Allocator ResolveFile(const std::string& backend, std::vector<std::string> compiler_flags) {
  using enum Reclaim;
  const std::size_t mark = FindRevisionMark(backend);
  std::string file = backend.substr(0, mark);
  std::string commit;
  if (mark != std::string::npos) {
    const Revision revision(file, backend.substr(mark + 1));
    file = revision.file();
    commit = revision.commit();
    for (std::string& flag : compiler_flags) flag = revision.Redirect(flag);
    if (IsSourceFile(file)) revision.RequireOwnHeaders(compiler_flags);
  }
  const UserAllocator& users = UserAllocatorOf(file, Flavour::kPlain, compiler_flags);
  std::vector regimes = {kFree, kCount};
  if (users.is_plugin) regimes = users.releases ? std::vector{kFree, kGc, kCount} : std::vector{kGc};
  return {.kind = users.is_plugin ? Kind::kPlugin : Kind::kMalloc,
          .regimes = regimes,
          .file = file,
          .commit = commit,
          .compiler_flags = compiler_flags};
}

Allocator ResolveName(const std::string& backend) {
  using enum Reclaim;
  if (const BackendInfo* built_in = FindBackend(backend)) {
    return {Kind::kBuiltIn, built_in->make_releasing == nullptr ? std::vector{kGc} : std::vector{kGc, kFree, kCount}};
  }
  if (const Baseline* baseline = FindBaseline(backend)) {
    return baseline->collects ? Allocator{Kind::kCollector, {kGc}, baseline}
                              : Allocator{Kind::kMalloc, {kFree, kCount}, baseline};
  }
  if (const HotSpot* hotspot = FindHotSpot(backend)) return {.kind = Kind::kJvm, .regimes = {kGc}, .hotspot = hotspot};
  std::vector<std::string> names = BackendNames();
  for (const HotSpot& hotspot : HotSpots()) names.emplace_back(hotspot.name);
  throw std::invalid_argument(
      fmt::format("unknown backend '{}'{}; use {}, all, mallocs, a hotspot-* of `list`, or a .c, .cpp or .so file",
                  backend, DidYouMean(backend, names), fmt::join(BackendNames(), ", ")));
}

Allocator Resolve(const std::string& backend, const std::vector<std::string>& flags) {
  std::vector<std::string> heap_flags;
  std::vector<std::string> compiler_flags;
  const bool is_jvm = FindHotSpot(backend) != nullptr;
  for (const std::string& flag : flags) (is_jvm || IsHeapFlag(flag) ? heap_flags : compiler_flags).push_back(flag);
  Allocator allocator = NamesUsersBackend(backend) ? ResolveFile(backend, compiler_flags) : ResolveName(backend);
  if (!compiler_flags.empty() && !IsSourceFile(allocator.file)) {
    throw std::invalid_argument(
        fmt::format("'{}' is no heap flag, and {} is not compiled here; variables go before the backend",
                    compiler_flags.front(), backend));
  }
  if (!heap_flags.empty()) {
    if (allocator.kind == Kind::kMalloc || allocator.kind == Kind::kCollector) {
      throw std::invalid_argument(fmt::format("{} is a flag of the generational heap, and would do nothing to {}",
                                              heap_flags.front(), backend));
    }
    allocator.regimes = {Reclaim::kGc};
  }
  allocator.heap_flags = heap_flags;
  return allocator;
}

}  // namespace

std::filesystem::path Allocator::Library(Flavour flavour) const {
  if (baseline != nullptr) return RequireLibrary(*baseline);
  return file.empty() ? "" : UserAllocatorOf(file, flavour, compiler_flags).library;
}

const Allocator& AllocatorOf(const Contender& contender) {
  static std::map<std::tuple<std::string, std::vector<std::string>>, Allocator, std::less<>> known;
  const auto key = std::tie(contender.base(), contender.flags);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  return known.emplace(key, Resolve(contender.base(), contender.flags)).first->second;
}

bool NamesUsersBackend(const std::string& backend) {
  return NamesAllocatorFile(backend) || FindRevisionMark(backend) != std::string::npos;
}

std::vector<std::string> BackendNames() {
  std::vector<std::string> names;
  for (const BackendInfo& backend : BuiltInBackends()) names.emplace_back(backend.name);
  for (const Baseline& baseline : Baselines()) names.emplace_back(baseline.name);
  return names;
}

bool IsInstalled(const Baseline& baseline) {
  return LocateLibrary(baseline) && std::filesystem::exists(LibexecPath(TrialProgramOf(baseline)));
}

std::vector<std::string> InstalledBackends(bool only_mallocs) {
  std::vector<std::string> names = BackendNames();
  std::erase_if(names, [&](const std::string& name) {
    const Allocator& allocator = AllocatorOf({name});
    if (only_mallocs && allocator.kind != Kind::kMalloc) return true;
    return allocator.baseline != nullptr && name != kReferenceBaseline && !IsInstalled(*allocator.baseline);
  });
  return names;
}

std::string TrialProgramOf(const Baseline& baseline) {
  return baseline.collects ? fmt::format("trial-{}", baseline.name) : "trial";
}

bool UsesGenerationalHeap(const Contender& contender) {
  return contender.reclaim == Reclaim::kGc && FindBaseline(contender.base()) == nullptr &&
         FindHotSpot(contender.base()) == nullptr;
}

bool CanBeInlined(const Contender& contender) {
  return contender.base() == "lab-freelist" && contender.reclaim == Reclaim::kFree;
}

std::optional<std::string> WhyUnsupported(const Contender& contender, Flavour flavour) {
  const Allocator& allocator = AllocatorOf(contender);
  if (std::ranges::count(allocator.regimes, contender.reclaim) == 0) {
    return fmt::format("{}it runs only under --reclaim {}{}", allocator.heap_flags.empty() ? "" : "with heap flags ",
                       NameOf(allocator.regimes.front()),
                       allocator.regimes.back() == Reclaim::kCount ? " or count" : "");
  }
  if (flavour == Flavour::kPlain) return std::nullopt;
  switch (allocator.kind) {
    case Kind::kBuiltIn:
      return std::nullopt;
    case Kind::kPlugin:
      return WhyNotSanitized(allocator.file, flavour);
    case Kind::kMalloc:
      return "the sanitizer's malloc would serve instead";
    case Kind::kCollector:
      return "a sanitizer cannot see into this collector";
    case Kind::kJvm:
      return "a sanitizer cannot see into a JVM";
  }
  return std::nullopt;
}

TrialSpec Expanded(TrialSpec spec) {
  Contender& contender = spec.contender;
  const std::vector<std::string>& heap_flags = AllocatorOf(contender).heap_flags;
  spec.test.flags.insert(spec.test.flags.end(), heap_flags.begin(), heap_flags.end());
  for (const std::string& flag : heap_flags) {
    if (flag.starts_with("-Xmx")) spec.test.heap_bytes = *HeapBytesSetBy({&flag, 1});
  }
  contender.backend = std::string(contender.base());
  contender.defined_as.clear();
  return spec;
}

}  // namespace heaphammer
