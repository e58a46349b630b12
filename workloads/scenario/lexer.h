// The words of a .heap file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heaphammer::scenario {

bool EqualIgnoringCase(std::string_view a, std::string_view b);

struct Token {
  enum class Kind : std::uint8_t { kName, kNumber, kText, kCharacter, kSymbol, kFlag, kLineEnd, kFileEnd };

  bool is_name() const { return kind == Kind::kName; }

  // Keywords are not reserved, and match in any letter case.
  bool Is(std::string_view keyword_or_symbol) const {
    return (is_name() || kind == Kind::kSymbol) && EqualIgnoringCase(text, keyword_or_symbol);
  }

  // For the words of Java that are also likely names of types, such as `class` and `Class`.
  bool IsExactly(std::string_view word) const { return is_name() && text == word; }

  std::string_view text;  // Without the quotes, for kText and kCharacter.
  std::uint32_t line;
  Kind kind;
};

// A file's tokens and a position among them, without comments, Java's annotations, and line ends within parentheses.
// It points into `source`. Every failure is a ScenarioError.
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

  // Skips line ends, `open`, and everything up to and including the matching `close`.
  void SkipBracketed(std::string_view open, std::string_view close);

  // How far ahead the token after a Java type is, if one starts at `ahead`: `a.B<C, D>[]`.
  std::optional<std::size_t> AfterType(std::size_t ahead = 0) const;

  // Whether a symbol stands twice with nothing between, as in `++` or `<<`. The two are separate tokens, since `>>` may
  // also close two lists of type arguments.
  bool AtDoubled(std::string_view symbol, std::size_t ahead = 0) const {
    return Peek(ahead).Is(symbol) && Peek(ahead + 1).Is(symbol) &&
           Peek(ahead + 1).text.data() == Peek(ahead).text.data() + 1;
  }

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
  void DropAnnotations();

  std::string file_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;

  // While scanning.
  std::uint32_t comment_line_ = 0;  // Where the open /* stands, or 0.
  std::size_t open_parentheses_ = 0;
};

}  // namespace heaphammer::scenario
