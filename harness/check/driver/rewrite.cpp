#include "harness/check/driver/rewrite.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <set>
#include <sstream>
#include <stdexcept>

namespace heaphammer::check {
namespace {

bool Contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// The "#3" of a definition, or of the line that lists that group's attributes.
std::string AttributeGroup(const std::string& line, std::size_t from) {
  const std::size_t begin = line.find(" #", from);
  return begin == std::string::npos ? "" : line.substr(begin + 1, line.find(' ', begin + 1) - begin - 1);
}

bool IsPause(const std::string& line) {
  if (Contains(line, "call void @llvm.x86.sse2.pause()")) return true;
  constexpr std::string_view kAssembly = "call void asm sideeffect \"";
  const std::size_t at = line.find(kAssembly);
  if (at == std::string::npos) return false;
  const std::size_t begin = at + kAssembly.size();
  std::string letters = line.substr(begin, line.find('"', begin) - begin);
  std::erase_if(letters, [](unsigned char c) { return std::islower(c) == 0; });
  return letters == "pause" || letters == "repnop";
}

std::string DebugLocation(const std::string& line) {
  const std::size_t begin = line.find(", !dbg ");
  return begin == std::string::npos ? "" : line.substr(begin, line.find(',', begin + 1) - begin);
}

}  // namespace

std::string RewriteForScheduler(const std::string& ir, const std::string& name) {
  std::set<std::string> sanitized;
  std::istringstream attributes(ir);
  for (std::string line; std::getline(attributes, line);) {
    if (!line.starts_with("attributes #")) continue;
    if (Contains(line, " sanitize_thread ")) sanitized.insert(AttributeGroup(line, 0));
    if (Contains(line, " disable_sanitizer_instrumentation ")) {
      throw std::invalid_argument(name +
                                  " uses disable_sanitizer_instrumentation, which hides atomic operations from "
                                  "the scheduler; use no_sanitize(\"thread\")");
    }
  }

  std::string result;
  bool is_unchecked = false;
  std::istringstream lines(ir);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("define ")) {
      // The compiler's own helpers are not sanitized either.
      is_unchecked = !sanitized.contains(AttributeGroup(line, line.find('('))) && !Contains(line, "@_ZTW") &&
                     !Contains(line, "@__clang_");
      result += line + "\n";
      if (lines.peek() != ' ' && std::getline(lines, line)) result += line + "\n";  // The entry block's label.
      if (is_unchecked) result += "  call void @heaphammer_unchecked_begin()\n";
      continue;
    }
    if (is_unchecked && line.starts_with("  ret ")) result += "  call void @heaphammer_unchecked_end()\n";
    if (line.starts_with("  ") && IsPause(line)) line = "  call void @heaphammer_pause()" + DebugLocation(line);
    if (line.starts_with("  ") && Contains(line, "call i64 @llvm.x86.rdtsc()")) {
      line = line.substr(0, line.find('=')) + "= call i64 @heaphammer_rdtsc()" + DebugLocation(line);
    }
    result += line + "\n";
  }
  return result +
         "declare void @heaphammer_unchecked_begin() nounwind\ndeclare void @heaphammer_unchecked_end() nounwind\n"
         "declare void @heaphammer_pause() nounwind\ndeclare i64 @heaphammer_rdtsc() nounwind\n";
}

std::vector<std::uint64_t> ComparedConstants(const std::string& ir) {
  std::set<std::uint64_t> constants;
  std::istringstream lines(ir);
  for (std::string line; std::getline(lines, line);) {
    const bool is_mask = Contains(line, " = and i");
    if (!is_mask && !Contains(line, " = icmp ") && !Contains(line, "rem i") && !Contains(line, " = udiv i")) continue;
    const std::size_t operand = line.find(", ") + 2;
    std::uint64_t value = 0;
    std::from_chars(line.data() + operand, line.data() + line.size(), value);
    if (is_mask && !std::has_single_bit(++value)) continue;
    if (value > 2) constants.insert(value);
  }
  return {constants.begin(), constants.end()};
}

}  // namespace heaphammer::check
