#include "harness/measure/conditions.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "allocators/platform/units.h"
#include "harness/measure/machine.h"
#include "harness/support/process.h"
#include "harness/support/text.h"

namespace heaphammer {
namespace {

// In pieces, and by words, since a compiler's libraries have hundreds of MiB.
std::string FingerprintOfFile(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string piece(kMiB, '\0');
  std::string hashes;
  while (const std::streamsize bytes = stream.read(piece.data(), std::ssize(piece)).gcount()) {
    hashes += std::to_string(std::hash<std::string_view>()({piece.data(), static_cast<std::size_t>(bytes)}));
  }
  return Fingerprint(hashes);
}

Environment InheritedIf(auto wanted) {
  Environment found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::string name = text.substr(0, text.find('='));
    if (name.size() < text.size() && wanted(name)) found[name] = text.substr(name.size() + 1);
  }
  return found;
}

}  // namespace

std::string FileWatch::Add(const std::filesystem::path& file) {
  const auto [entry, is_new] = files_.try_emplace(file);
  if (is_new) entry->second = {std::filesystem::last_write_time(file), FingerprintOfFile(file)};
  return entry->second.fingerprint;
}

std::string FileWatch::AddLinked(const std::filesystem::path& file, const Environment& environment) {
  std::string all = Add(file);
  // The loader lists "\tNAME => PATH (ADDRESS)" or "\tPATH (ADDRESS)", and runs none of their code. A script lists
  // nothing.
  std::istringstream lines(
      RunProcess({.arguments = {"/lib64/ld-linux-x86-64.so.2", "--list", std::filesystem::absolute(file)},
                  .environment = environment})
          .output);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t arrow = line.find(" => ");
    const std::size_t begin = arrow != std::string::npos ? arrow + 4 : 1;
    const std::string library = line.substr(begin, line.rfind(" (0x") - begin);
    if (std::error_code absent; std::filesystem::is_regular_file(library, absent)) all += Add(library);
  }
  return Fingerprint(all);
}

void FileWatch::RequireUnchanged() const {
  for (const auto& [file, seen] : files_) {
    if (std::error_code gone; std::filesystem::last_write_time(file, gone) == seen.written) continue;
    throw std::runtime_error(
        fmt::format("{} was rebuilt during the sweep; stopped so as not to mix two builds", file.string()));
  }
}

Environment InheritedTuning() {
  return InheritedIf([](const std::string& name) {
    constexpr std::array kPrefixes = {"GC_",      "TBB_",     "SCUDO_",  "GLIBC_TUNABLES",    "LD_PRELOAD",
                                      "LD_AUDIT", "LD_BIND_", "G_SLICE", "GLIBCXX_FORCE_NEW", "HEAPHAMMER_HUGE_PAGES"};
    // mimalloc takes its names in either case.
    return Lowered(name).find("malloc") != std::string::npos ||
           std::ranges::any_of(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); });
  });
}

Environment InheritedByName(const std::filesystem::path& library) {
  const std::string bytes = ReadWholeFile(library);
  if (bytes.find("getenv") == std::string::npos && bytes.find("environ") == std::string::npos) return {};
  return InheritedIf([&](const std::string& name) {
    // Shorter ones turn up in any binary by chance.
    constexpr std::size_t kShortestName = 3;
    const std::string whole = name + '\0';
    for (std::size_t at = bytes.find(whole, 1); name.size() >= kShortestName && at != std::string::npos;
         at = bytes.find(whole, at + 1)) {
      const auto before = static_cast<unsigned char>(bytes[at - 1]);
      if (std::isupper(before) == 0 && before != '_') return true;
    }
    return false;
  });
}

std::string Describe(const Environment& environment) {
  std::string text;
  for (const auto& [name, value] : environment) text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  return text;
}

}  // namespace heaphammer
