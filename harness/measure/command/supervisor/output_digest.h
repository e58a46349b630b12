#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace heaphammer::command {

// A checksum of a stream, which does not depend on the pieces that the stream comes in.
class OutputDigest {
 public:
  void Append(std::string_view text) {
    bytes_ += text.size();
    while (!text.empty()) {
      const std::size_t taken = std::min(text.size(), kBlockBytes - block_.size());
      block_ += text.substr(0, taken);
      text.remove_prefix(taken);
      if (block_.size() < kBlockBytes) return;
      of_whole_blocks_ = checksum();
      block_.clear();
    }
  }

  std::uint64_t checksum() const { return of_whole_blocks_ * kOddMultiplier + std::hash<std::string>()(block_); }
  std::uint64_t bytes() const { return bytes_; }

 private:
  static constexpr std::size_t kBlockBytes = 4096;
  static constexpr std::uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;

  std::string block_;
  std::uint64_t of_whole_blocks_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace heaphammer::command
