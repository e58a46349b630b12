// Each function adds one command to the program. The command's callback runs it and sets `status`.
#pragma once

#include <CLI/CLI.hpp>

#include "harness/support/exit_status.h"

namespace heaphammer {}  // namespace heaphammer
