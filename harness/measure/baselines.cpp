#include "harness/measure/baselines.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "harness/support/process.h"

namespace heaphammer {

std::span<const Baseline> Baselines() {
  static const std::vector<Baseline> kBaselines = {
      {"jemalloc", "arenas and thread caches", {"libjemalloc.so.2"}, "libjemalloc2"},
      {"glibc", "the system's malloc", {"libc.so.6"}, "libc6"},
      {"mimalloc", "free lists sharded by page", {"libmimalloc.so.3", "libmimalloc.so.2"}, "libmimalloc-dev"},
      {"tcmalloc", "gperftools' thread caches", {"libtcmalloc_minimal.so.4"}, "libtcmalloc-minimal4"},
      {"tbbmalloc", "oneTBB's scalable allocator", {"libtbbmalloc_proxy.so.2"}, "libtbbmalloc2"},
      {"boehm", "conservative mark and sweep", {"libgc.so.1"}, "libgc-dev", /*collects=*/true},
  };
  return kBaselines;
}

const Baseline* FindBaseline(std::string_view name) {
  const auto found = std::ranges::find(Baselines(), name, &Baseline::name);
  return found == Baselines().end() ? nullptr : &*found;
}

std::optional<std::filesystem::path> LocateLibrary(const Baseline& baseline) {
  // dlopen cannot tell: jemalloc fails under it. So the loader is asked to list, as for ldd, what it would load.
  for (const std::string& library : baseline.libraries) {
    const std::string listing = RunProcess({.arguments = {"/proc/self/exe"},
                                            .environment = {{"LD_PRELOAD", library}, {"LD_TRACE_LOADED_OBJECTS", "1"}}})
                                    .output;
    const std::size_t entry = listing.find(fmt::format("\t{} => /", library));
    if (entry == std::string::npos) continue;
    const std::size_t path = listing.find('/', entry);
    return listing.substr(path, listing.find(" (0x", path) - path);
  }
  return std::nullopt;
}

std::filesystem::path RequireLibrary(const Baseline& baseline) {
  static std::map<std::string, std::filesystem::path, std::less<>> known;
  if (const auto found = known.find(baseline.name); found != known.end()) return found->second;
  if (auto library = LocateLibrary(baseline)) return known[std::string(baseline.name)] = *library;
  throw std::invalid_argument(fmt::format("{} needs {}, which is not installed; Debian and Ubuntu have it in {}",
                                          baseline.name, baseline.libraries.back(), baseline.package));
}

std::filesystem::path ServingMalloc() {
  Dl_info owner{};
  return dladdr(dlsym(RTLD_DEFAULT, "malloc"), &owner) != 0 ? owner.dli_fname : "";
}

}  // namespace heaphammer
