#include "harness/measure/baselines.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "harness/support/process.h"

namespace heaphammer {

std::span<const Baseline> Baselines() {
  static const std::vector<Baseline> kBaselines = {
      {"jemalloc", "arenas and thread caches", {"libjemalloc.so.2"}, "libjemalloc2", {{"MALLOC_CONF", "thp:always"}}},
      {"glibc", "the system's malloc", {"libc.so.6"}, "libc6", {{"GLIBC_TUNABLES", "glibc.malloc.hugetlb=1"}}},
      {"mimalloc",
       "free lists sharded by page",
       {"libmimalloc.so.3", "libmimalloc.so.2"},
       "libmimalloc-dev",
       // The option was renamed in release 2.1.
       {{"MIMALLOC_ALLOW_LARGE_OS_PAGES", "1"}, {"MIMALLOC_LARGE_OS_PAGES", "1"}}},
      {"tcmalloc", "gperftools' thread caches", {"libtcmalloc_minimal.so.4"}, "libtcmalloc-minimal4"},
      {"tbbmalloc",
       "oneTBB's scalable allocator",
       {"libtbbmalloc_proxy.so.2"},
       "libtbbmalloc2",
       {{"TBB_MALLOC_USE_HUGE_PAGES", "1"}}},
      {"boehm", "conservative mark and sweep", {"libgc.so.1"}, "libgc-dev", {}, /*collects=*/true},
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
  if (auto library = LocateLibrary(baseline)) return *library;
  throw std::invalid_argument(fmt::format("{} needs {}, which is not installed; Debian and Ubuntu have it in {}",
                                          baseline.name, baseline.libraries.back(), baseline.package));
}

Environment TuningOf(const Baseline& baseline) {
  Environment tuning = baseline.tuning;
  for (auto& [name, value] : tuning) {
    if (const char* users = std::getenv(name.c_str())) value = users;
  }
  return tuning;
}

std::filesystem::path ServingMalloc() {
  Dl_info owner{};
  return dladdr(dlsym(RTLD_DEFAULT, "malloc"), &owner) != 0 ? owner.dli_fname : "";
}

}  // namespace heaphammer
