// What the libraries that are preloaded into a command tell its supervisor.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace heaphammer::command {

// The path of the supervisor's pipe. A descriptor would not survive a program that closes those it does not know.
inline constexpr const char* kNoticesVariable = "HEAPHAMMER_NOTICES";
// What the shim serves from, and on how many bytes.
inline constexpr const char* kPluginVariable = "HEAPHAMMER_SHIM_PLUGIN";
inline constexpr const char* kBackendVariable = "HEAPHAMMER_SHIM_BACKEND";
inline constexpr const char* kRegionVariable = "HEAPHAMMER_SHIM_BYTES";

// Text of a fixed size, cut short if need be.
struct ShortText {
  ShortText() = default;
  ShortText(const char* text) { std::memcpy(letters.data(), text, strnlen(text, letters.size() - 1)); }

  const char* c_str() const { return letters.data(); }
  bool empty() const { return letters[0] == '\0'; }

  std::array<char, 1024> letters{};
};

struct Notice {
  enum class Kind : std::uint32_t {
    kNone,
    kStarted,  // A program has started. `number` is its inode, and `library` allocates for it.
    kForked,
    kShimSetUp,  // It took `number` nanoseconds.
    kShimCalls,  // `number` more calls went through the shim.
    // Any of the rest makes the run a failure.
    kRefused,   // The plugin returned null for a call that asked for `number` bytes.
    kBadBlock,  // `text` explains this and the next two.
    kUnsupported,
    kMachineFault,  // `number` is an errno.
  };

  Kind kind = Kind::kNone;
  pid_t pid = getpid();
  std::uint64_t number = 0;
  ShortText text{};  // For kStarted, the program's path.
  ShortText library{};
};
static_assert(sizeof(Notice) <= PIPE_BUF, "or the notices of two processes could mix");

// Allocates nothing, and leaves errno and the open descriptors as they were.
class NoticeSender {
 public:
  // Call it at start-up, before the program can change its environment.
  void Connect() {
    if (const char* path = std::getenv(kNoticesVariable)) std::strncpy(path_.data(), path, path_.size() - 1);
  }

  void Send(const Notice& notice) const {
    const int error = errno;
    // Opened for reading too, so that neither call can block or raise SIGPIPE for want of a reader.
    if (const int pipe = open(path_.data(), O_RDWR | O_CLOEXEC); pipe >= 0) {
      TEMP_FAILURE_RETRY(write(pipe, &notice, sizeof notice));
      close(pipe);
    }
    errno = error;
  }

 private:
  std::array<char, 64> path_{};
};

}  // namespace heaphammer::command
