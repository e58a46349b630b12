// Stand-ins for the functions that copy, compare, format and sort. Each tells the machine what the real one touches.
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "harness/check/hooks/hook.h"

namespace heaphammer::check {
namespace {

char* Move(void* to, const void* from, std::size_t bytes, Site site = CallSite()) {
  Read(from, bytes, site);
  Write(to, bytes, site);
  return static_cast<char*>(std::memmove(to, from, bytes));
}

void* Fill(void* to, int byte, std::size_t bytes, Site site = CallSite()) {
  Write(to, bytes, site);
  return std::memset(to, byte, bytes);
}

int Compare(const void* a, const void* b, std::size_t bytes) {
  const Site site = CallSite();
  Read(a, bytes, site);
  Read(b, bytes, site);
  return std::memcmp(a, b, bytes);
}

std::size_t Length(const char* text, std::size_t most = SIZE_MAX) {
  const std::size_t length = strnlen(text, most);
  Read(text, std::min(length + 1, most), CallSite());
  return length;
}

int Format(char* buffer, std::size_t room, const char* format, va_list arguments) {
  va_list copy;
  va_copy(copy, arguments);
  const int length = std::vsnprintf(nullptr, 0, format, copy);
  va_end(copy);
  if (length < 0) return length;
  room = std::min<std::size_t>(room, length + 1);
  Write(buffer, room, CallSite());
  return std::vsnprintf(buffer, room, format, arguments);
}

}  // namespace

HEAPHAMMER_STAND_IN(memcpy)(void* to, void* from, std::size_t bytes) { return Move(to, from, bytes); }
HEAPHAMMER_STAND_IN(memmove)(void* to, void* from, std::size_t bytes) { return Move(to, from, bytes); }
HEAPHAMMER_STAND_IN(mempcpy)(void* to, void* from, std::size_t bytes) { return Move(to, from, bytes) + bytes; }
HEAPHAMMER_STAND_IN(__memcpy_chk)(void* to, void* from, std::size_t bytes) { return Move(to, from, bytes); }
HEAPHAMMER_STAND_IN(__memmove_chk)(void* to, void* from, std::size_t bytes) { return Move(to, from, bytes); }
HEAPHAMMER_STAND_IN(memset)(void* to, int byte, std::size_t bytes) { return Fill(to, byte, bytes); }
HEAPHAMMER_STAND_IN(__memset_chk)(void* to, int byte, std::size_t bytes) { return Fill(to, byte, bytes); }
HEAPHAMMER_STAND_IN(bzero)(void* to, std::size_t bytes) { Fill(to, 0, bytes); }
HEAPHAMMER_STAND_IN(explicit_bzero)(void* to, std::size_t bytes) { Fill(to, 0, bytes); }
HEAPHAMMER_STAND_IN(memcmp)(void* a, void* b, std::size_t bytes) { return Compare(a, b, bytes); }
HEAPHAMMER_STAND_IN(bcmp)(void* a, void* b, std::size_t bytes) { return Compare(a, b, bytes); }

HEAPHAMMER_STAND_IN(strlen)(const char* text) { return Length(text); }
HEAPHAMMER_STAND_IN(strcpy)(char* to, const char* from) { return Move(to, from, std::strlen(from) + 1); }
HEAPHAMMER_STAND_IN(stpcpy)(char* to, const char* from) { return __wrap_strcpy(to, from) + std::strlen(from); }
HEAPHAMMER_STAND_IN(strcat)(char* to, const char* from) { return (__wrap_strcpy(to + Length(to), from), to); }
HEAPHAMMER_STAND_IN(strncpy)(char* to, const char* from, std::size_t room) {
  const std::size_t length = Length(from, room);
  Fill(to + length, 0, room - length);
  return Move(to, from, length);
}
HEAPHAMMER_STAND_IN(strncat)(char* to, const char* from, std::size_t most) {
  char* const end = to + Length(to);
  const std::size_t length = Length(from, most);
  Put(Move(end, from, length) + length, '\0');
  return to;
}

HEAPHAMMER_STAND_IN(vsnprintf)(char* buffer, std::size_t room, const char* format, va_list arguments) {
  return Format(buffer, room, format, arguments);
}
HEAPHAMMER_STAND_IN(snprintf)(char* buffer, std::size_t room, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = Format(buffer, room, format, arguments);
  va_end(arguments);
  return length;
}
HEAPHAMMER_STAND_IN(sprintf)(char* buffer, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = Format(buffer, SIZE_MAX, format, arguments);
  va_end(arguments);
  return length;
}

HEAPHAMMER_STAND_IN(qsort)(void* items, std::size_t count, std::size_t size, int (*compare)(const void*, const void*)) {
  Write(items, count * size, CallSite());
  std::qsort(items, count, size, compare);
}

}  // namespace heaphammer::check
