// The generational heap runs on transparent huge pages, so in a fair comparison every malloc does. Their own options
// for that are uneven: some have none, and some work only in one thread or under one setting of the kernel. So a
// trial's process gives huge pages to whichever malloc maps memory in it (child/huge_mappings.cpp).
#pragma once

#include <filesystem>

#include "harness/measure/baselines.h"

namespace heaphammer {

// 1 or 0.
inline constexpr const char* kHugePagesVariable = "HEAPHAMMER_HUGE_PAGES";

// Sets that variable unless the user has. If it is then 1, adds the options without which that library would keep to
// small pages all the same. They go by the library's bytes and not its name, so that a copy is treated alike.
// Throws std::invalid_argument for another value.
void AskForHugePages(Environment& environment, const std::filesystem::path& library, bool by_default);

}  // namespace heaphammer
