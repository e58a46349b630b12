#pragma once

namespace heaphammer {

// What every command returns. Throwing std::invalid_argument ends a command with kBadInput and the message.
enum class ExitStatus { kFine = 0, kFinding = 1, kBadInput = 2, kInconclusive = 3 };

}  // namespace heaphammer
