#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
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

// Owns an open file descriptor. It never has the number of a standard stream, even if that stream is closed: what is
// printed cannot land in it, and redirecting a child's streams cannot replace it.
class FileDescriptor {
 public:
  // Takes the result of open() or the like, and throws as CheckCall does.
  FileDescriptor(int result, const std::string& what) : fd_(CheckCall(result, what)) {
    if (fd_ > STDERR_FILENO) return;
    fd_ = fcntl(result, (fcntl(result, F_GETFD) & FD_CLOEXEC) != 0 ? F_DUPFD_CLOEXEC : F_DUPFD, STDERR_FILENO + 1);
    const int error = errno;
    close(result);
    if (fd_ < 0) throw std::system_error(error, std::generic_category(), what);
  }
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  ~FileDescriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }

 private:
  int fd_;
};

// Both ends close on exec. Reading never blocks; writing does.
struct Pipe {
  static Pipe Open() {
    std::array<int, 2> ends{};
    CheckCall(pipe2(ends.data(), O_CLOEXEC), "pipe");
    Pipe pipe = {{ends[0], "pipe"}, {ends[1], "pipe"}};
    CheckCall(fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK), "fcntl");
    return pipe;
  }

  FileDescriptor reader;
  FileDescriptor writer;
};

}  // namespace heaphammer
