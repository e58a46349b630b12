#include "harness/check/driver/compile_units.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "harness/support/compile_cache.h"

namespace heaphammer::check {
namespace {

using Words = std::vector<std::string>;

// Options about outputs, warnings, linking and other instrumentation. Those in the first list take the next word.
const std::set<std::string_view> kDroppedWithValue = {"-o", "-x", "-MF", "-MT", "-MQ", "-MJ", "-Xlinker", "--param"};
const std::set<std::string_view> kDroppedOptions = {"-c",      "-S",      "-E",         "-w", "-pg",
                                                    "-shared", "-static", "--coverage", "--"};
const Words kDroppedPrefixes = {"-o",
                                "-x",
                                "-M",
                                "-W",
                                "-g",
                                "-pedantic",
                                "-save-temps",
                                "-flto",
                                "-fsanitize",
                                "-fno-sanitize",
                                "-fprofile",
                                "-fcoverage",
                                "-ftest-coverage",
                                "-finstrument-functions",
                                "-fxray",
                                "-fsplit-stack",
                                "-ftime-",
                                "-fcolor-diagnostics",
                                "-fdiagnostics-",
                                "-fdebug-prefix-map",
                                "-ffile-prefix-map",
                                "-fplugin"};

// Options whose next word is passed on whatever it looks like.
const std::set<std::string_view> kKeptWithValue = {"-Xclang", "-Xpreprocessor", "-mllvm", "-include", "-imacros", "-D"};

Words UsableFlags(std::span<const std::string> flags, bool is_c) {
  Words kept;
  for (std::size_t index = 0; index < flags.size(); ++index) {
    const std::string& flag = flags[index];
    const bool is_dropped =
        kDroppedOptions.contains(flag) || std::ranges::any_of(kDroppedPrefixes, [&](const auto& prefix) {
          return flag.starts_with(prefix) && !flag.starts_with("-Wp,-D") && !flag.starts_with("-Wp,-U");
        });
    // One list of flags serves both the C and the C++ files of a subject.
    const bool is_for_other_language = flag.starts_with("-std=") && (flag.find("++") != std::string::npos) == is_c;
    if (kDroppedWithValue.contains(flag)) {
      ++index;
    } else if (kKeptWithValue.contains(flag) && index + 1 < flags.size()) {
      kept.insert(kept.end(), {flag, flags[++index]});
    } else if (!is_dropped && !is_for_other_language) {
      kept.push_back(flag);
    }
  }
  return kept;
}

void Append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

// Splits a command as a shell would, with quotes and backslashes but no expansions.
Words SplitCommand(std::string_view command) {
  Words words;
  bool is_in_word = false;
  char quote = 0;
  for (std::size_t index = 0; index < command.size(); ++index) {
    const char letter = command[index];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    const bool escapes =
        letter == '\\' && index + 1 < command.size() &&
        (quote == 0 || (quote == '"' && std::string_view("\"\\$`").find(command[index + 1]) != std::string_view::npos));
    if (escapes) {
      words.back() += command[++index];
    } else if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else {
      words.back() += letter;
    }
  }
  return words;
}

std::filesystem::path ExistingSource(const std::filesystem::path& file) {
  if (!std::filesystem::is_regular_file(file))
    throw std::invalid_argument(fmt::format("{}: no such file", file.string()));
  return std::filesystem::absolute(file).lexically_normal();
}

// The last -x among the flags overrides `is_c`.
bool IsCompiledAsC(std::span<const std::string> flags, bool is_c) {
  for (std::size_t index = 0; index < flags.size(); ++index) {
    const std::string& flag = flags[index];
    if (flag.starts_with("-x"))
      is_c = (flag == "-x" && index + 1 < flags.size() ? flags[index + 1] : flag.substr(2)) == "c";
  }
  return is_c;
}

CompileUnit UnitOfFile(const std::filesystem::path& file, const Words& flags) {
  CompileUnit unit = {.source = ExistingSource(file),
                      .command = CompilerFor(file),
                      .is_c = IsCompiledAsC(flags, file.extension() == ".c")};
  if (!IsSourceFile(file)) {
    throw std::invalid_argument(
        fmt::format("{} is not a C or C++ source file; give such files, or one compile_commands.json", file.string()));
  }
  Append(unit.command, ShippingFlags());
  Append(unit.command, flags);
  unit.command = UsableFlags(unit.command, unit.is_c);
  return unit;
}

// The build's own flags take the place of those that `run` uses, since they make the code that ships.
CompileUnit UnitOfCommand(const std::filesystem::path& directory, const std::filesystem::path& file, Words words,
                          const Words& flags) {
  const std::filesystem::path source = ExistingSource(directory / file);
  std::erase_if(words, [&](const std::string& word) { return (directory / word).lexically_normal() == source; });
  // The compiler may follow a launcher such as ccache.
  const auto options = std::ranges::find_if(
      words, [](const std::string& word) { return word.starts_with('-') || word.starts_with('@'); });
  const bool has_cxx_driver = options != words.begin() &&
                              std::filesystem::path(options[-1]).filename().string().find("++") != std::string::npos;
  words.erase(words.begin(), options);
  Append(words, flags);
  const bool is_c = IsCompiledAsC(words, file.extension() == ".c" && !has_cxx_driver);
  Words command = {LlvmTool(is_c ? "clang" : "clang++"), "-working-directory", directory};
  Append(command, UsableFlags(words, is_c));
  return {.source = source, .command = command, .is_c = is_c};
}

std::vector<CompileUnit> UnitsOfDatabase(const std::filesystem::path& database, const Words& flags) {
  const std::filesystem::path folder = ExistingSource(database).parent_path();
  std::vector<CompileUnit> units;
  try {
    const nlohmann::json entries = nlohmann::json::parse(std::ifstream(database));
    for (const nlohmann::json& entry : entries) {
      const std::string file = entry.at("file");
      if (!IsSourceFile(file)) continue;
      const Words words = entry.contains("arguments") ? entry["arguments"].get<Words>()
                                                      : SplitCommand(entry.at("command").get<std::string>());
      units.push_back(UnitOfCommand(folder / entry.at("directory").get<std::string>(), file, words, flags));
    }
  } catch (const nlohmann::json::exception& error) {
    throw std::invalid_argument(
        fmt::format("{} is not a list of compile commands: {}", database.string(), error.what()));
  }
  if (units.empty()) throw std::invalid_argument(fmt::format("{} lists no C or C++ file", database.string()));
  return units;
}

}  // namespace

bool IsCompilationDatabase(const std::filesystem::path& file) {
  return boost::iequals(file.extension().string(), ".json");
}

std::vector<CompileUnit> UnitsOf(const Sources& sources) {
  if (sources.files.empty()) throw std::invalid_argument("give C or C++ files, or one compile_commands.json");
  std::vector<CompileUnit> units;
  if (sources.files.size() == 1 && IsCompilationDatabase(sources.files.front())) {
    units = UnitsOfDatabase(sources.files.front(), sources.flags);
  } else {
    for (const std::filesystem::path& file : sources.files) units.push_back(UnitOfFile(file, sources.flags));
  }
  std::set<std::filesystem::path> seen;
  std::erase_if(units,
                [&](const CompileUnit& unit) { return !seen.insert(std::filesystem::canonical(unit.source)).second; });
  return units;
}

}  // namespace heaphammer::check
