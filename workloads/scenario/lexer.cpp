#include "workloads/scenario/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "workloads/scenario/error.h"
#include "workloads/scenario/limits.h"

namespace heaphammer::scenario {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";  // Comes with text pasted from a web page.
constexpr std::array<std::string_view, 6> kPairedSymbols = {"==", "!=", "<=", ">=", "&&", "||"};
constexpr std::string_view kSingleSymbols = "=.,;{}[]()+-*/%<>!";

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsNamePart(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$'; }

std::size_t BlankBytes(std::string_view text) {
  if (text.starts_with(kNoBreakSpace)) return kNoBreakSpace.size();
  return std::isspace(static_cast<unsigned char>(text.front())) != 0 ? 1 : 0;
}

template <class Predicate>
std::string_view PrefixWhile(std::string_view text, Predicate goes_on) {
  std::size_t length = 1;
  while (length < text.size() && goes_on(text.substr(length))) ++length;
  return text.substr(0, length);
}

}  // namespace

bool EqualIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

Tokens::Nesting::Nesting(Tokens& tokens) : tokens_(tokens) {
  if (++tokens.depth_ > kMaxNesting) tokens.Fail(fmt::format("nested more than {} deep", kMaxNesting));
}

Tokens::Tokens(std::string file, std::string_view source) : file_(std::move(file)) {
  if (source.find('\0') != std::string_view::npos) Fail(1, "the file is binary or UTF-16; save it as UTF-8 text");
  if (source.starts_with(kByteOrderMark)) source.remove_prefix(kByteOrderMark.size());
  std::uint32_t line = 0;
  while (!source.empty()) {
    const std::string_view text = source.substr(0, source.find_first_of("\r\n"));
    ScanLine(text, ++line);
    source.remove_prefix(text.size());
    if (source.starts_with('\r')) source.remove_prefix(1);
    if (source.starts_with('\n')) source.remove_prefix(1);
  }
  tokens_.push_back({"", std::max(line, 1U), Token::Kind::kFileEnd});
}

void Tokens::ScanLine(std::string_view rest, std::uint32_t line) {
  const std::size_t first = tokens_.size();
  while (!rest.empty() && !rest.starts_with('#') && !rest.starts_with("//")) {
    if (const std::size_t blank = BlankBytes(rest)) {
      rest.remove_prefix(blank);
      continue;
    }
    const bool first_flag = tokens_.size() == first + 1 && tokens_.back().Is("flags") && rest.starts_with('-');
    if (first_flag || (tokens_.size() > first && tokens_.back().kind == Token::Kind::kFlag)) {
      tokens_.push_back({PrefixWhile(rest, [](auto more) { return BlankBytes(more) == 0; }), line, Token::Kind::kFlag});
    } else {
      tokens_.push_back(Scan(rest, line));
    }
    rest.remove_prefix(tokens_.back().text.size() + (tokens_.back().kind == Token::Kind::kText ? 2 : 0));
  }
  if (tokens_.size() > first) tokens_.push_back({"", line, Token::Kind::kLineEnd});
}

Token Tokens::Scan(std::string_view rest, std::uint32_t line) const {
  const char first = rest.front();
  if (IsNamePart(first)) {
    const bool number = IsDigit(first);
    const std::string_view word =
        PrefixWhile(rest, [&](auto more) { return IsNamePart(more.front()) || (number && more.front() == '.'); });
    if (word.size() > kMaxNameBytes) Fail(line, fmt::format("a word is longer than {} characters", kMaxNameBytes));
    return {word, line, number ? Token::Kind::kNumber : Token::Kind::kName};
  }
  if (first == '"') {
    const std::size_t close = rest.find('"', 1);
    if (close == std::string_view::npos) Fail(line, "the text has no closing quote");
    return {rest.substr(1, close - 1), line, Token::Kind::kText};
  }
  if (std::ranges::count(kPairedSymbols, rest.substr(0, 2)) != 0) {
    return {rest.substr(0, 2), line, Token::Kind::kSymbol};
  }
  if (kSingleSymbols.find(first) != std::string_view::npos) return {rest.substr(0, 1), line, Token::Kind::kSymbol};
  if (std::isprint(static_cast<unsigned char>(first)) != 0) Fail(line, fmt::format("unexpected '{}'", first));
  Fail(line, fmt::format("unexpected byte 0x{:02X}; outside comments and quotes, write plain ASCII",
                         static_cast<unsigned char>(first)));
}

const Token& Tokens::Take() {
  const Token& token = Peek();
  if (token.kind != Token::Kind::kFileEnd) ++next_;
  return token;
}

bool Tokens::Accept(std::string_view keyword_or_symbol) {
  if (!Peek().Is(keyword_or_symbol)) return false;
  Take();
  return true;
}

void Tokens::Expect(std::string_view keyword_or_symbol) {
  if (!Accept(keyword_or_symbol)) FailExpecting(fmt::format("'{}'", keyword_or_symbol));
}

std::string_view Tokens::ExpectName(std::string_view what) {
  if (!Peek().is_name()) FailExpecting(what);
  return Take().text;
}

void Tokens::SkipLineEnds() {
  while (Peek().kind == Token::Kind::kLineEnd) Take();
}

bool Tokens::AtStatementEnd(std::size_t ahead) const {
  const Token& token = Peek(ahead);
  return token.kind == Token::Kind::kLineEnd || token.kind == Token::Kind::kFileEnd || token.Is(";") || token.Is("}");
}

std::string Tokens::SpellingSince(std::size_t position) const {
  std::string spelling;
  for (std::size_t index = position; index < next_ && spelling.size() <= kMaxNameBytes; ++index) {
    const Token& token = tokens_[index];
    if (index > position && token.kind != Token::Kind::kSymbol && IsNamePart(spelling.back())) spelling += ' ';
    const std::string_view quote = token.kind == Token::Kind::kText ? "\"" : "";
    spelling.append(quote).append(token.text.substr(0, kMaxNameBytes)).append(quote);
  }
  return spelling;
}

void Tokens::Fail(std::uint32_t line, const std::string& cause) const { throw ScenarioError(file_, line, cause); }

void Tokens::FailExpecting(std::string_view what) const {
  std::string found = fmt::format("'{}'", Peek().text.substr(0, kMaxNameBytes));
  if (Peek().kind == Token::Kind::kLineEnd) found = "the end of the line";
  if (Peek().kind == Token::Kind::kFileEnd) found = "the end of the file";
  Fail(fmt::format("expected {}, but found {}", what, found));
}

}  // namespace heaphammer::scenario
