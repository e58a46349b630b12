// JSON holds only Unicode, and a file's name may be any bytes. So each byte that is not part of a UTF-8 character is
// written as U+F700 plus its value, in the private use area, and read back as that byte.
#pragma once

#include <string>
#include <string_view>

namespace heaphammer {

// The first returns valid UTF-8, and the second undoes it.
std::string EscapeStrayBytes(std::string_view text);
std::string RestoreStrayBytes(std::string_view text);

// Whether the first would change it, and whether the second would.
bool HasStrayBytes(std::string_view text);
bool HasEscapedBytes(std::string_view text);

template <class Json>
void RewriteStrings(Json& value, bool (*needed)(std::string_view), std::string (*rewrite)(std::string_view)) {
  if (value.is_string()) {
    auto& text = value.template get_ref<std::string&>();
    if (needed(text)) text = rewrite(text);
  }
  if (!value.is_structured()) return;
  bool rename = false;
  for (auto item = value.begin(); item != value.end(); ++item) {
    RewriteStrings(*item, needed, rewrite);
    rename = rename || (value.is_object() && needed(item.key()));
  }
  if (!rename) return;
  Json renamed = Json::object();
  for (auto item = value.begin(); item != value.end(); ++item) renamed[rewrite(item.key())] = std::move(*item);
  value = std::move(renamed);
}

template <class Json>
std::string DumpJson(Json value, int indent = -1) {
  RewriteStrings(value, HasStrayBytes, EscapeStrayBytes);
  return value.dump(indent);
}

template <class Json>
Json ParseJson(std::string_view text) {
  if (!HasEscapedBytes(text)) return Json::parse(text);
  // RewriteStrings recurses, so the parser drops what is nested far deeper than any of our records.
  constexpr int kMostDepth = 64;
  Json value = Json::parse(text, [](int depth, auto /*event*/, Json& /*parsed*/) { return depth < kMostDepth; });
  RewriteStrings(value, HasEscapedBytes, RestoreStrayBytes);
  return value;
}

}  // namespace heaphammer
