#pragma once

#include <iosfwd>
#include <string>

#include "allocators/heap/events.h"
#include "allocators/heap/options.h"

namespace heaphammer {

// Throws std::invalid_argument if dumps are asked for and their folder cannot be written to. That is better learnt
// before a long run than when its memory runs out.
void RequireDumpFolder(const DiagnosticOptions& options);

// Writes the dumps that the options ask for, each to a new file: the path as given, or else the first of PATH.1, PATH.2
// and so on that is free. It tells `log` of each, and of any failure, which the heap survives.
class HeapDumper final : public HeapListener {
 public:
  HeapDumper(const DiagnosticOptions& options, std::ostream& log);

  void BeforeFullCollection(const HeapView& view) override;
  void OnOutOfMemory(const HeapView& view) override;

 private:
  void Dump(const HeapView& view);

  const std::string path_;
  std::ostream& log_;
  const bool before_full_;
  bool on_out_of_memory_;  // Only the first time.
  unsigned next_suffix_ = 0;
};

}  // namespace heaphammer
