#pragma once

#include <llvm/IR/IntrinsicInst.h>

#include "harness/check/instrument/hooks.h"

namespace heaphammer::check {

// Models a call of an intrinsic, leaves it alone if threads cannot share its effects, or marks it as unmodelled.
void InstrumentIntrinsic(llvm::IntrinsicInst& call, Hooks& hooks);

}  // namespace heaphammer::check
