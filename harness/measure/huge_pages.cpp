#include "harness/measure/huge_pages.h"

#include <fmt/core.h>

#include <stdexcept>

#include "harness/measure/machine.h"

namespace heaphammer {

void AskForHugePages(Environment& environment, const std::filesystem::path& library, bool by_default) {
  const std::string choice = environment.try_emplace(kHugePagesVariable, by_default ? "1" : "0").first->second;
  if (choice == "0") return;
  if (choice != "1") throw std::invalid_argument(fmt::format("{} is '{}'; use 1 or 0", kHugePagesVariable, choice));
  const std::string bytes = ReadWholeFile(library);
  const auto holds = [&](const char* text) { return bytes.find(text) != std::string::npos; };
  // glibc maps memory without going through mmap's symbol. It advises huge pages for a thread's arena only over the
  // part that it opens at first, so the pad opens all 64 MiB. Of two settings of a tunable the later counts.
  if (holds("GNU C Library")) {
    std::string& tunables = environment["GLIBC_TUNABLES"];
    tunables = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000" + (tunables.empty() ? "" : ":" + tunables);
  }
  // mimalloc would otherwise open a thread's first segment, and close freed pages, in pieces smaller than a huge page.
  if (holds("mimalloc: ")) {
    environment.try_emplace(holds("allow_large_os_pages") ? "MIMALLOC_ALLOW_LARGE_OS_PAGES" : "MIMALLOC_LARGE_OS_PAGES",
                            "1");
    if (holds("eager_commit_delay")) environment.try_emplace("MIMALLOC_EAGER_COMMIT_DELAY", "0");
  }
}

}  // namespace heaphammer
