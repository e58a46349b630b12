// The words of a .heap file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace heaphammer::scenario {

bool EqualIgnoringCase(std::string_view a, std::string_view b);

struct Token {
  enum class Kind : std::uint8_t { kName, kNumber, kText, kSymbol, kFlag, kLineEnd, kFileEnd };

  bool is_name() const { return kind == Kind::kName; }

  // Keywords are not reserved, and match in any letter case.
  bool Is(std::string_view keyword_or_symbol) const {
    return (is_name() || kind == Kind::kSymbol) && EqualIgnoringCase(text, keyword_or_symbol);
  }

  std::string_view text;  // Without the quotes, for kText.
  std::uint32_t line;
  Kind kind;
};

// A file's tokens and a position among them. It points into `source`. Every failure is a ScenarioError.
class Tokens {
 public:
  // Bounds the parser's recursion, for as long as it exists.
  class Nesting {
   public:
    explicit Nesting(Tokens& tokens);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --tokens_.depth_; }

   private:
    Tokens& tokens_;
  };

  Tokens(std::string file, std::string_view source);

  const Token& Peek(std::size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  const Token& Take();
  bool Accept(std::string_view keyword_or_symbol);
  void Expect(std::string_view keyword_or_symbol);
  std::string_view ExpectName(std::string_view what);
  void SkipLineEnds();

  bool AtStatementEnd(std::size_t ahead = 0) const;
  std::uint32_t line() const { return Peek().line; }

  std::size_t position() const { return next_; }
  void Seek(std::size_t position) { next_ = position; }
  std::string SpellingSince(std::size_t position) const;

  [[noreturn]] void Fail(const std::string& cause) const { Fail(line(), cause); }
  [[noreturn]] void Fail(std::uint32_t line, const std::string& cause) const;
  [[noreturn]] void FailExpecting(std::string_view what) const;

 private:
  void ScanLine(std::string_view rest, std::uint32_t line);
  Token Scan(std::string_view rest, std::uint32_t line) const;

  std::string file_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace heaphammer::scenario
