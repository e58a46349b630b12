#pragma once

#include <array>

#include "harness/check/model/finding.h"

namespace heaphammer::check {

// The frames of a thread that is inside the library.
class Stack {
 public:
  // Takes this thread's frames from the one that is at `code` outwards; those before it are a signal handler's or a
  // hook's. The first capture of a process loads a library, and no later one allocates.
  void Capture(std::uintptr_t code);

  // Appends a row for each frame as far as the checker's own. The first begins with `verb`.
  void AddRows(std::vector<Row>& rows, std::uint8_t thread, std::string_view verb, const std::string& library) const;

 private:
  std::array<void*, 32> frames_{};
  int first_ = 0;
  int depth_ = 0;
};

// Whether the instruction belongs to this program, and not to a library.
bool IsCheckersCode(std::uintptr_t code);

}  // namespace heaphammer::check
