#include "harness/report/user_text.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <iterator>

namespace heaphammer {
namespace {

namespace utf = boost::locale::utf;
using Utf8 = utf::utf_traits<char>;

std::u32string Decoded(std::string_view bytes) {
  std::u32string text;
  for (auto next = bytes.begin(); next != bytes.end();) {
    const auto first = next;
    utf::code_point letter = Utf8::decode(next, bytes.end());
    if (letter == utf::illegal || letter == utf::incomplete) {
      letter = static_cast<unsigned char>(*first);
      next = first + 1;
    }
    // XML forbids the last two as well.
    const bool control = letter < ' ' || (letter >= 0x7f && letter < 0xa0) || letter == 0xfffe || letter == 0xffff;
    text += control && letter != '\n' && letter != '\t' ? U' ' : letter;
  }
  return text;
}

std::string Encoded(std::u32string_view text) {
  std::string bytes;
  for (const char32_t letter : text) Utf8::encode(letter, std::back_inserter(bytes));
  return bytes;
}

// Chinese, Japanese and Korean characters and emoji take two.
std::size_t ColumnsOf(char32_t letter) { return (letter >= 0x2e80 && letter < 0xd7a4) || letter >= 0x1f300 ? 2 : 1; }

// How many letters from `first` on fit.
std::size_t CountThatFit(auto first, const auto& last, std::size_t columns) {
  std::size_t count = 0;
  for (; first != last && ColumnsOf(*first) <= columns; ++first, ++count) columns -= ColumnsOf(*first);
  return count;
}

}  // namespace

std::string Printable(std::string_view bytes) { return Encoded(Decoded(bytes)); }

std::string Escaped(std::string_view bytes) {
  std::string escaped;
  for (const char letter : Printable(bytes)) {
    if (letter == '&' || letter == '<' || letter == '>') {
      escaped += letter == '&' ? "&amp;" : (letter == '<' ? "&lt;" : "&gt;");
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

std::size_t Columns(std::string_view bytes) {
  std::size_t columns = 0;
  for (const char32_t letter : Decoded(bytes)) columns += ColumnsOf(letter);
  return columns;
}

std::string Shortened(std::string_view bytes, std::size_t columns) {
  const std::u32string text = Decoded(bytes);
  if (Columns(bytes) <= columns) return Encoded(text);
  const std::size_t head = CountThatFit(text.begin(), text.end(), columns / 4);
  const std::size_t tail = CountThatFit(text.rbegin(), text.rend(), columns - columns / 4 - 2);
  return Encoded(text.substr(0, head) + U".." + text.substr(text.size() - tail));
}

std::vector<std::string> Pieces(std::string_view bytes, std::size_t columns) {
  const std::u32string text = Decoded(bytes);
  std::vector<std::string> pieces;
  for (std::u32string_view rest = text; !rest.empty();) {
    std::size_t count = std::max<std::size_t>(CountThatFit(rest.begin(), rest.end(), columns), 1);
    const std::size_t joint = rest.substr(0, count).find_last_of(U" /");
    if (count < rest.size() && joint != std::u32string_view::npos && joint > count / 2) count = joint + 1;
    pieces.push_back(Encoded(rest.substr(0, count)));
    rest.remove_prefix(count);
  }
  return pieces;
}

}  // namespace heaphammer
