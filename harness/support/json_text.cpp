#include "harness/support/json_text.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <iterator>

namespace heaphammer {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;
using CodePoint = boost::locale::utf::code_point;

constexpr CodePoint kEscapeBase = 0xF700;

bool IsEscape(CodePoint point) { return point >= kEscapeBase + 0x80 && point <= kEscapeBase + 0xFF; }

}  // namespace

std::string EscapeStrayBytes(std::string_view text) {
  std::string escaped;
  for (auto at = text.begin(); at != text.end();) {
    auto next = at;
    const CodePoint point = Utf8::decode(next, text.end());
    // A character that is itself an escape is taken as three stray bytes.
    if (boost::locale::utf::is_valid_codepoint(point) && !IsEscape(point)) {
      escaped.append(at, next);
      at = next;
    } else {
      Utf8::encode(kEscapeBase + static_cast<unsigned char>(*at++), std::back_inserter(escaped));
    }
  }
  return escaped;
}

std::string RestoreStrayBytes(std::string_view text) {
  std::string restored;
  for (auto at = text.begin(); at != text.end();) {
    const auto begin = at;
    const CodePoint point = Utf8::decode(at, text.end());
    IsEscape(point) ? restored.append(1, static_cast<char>(point - kEscapeBase)) : restored.append(begin, at);
  }
  return restored;
}

bool HasStrayBytes(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0x80; }) && EscapeStrayBytes(text) != text;
}

bool HasEscapedBytes(std::string_view text) {
  return text.find("\xEF\x9E") != std::string_view::npos || text.find("\xEF\x9F") != std::string_view::npos;
}

}  // namespace heaphammer
