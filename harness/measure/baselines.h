// The allocators that backends are compared with, and how to put one under a child process.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heaphammer {

using Environment = std::map<std::string, std::string>;

struct Baseline {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string> libraries;  // The names that its releases have, newest first.
  std::string_view package;            // Where Debian and Ubuntu keep it.
  bool collects = false;               // A collector is linked into a program of its own; a malloc is preloaded.
};

// Ratios are taken to this one.
inline constexpr std::string_view kReferenceBaseline = "jemalloc";

std::span<const Baseline> Baselines();

// Null when `name` is no baseline.
const Baseline* FindBaseline(std::string_view name);

// The file that the dynamic loader picks for the baseline, if it is installed. None of the library's code runs.
std::optional<std::filesystem::path> LocateLibrary(const Baseline& baseline);

// As LocateLibrary, but throws std::invalid_argument, naming the package, when it is missing.
std::filesystem::path RequireLibrary(const Baseline& baseline);

// The file whose malloc serves this process. A failed preload only warns and a sanitizer's malloc silently wins, so a
// child compares this with the library that it was meant to get.
std::filesystem::path ServingMalloc();

}  // namespace heaphammer
