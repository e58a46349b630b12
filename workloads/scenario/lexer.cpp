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
constexpr std::string_view kSingleSymbols = "=.,;{}[]()+-*/%<>!?:&|^~@";  // Some are only for skipping Java.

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

// Where the quote that `text` starts with is closed. A backslash escapes a quote, unless no other would close it.
std::size_t FindClosingQuote(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == text.front()) return at;
  }
  return text.find(text.front(), 1);
}

bool ContinuesNumber(std::string_view number, std::string_view more) {
  const bool exponent_sign = (more.front() == '-' || more.front() == '+') && (more.data()[-1] | ' ') == 'e' &&
                             number.substr(0, 2) != "0x" && number.substr(0, 2) != "0X";
  return IsNamePart(more.front()) || more.front() == '.' || exponent_sign;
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
  if (comment_line_ != 0) Fail(comment_line_, "this comment has no closing */");
  tokens_.push_back({"", std::max(line, 1U), Token::Kind::kFileEnd});
  DropAnnotations();
}

void Tokens::DropAnnotations() {
  std::size_t kept = 0;
  while (Peek().kind != Token::Kind::kFileEnd) {
    if (!Accept("@")) {
      tokens_[kept++] = Take();
      continue;
    }
    do {
      ExpectName("an annotation after '@'");
    } while (Accept("."));
    if (Peek().Is("(")) SkipBracketed("(", ")");
  }
  tokens_[kept++] = Peek();
  tokens_.resize(kept);
  next_ = 0;
}

void Tokens::ScanLine(std::string_view rest, std::uint32_t line) {
  const std::size_t first = tokens_.size();
  while (!rest.empty()) {
    if (comment_line_ != 0) {
      const std::size_t end = rest.find("*/");
      if (end == std::string_view::npos) break;
      rest.remove_prefix(end + 2);
      comment_line_ = 0;
      continue;
    }
    if (rest.starts_with('#') || rest.starts_with("//")) break;
    if (rest.starts_with("/*")) {
      rest.remove_prefix(2);
      comment_line_ = line;
      continue;
    }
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
    const Token& token = tokens_.back();
    const bool quoted = token.kind == Token::Kind::kText || token.kind == Token::Kind::kCharacter;
    rest.remove_prefix(token.text.size() + (quoted ? 2 : 0));
    if (token.Is("(")) ++open_parentheses_;
    if (token.Is(")") && open_parentheses_ > 0) --open_parentheses_;
  }
  if (tokens_.size() > first && open_parentheses_ == 0) tokens_.push_back({"", line, Token::Kind::kLineEnd});
}

Token Tokens::Scan(std::string_view rest, std::uint32_t line) const {
  const char first = rest.front();
  if (IsNamePart(first)) {
    const bool number = IsDigit(first);
    const std::string_view word =
        PrefixWhile(rest, [&](auto more) { return number ? ContinuesNumber(rest, more) : IsNamePart(more.front()); });
    if (word.size() > kMaxNameBytes) Fail(line, fmt::format("a word is longer than {} characters", kMaxNameBytes));
    return {word, line, number ? Token::Kind::kNumber : Token::Kind::kName};
  }
  if (first == '"' || first == '\'') {
    const std::size_t close = FindClosingQuote(rest);
    if (close == std::string_view::npos) Fail(line, "the text has no closing quote");
    return {rest.substr(1, close - 1), line, first == '"' ? Token::Kind::kText : Token::Kind::kCharacter};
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

void Tokens::SkipBracketed(std::string_view open, std::string_view close) {
  SkipLineEnds();
  const std::uint32_t first_line = line();
  Expect(open);
  for (std::size_t depth = 1; depth > 0;) {
    if (Peek().kind == Token::Kind::kFileEnd)
      Fail(first_line, fmt::format("this '{}' has no closing '{}'", open, close));
    const Token& token = Take();
    if (token.Is(open)) ++depth;
    if (token.Is(close)) --depth;
  }
}

std::optional<std::size_t> Tokens::AfterType(std::size_t ahead) const {
  if (!Peek(ahead++).is_name()) return std::nullopt;
  while (Peek(ahead).Is(".") && Peek(ahead + 1).is_name()) ahead += 2;
  for (int depth = 0; depth > 0 || Peek(ahead).Is("<");) {
    if (AtStatementEnd(ahead) || Peek(ahead).Is("(")) return std::nullopt;
    const Token& token = Peek(ahead++);
    depth += token.Is("<") - token.Is(">");
    if (depth == 0) break;
  }
  while (Peek(ahead).Is("[") && Peek(ahead + 1).Is("]")) ahead += 2;
  return ahead;
}

bool Tokens::AtStatementEnd(std::size_t ahead) const {
  const Token& token = Peek(ahead);
  return token.kind == Token::Kind::kLineEnd || token.kind == Token::Kind::kFileEnd || token.Is(";") || token.Is("}");
}

std::string Tokens::SpellingSince(std::size_t position) const {
  std::string spelling;
  for (std::size_t index = position; index < next_ && spelling.size() <= kMaxNameBytes; ++index) {
    const Token& token = tokens_[index];
    const bool after_word = !spelling.empty() && (IsNamePart(spelling.back()) || spelling.back() == '?');
    if (after_word && token.kind != Token::Kind::kSymbol) spelling += ' ';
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
