// What `doctor` says about one thing that results depend on.
#pragma once

#include <span>
#include <string>

#include "harness/support/exit_status.h"

namespace heaphammer::doctor {

enum class Health {
  kOk,
  kAbsent,   // Something optional is not installed.
  kWarning,  // Commands work, but their figures suffer.
  kFailed,   // A command will not work.
};

struct Diagnosis {
  std::string topic;
  Health health = Health::kOk;
  std::string detail;  // What was found and, unless all is well, what to do about it.
};

// Each is one line, with its newline.
std::string ToText(const Diagnosis& diagnosis);
std::string ToJson(const Diagnosis& diagnosis);

ExitStatus StatusOf(std::span<const Diagnosis> diagnoses);

}  // namespace heaphammer::doctor
