// A user's workload in one C++ file. It is compiled to a library, which only children load.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "harness/measure/work.h"

namespace heaphammer {

// Compiles the file, and asks a child what it declares. Throws std::invalid_argument, or std::system_error for a
// fault of the machine.
std::unique_ptr<Work> MakeSourceWork(const std::string& file);

// The main function of a child that is asked a question about its library, and not for a trial.
int AnswerAboutWorkload(std::string_view question);

}  // namespace heaphammer
