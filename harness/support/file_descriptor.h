#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace heaphammer {

// Returns `result` of a system call, or throws std::system_error with errno and `what` when it is negative.
template <class Result>
Result CheckCall(Result result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

// Owns an open file descriptor.
class FileDescriptor {
 public:
  // Takes the result of open() or the like, and throws as CheckCall does.
  FileDescriptor(int result, const std::string& what) : fd_(CheckCall(result, what)) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  ~FileDescriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }

 private:
  int fd_;
};

}  // namespace heaphammer
