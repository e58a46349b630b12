// What is known of the functions and variables that a subject uses but does not define.
#pragma once

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/InstrTypes.h>

#include <string>
#include <vector>

namespace heaphammer::check {

class Library {
 public:
  enum class Treatment {
    kStandIn,   // The worker has a model of it.
    kHarmless,  // The real one is used, and it writes through none of its arguments.
    kWriting,   // The real one is used, and it may write through any pointer that it is given.
    kUnmodelled,
  };

  explicit Library(const std::vector<std::string>& stand_ins);

  Treatment TreatmentOf(llvm::StringRef symbol) const;

 private:
  llvm::StringSet<> stand_ins_;
};

// The name of the library function that `instruction` calls directly, or an empty one. Intrinsics count.
llvm::StringRef LibraryCallee(const llvm::Instruction& instruction);

bool TakesLock(llvm::StringRef function);

// Whether the function is an atomic operation, or may wait for, wake or yield to another thread.
bool Synchronises(llvm::StringRef function);

}  // namespace heaphammer::check
