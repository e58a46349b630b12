// Remembers what each function was before inlining, and so finds the line of the user's that an instruction stands for.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

#include <string>

namespace heaphammer::check {

struct SourcePlace {
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
  std::string function;
  bool is_users = false;   // Else every frame is in a system header, or there is none.
  bool is_exempt = false;  // In a function marked no_sanitize("thread").
};

class SourceMap {
 public:
  // Call this before any pass, while the functions still have the attributes that the compiler gave them.
  explicit SourceMap(const llvm::Module& module);

  // Has the wrappers of one atomic operation inlined, and the functions of system headers that synchronise, so that
  // each of their callers gets sites of its own. Local variables must be in registers by now.
  void MarkWrappersForInlining(llvm::Module& module);

  SourcePlace PlaceOf(const llvm::Instruction& instruction);

 private:
  struct Origin {
    std::string symbol;
    bool is_system = false;
    bool is_exempt = false;
    bool is_classified = false;
    bool is_wrapper = false;
  };

  const std::string& PathOf(const llvm::DIFile* file);
  bool IsSystem(const llvm::Function& function) const;
  bool IsWrapper(const llvm::Function& function);
  bool IsSynchronisation(const llvm::Instruction& instruction);
  bool OnlyWraps(const llvm::Function& function);

  llvm::DenseMap<const llvm::DISubprogram*, Origin> origins_;
  llvm::DenseMap<const llvm::DIFile*, std::string> paths_;
};

}  // namespace heaphammer::check
