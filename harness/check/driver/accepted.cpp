#include "harness/check/driver/accepted.h"

#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>
#include <fstream>
#include <sstream>

#include "allocators/platform/suggestion.h"
#include "harness/support/toml_text.h"

namespace heaphammer::check {
namespace {

constexpr std::string_view kHeading =
    "# Known findings and unexamined places, which do not fail `heaphammer check --accept`.\n"
    "# An entry may also have a `reason`.\n";

// Letter case and the spaces around a word do not count.
std::string Plain(std::string_view word) { return boost::to_lower_copy(boost::trim_copy(std::string(word))); }

[[noreturn]] void Refuse(const std::string& file_name, const toml::node& node, const std::string& problem) {
  throw std::invalid_argument(fmt::format("{}:{}: {}", file_name, node.source().begin.line, problem));
}

std::pair<std::string, std::string> ParseEntry(const std::string& file_name, const toml::table& table) {
  constexpr std::array<std::string_view, 3> kKeys = {"kind", "function", "reason"};
  std::map<std::string, std::string> values;
  for (const auto& [key, value] : table) {
    const std::string name = Plain(key.str());
    if (std::ranges::count(kKeys, name) == 0) {
      Refuse(file_name, value,
             fmt::format("unknown key '{}'{}; use {}", key.str(), DidYouMean(name, kKeys), fmt::join(kKeys, ", ")));
    }
    if (!value.is_string()) Refuse(file_name, value, fmt::format("{} must be a string", name));
    if (!values.emplace(name, boost::trim_copy(value.as_string()->get())).second)
      Refuse(file_name, value, name + " is given twice");
  }
  if (values["kind"].empty() || values["function"].empty())
    Refuse(file_name, table, "an entry needs a kind and a function");
  std::vector<std::string_view> kinds(kFaultNames.begin(), kFaultNames.end());
  kinds.push_back(Unexamined::kUnreached);
  const std::string kind = Plain(values["kind"]);
  if (std::ranges::count(kinds, kind) == 0) {
    Refuse(file_name, table,
           fmt::format("unknown kind '{}'{}; use {}", values["kind"], DidYouMean(kind, kinds), fmt::join(kinds, ", ")));
  }
  return {kind, values["function"]};
}

template <class AnyVerdict, class Visit>
void ForEachItem(AnyVerdict& verdict, Visit visit) {
  for (auto& finding : verdict.findings) visit(NameOf(finding.fault), finding);
  for (auto& place : verdict.unexamined) visit(place.kind, place);
}

}  // namespace

void AcceptedFindings::Read(const std::filesystem::path& file, bool may_be_missing) {
  if (may_be_missing && !std::filesystem::exists(file)) {
    text_ = kHeading;
    return;
  }
  std::ifstream input(file);
  if (!input || std::filesystem::is_directory(file)) {
    throw std::invalid_argument(fmt::format("--accept: cannot read {}; to make the file, add --update", file.string()));
  }
  text_.resize(kLargestTomlBytes + 1);
  text_.resize(input.read(text_.data(), std::ssize(text_)).gcount());
  Parse(file);
}

void AcceptedFindings::Parse(const std::string& file_name) {
  const toml::table document = ParseToml(text_, file_name, "a file of accepted findings");
  for (const auto& [key, value] : document) {
    const toml::array* const entries = value.as_array();
    if (Plain(key.str()) != "accept" || entries == nullptr || !(entries->empty() || entries->is_array_of_tables())) {
      Refuse(file_name, value, fmt::format("found '{}', but each entry begins with [[accept]]", key.str()));
    }
    for (const toml::node& entry : *entries) entries_.insert(ParseEntry(file_name, *entry.as_table()));
  }
}

void AcceptedFindings::Update(const std::filesystem::path& file, const Verdict& verdict) {
  std::set<Entry> added;
  ForEachItem(verdict, [&](std::string_view kind, const auto& item) {
    if (!Has(kind, item.function)) added.emplace(kind, item.function);
  });
  std::ostringstream more;
  if (!text_.empty() && !text_.ends_with('\n')) more << '\n';
  for (const auto& [kind, function] : added) {
    more << "\n[[accept]]\nkind = \"" << kind
         << "\"\nfunction = " << toml::toml_formatter(toml::value(function), toml::format_flags::allow_unicode_strings)
         << '\n';
  }
  const bool exists = std::filesystem::exists(file);
  if (added.empty() && exists) return;
  const bool has_crlf = text_.find("\r\n") != std::string::npos;
  const std::string addition = has_crlf ? boost::replace_all_copy(more.str(), "\n", "\r\n") : more.str();
  text_ += addition;
  // This refuses a file whose entries are written inline, to which none can be added, before it is harmed.
  Parse(file);
  if (!(std::ofstream(file, std::ios::app) << (exists ? addition : text_) << std::flush)) {
    throw std::invalid_argument(fmt::format("--update: cannot write {}", file.string()));
  }
}

void AcceptedFindings::Apply(Verdict& verdict) const {
  std::set<Entry> unused = entries_;
  ForEachItem(verdict, [&](std::string_view kind, auto& item) {
    item.is_accepted = Has(kind, item.function);
    unused.erase({std::string(kind), item.function});
  });
  for (const auto& [kind, function] : unused) {
    verdict.notes.push_back(fmt::format("accepted, but not seen this time: {} in {}", kind, function));
  }
}

}  // namespace heaphammer::check
