#include "workloads/trace/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

namespace heaphammer::trace {

// Without O_NONBLOCK, opening a named pipe would hang.
File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), fd_(open(path_.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)) {
  if (fd_ < 0) Fail((flags & O_CREAT) != 0 ? "create" : "open");
}

// Not O_TMPFILE, which NFS lacks, as does a container's overlay file system before Linux 6.10.
File::File(Temporary where) : path_(std::move(where.folder)) {
  std::string name = path_ / "heaphammer-XXXXXX";
  fd_ = mkostemp(name.data(), O_CLOEXEC);
  if (fd_ < 0) Fail("make a temporary file (TMPDIR says where) in");
  unlink(name.c_str());
}

File::~File() { close(fd_); }

std::filesystem::path File::SharedPath() const {
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(fd_);
}

std::uint64_t File::Size() const {
  const off_t end = lseek(fd_, 0, SEEK_END);
  if (end < 0) Fail("seek in");
  return end;
}

void File::Read(std::uint64_t offset, void* data, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = pread(fd_, static_cast<char*>(data) + done, bytes - done, static_cast<off_t>(offset + done));
    if (count == 0) errno = ENODATA;
    if (count <= 0) Fail("read");
    done += count;
  }
}

void File::Write(std::uint64_t offset, const void* data, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count =
        pwrite(fd_, static_cast<const char*>(data) + done, bytes - done, static_cast<off_t>(offset + done));
    if (count < 0) Fail("write");
    done += count;
  }
}

void File::Sync() const {
  if (fdatasync(fd_) < 0) Fail("write");
}

void File::Fail(const char* verb) const {
  const std::string cause = std::strerror(errno);
  throw std::invalid_argument(std::string("cannot ") + verb + " " + path_.string() + ": " + cause);
}

}  // namespace heaphammer::trace
