// Heap options in HotSpot's spelling: -Xmn8m, -XX:SurvivorRatio=6, -XX:-ResizeTLAB.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "allocators/heap/options.h"

namespace heaphammer {

struct Flag {
  enum class Kind {
    kAttachedSize,  // -Xmn8m
    kSize,          // -XX:TLABSize=64k
    kNumber,        // -XX:NewRatio=2
    kSwitch,        // -XX:+ResizeTLAB
    kText,          // -XX:HeapDumpPath=dumps
    kBare,          // -server
  };

  struct Value {
    std::uint64_t number;
    std::string_view text;
  };

  // As the help shows it: "-XX:TLABSize=SIZE".
  std::string Usage() const;

  std::string_view name;
  Kind kind;
  std::string_view help;
  void (*apply)(HeapOptions& options, Value value);
};

std::span<const Flag> HeapFlags();

// Throws std::invalid_argument for a flag that is unknown or misspelt. Validate checks the values, which can depend on
// one another. Of two settings of one flag, the later counts.
void ApplyFlag(HeapOptions& options, std::string_view flag);

}  // namespace heaphammer
