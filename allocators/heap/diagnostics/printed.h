#pragma once

#include <cstdarg>
#include <cstdio>
#include <string>

namespace heaphammer {

// printf into a string. HotSpot's logs are specified by their printf formats.
[[gnu::format(printf, 1, 2)]] inline std::string Printed(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  std::string text(static_cast<std::size_t>(std::vsnprintf(nullptr, 0, format, arguments)), '\0');
  va_end(arguments);
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size() + 1, format, arguments);
  va_end(arguments);
  return text;
}

}  // namespace heaphammer
