#include "tests/docs/transcript.h"

#include <algorithm>
#include <regex>
#include <span>
#include <sstream>
#include <stdexcept>

namespace heaphammer::docs {
namespace {

using Lines = std::vector<std::string>;

constexpr std::string_view kOmission = "...";

Lines LinesOf(const std::string& text) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string Squeezed(const std::string& line) {
  std::string squeezed;
  std::istringstream words(line);
  for (std::string word; words >> word;) squeezed += (squeezed.empty() ? "" : " ") + word;
  return squeezed;
}

// Its lines without what differs between any two runs: durations, and addresses that the kernel chose.
Lines Repeatable(const Lines& lines) {
  static const std::regex kVarying(R"(\b\d+(\.\d+)? ?(ns|us|ms|s|secs)\b|\b0x0*7[0-9a-f]{11}\b)");
  Lines kept;
  for (const std::string& line : lines) kept.push_back(Squeezed(std::regex_replace(line, kVarying, "#")));
  std::erase(kept, "");
  return kept;
}

// Whether `printed` is `shown`, with any lines or none for each omission. Lowers `fewest_left` to the fewest shown
// lines that an attempt left unmatched.
bool Matches(std::span<const std::string> shown, std::span<const std::string> printed, std::size_t& fewest_left) {
  while (!shown.empty() && !printed.empty() && shown.front() != kOmission && shown.front() == printed.front()) {
    shown = shown.subspan(1);
    printed = printed.subspan(1);
  }
  fewest_left = std::min(fewest_left, shown.size());
  if (shown.empty()) return printed.empty();
  for (std::size_t skipped = 0; shown.front() == kOmission && skipped <= printed.size(); ++skipped) {
    if (Matches(shown.subspan(1), printed.subspan(skipped), fewest_left)) return true;
  }
  return false;
}

std::optional<std::string> CompareExactly(const Lines& shown_lines, const Lines& printed) {
  const Lines shown = Repeatable(shown_lines);
  std::size_t left = shown.size();
  if (Matches(shown, Repeatable(printed), left)) return std::nullopt;
  return left == 0 ? "it prints more than is shown" : "it does not print, in its place: " + shown[shown.size() - left];
}

// What a line says apart from measurements. Of a table's row, that is what comes before its first figure.
std::string WordsOf(const std::string& line) {
  static const std::regex kRestOfRow(R"((\S)(  +([~+<-]?\d|█|░|▏|▎|▍|▌|▋|▊|▉)| +\| ).*)");
  static const std::regex kFigure(
      R"(\b[sb]\d\.[\w-]+|\b0x[0-9a-f]+|[~+-]?\b\d[\d.,]*(e[+-]?\d+)?( ?([kKmMgG]|[KMG]iB|B|[num]?s|x)\b)?)");
  static const std::regex kPlural(R"((# \w+?)s\b)");
  const std::string words = std::regex_replace(std::regex_replace(line, kRestOfRow, "$1"), kFigure, "#");
  return std::regex_replace(Squeezed(words), kPlural, "$1");
}

// The lines that a measuring command prints whatever it measures, each reduced to its words.
Lines Unmeasured(const Lines& lines) {
  // Each of these begins a conclusion, which lasts to the end of its paragraph.
  static const std::regex kConclusion(
      R"(^(Fastest here|Indistinguishable|Peak memory:|Processor time:|By case:|Read with care|What the counters show)"
      R"(|\s*\d+ rounds? can miss|Head is more|Head takes|In no case|The time ran out|- `|\w+ +(noise|cores|memory) ))");
  static const std::regex kVerdict("^(Fastest here|Indistinguishable)");
  Lines kept;
  bool is_conclusion = false;
  for (const std::string& line : lines) {
    is_conclusion = !Squeezed(line).empty() && (is_conclusion || std::regex_search(line, kConclusion));
    if (std::regex_search(line, kVerdict)) {
      kept.emplace_back("a verdict");
    } else if (!is_conclusion) {
      kept.push_back(WordsOf(line));
    }
  }
  std::erase(kept, "");
  return kept;
}

std::optional<std::string> CompareWords(const Lines& shown, const Lines& printed_lines) {
  const Lines printed = Unmeasured(printed_lines);
  for (const std::string& line : Unmeasured(shown)) {
    if (line != kOmission && std::ranges::count(printed, line) == 0) return "it does not print: " + line;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Example> ExamplesIn(const std::string& page) {
  static const std::regex kHereDocument(R"((^|[^<])<< ?'?(\w+)'?)");
  std::vector<Example> examples;
  const Lines lines = LinesOf(page);
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (Squeezed(lines[at]) != "```console") continue;
    const std::size_t indent = lines[at].find('`');
    const auto next_line = [&] {
      if (++at == lines.size()) throw std::invalid_argument("a console block has no end");
      return lines[at].substr(std::min(indent, lines[at].size()));
    };
    std::string line = next_line();
    if (!line.starts_with("$ ")) throw std::invalid_argument("line " + std::to_string(at + 1) + " is no command");
    for (; line != "```"; line = next_line()) {
      if (!line.starts_with("$ ")) {
        examples.back().shown.push_back(line);
        continue;
      }
      std::string& command = examples.emplace_back(Example{static_cast<int>(at + 1), line.substr(2)}).command;
      while (command.ends_with('\\')) command += "\n" + next_line();
      if (std::smatch found; std::regex_search(command, found, kHereDocument)) {
        for (const std::string end = "\n" + found.str(2); !command.ends_with(end);) command += "\n" + next_line();
      }
    }
  }
  return examples;
}

std::optional<std::string> Contradiction(const Example& example, const std::string& output, int exit_status) {
  static const std::regex kMeasures(R"(heaphammer (run|sweep|report|gate|check|stress|doctor|record|trace)\b)");
  static const std::regex kJudges(R"(heaphammer (gate|check|stress|scenario)\b)");
  const bool shows_error =
      std::ranges::any_of(example.shown, [](auto& line) { return line.starts_with("heaphammer: "); });
  const bool is_verdict = (exit_status == 1 || exit_status == 3) && std::regex_search(example.command, kJudges);
  const bool is_shown_error = exit_status == 2 && shows_error;
  if (exit_status != 0 && !is_verdict && !is_shown_error) return "its exit status is " + std::to_string(exit_status);
  return (std::regex_search(example.command, kMeasures) ? CompareWords : CompareExactly)(example.shown,
                                                                                         LinesOf(output));
}

}  // namespace heaphammer::docs
