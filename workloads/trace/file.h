#pragma once

#include <cstdint>
#include <filesystem>

namespace heaphammer::trace {

// An open file, read and written by offset, so threads may share it. Failures throw std::invalid_argument with its
// name.
class File {
 public:
  // `flags` are those of open(2).
  File(std::filesystem::path path, int flags);
  // An empty file with no name, which goes when it is closed. path() is the folder that it is in.
  struct Temporary {
    std::filesystem::path folder;
  };
  explicit File(Temporary where);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  // A name by which other processes can open the file while this object lives, even if it has no other.
  std::filesystem::path SharedPath() const;

  std::uint64_t Size() const;
  void Read(std::uint64_t offset, void* data, std::size_t bytes) const;
  void Write(std::uint64_t offset, const void* data, std::size_t bytes) const;
  void Sync() const;

 private:
  [[noreturn]] void Fail(const char* verb) const;

  std::filesystem::path path_;
  int fd_;
};

}  // namespace heaphammer::trace
