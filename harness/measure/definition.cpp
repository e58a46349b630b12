#include "harness/measure/definition.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>
#include <utility>
#include <vector>

#include "harness/measure/contenders.h"
#include "harness/measure/hotspot.h"
#include "harness/support/text.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

// As a shell would part them, but with nothing expanded.
std::vector<std::string> SplitWords(const std::string& text) {
  if (text.find("\u00A0") != std::string::npos)
    throw std::invalid_argument("it has a no-break space; type a plain one");
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (letter == '\\' && quote != '\'' && at + 1 < text.size()) {
      words.back() += text[++at];
    } else if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) throw std::invalid_argument(fmt::format("a {} is not closed", quote));
  return words;
}

bool IsAssignment(const std::string& word) {
  const auto end =
      std::ranges::find_if_not(word, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
  return end != word.begin() && end != word.end() && *end == '=';
}

bool IsTaken(const std::string& name) {
  return name == "all" || name == "mallocs" || FindHotSpot(name) != nullptr ||
         std::ranges::count(BackendNames(), name) > 0;
}

}  // namespace

bool IsPlainName(const std::string& name) {
  return !name.empty() && !name.starts_with('-') && name == Trimmed(name) &&
         name.find_first_of(",/@\n") == std::string::npos && !NamesUsersBackend(name) &&
         KindOfWorkload(Lowered(name)) == WorkloadKind::kBuiltIn;
}

Contender ParseDefinition(const std::string& name, const std::string& text) {
  if (!IsPlainName(name) || IsTaken(Lowered(name))) {
    throw std::invalid_argument(fmt::format(
        "'{}' cannot name a definition: it must be no backend's or file's name, and have no comma, / or @", name));
  }
  try {
    const std::vector<std::string> words = SplitWords(text);
    const auto backend = std::ranges::find_if_not(words, IsAssignment);
    if (backend == words.end() || backend->empty() || backend->starts_with('-')) {
      throw std::invalid_argument(
          "it names no backend; write 'VAR=VALUE.. BACKEND FLAG..', such as 'MALLOC_CONF=narenas:1 jemalloc'");
    }
    Contender contender = {.backend = name,
                           .defined_as = NamesUsersBackend(*backend) ? *backend : Lowered(*backend),
                           .flags = {backend + 1, words.end()}};
    for (auto word = words.begin(); word != backend; ++word) {
      contender.environment[word->substr(0, word->find('='))] = word->substr(word->find('=') + 1);
    }
    if (contender.environment.contains("LD_PRELOAD")) {
      throw std::invalid_argument(
          "give the library as the backend, and not in LD_PRELOAD, so that it is proved to serve");
    }
    contender.reclaim = AllocatorOf(contender).regimes.front();
    return contender;
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace heaphammer
