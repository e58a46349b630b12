// Something for a compiler to do: little text, and many of the standard library's templates to instantiate and
// optimise.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

std::vector<std::pair<std::string, int>> CountWords(const std::vector<std::string>& words) {
  std::map<std::string, int> counts;
  for (const std::string& word : words) ++counts[word];
  std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
  std::sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  return ranked;
}
