// Byte sizes as users write and read them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace heaphammer {

inline constexpr std::size_t kKiB = std::size_t{1} << 10;
inline constexpr std::size_t kMiB = std::size_t{1} << 20;
inline constexpr std::size_t kGiB = std::size_t{1} << 30;

// Reads a whole number with an optional k, m or g (powers of 1024, either case).
// Throws std::invalid_argument, whose message starts with `what`.
std::uint64_t ParseSize(std::string_view text, std::string_view what);

// The shortest exact text that ParseSize reads back: "512m", "1536k", "100".
std::string FormatSize(std::uint64_t bytes);

}  // namespace heaphammer
