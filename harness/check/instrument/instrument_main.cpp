// check-instrument: turns the bitcode of a subject into an image. It is a program of its own so that only compiling
// pays for loading LLVM. request.h says how it is called.
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>

#include <fstream>
#include <iostream>
#include <map>
#include <set>

#include "harness/check/driver/inconclusive.h"
#include "harness/check/instrument/emit.h"
#include "harness/check/instrument/exports.h"
#include "harness/check/instrument/imports.h"
#include "harness/check/instrument/instructions.h"
#include "harness/check/instrument/libatomic.h"
#include "harness/check/instrument/load.h"
#include "harness/check/instrument/optimise.h"
#include "harness/check/instrument/resolve.h"
#include "harness/check/instrument/thread_locals.h"
#include "harness/check/model/codec.h"

namespace heaphammer::check {
namespace {

// Prints LLVM's errors, such as those in inline assembly, and ends the program. An exception cannot pass through LLVM.
struct ErrorReporter : llvm::DiagnosticHandler {
  bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
    if (diagnostic.getSeverity() != llvm::DS_Error) return true;
    llvm::DiagnosticPrinterRawOStream printer(llvm::errs() << "the sources do not compile and link: ");
    diagnostic.print(printer);
    std::exit(kSourcesUnusable);
  }
};

// Lists all that is unmodelled at once, so that one edit can deal with it.
void RefuseUnmodelled(const std::vector<Unmodelled>& unmodelled, const SiteTable& sites, const std::string& subject) {
  if (unmodelled.empty()) return;
  std::set<std::tuple<std::string, std::uint32_t, std::string>> uses;
  for (const Unmodelled& use : unmodelled) {
    const SiteTable::Entry& entry = sites.entries[use.site];
    uses.emplace(entry.line != 0 ? sites.strings[entry.file] : subject, entry.line, sites.strings[entry.what]);
  }
  std::string message = subject + " uses what check cannot model:\n";
  for (const auto& [file, line, what] : uses) {
    message += llvm::join_items("", "  ", file, line != 0 ? ":" + std::to_string(line) : "", ": uses ", what, "\n");
  }
  // Such instructions may well be right, so they are a limit of the checker and no fault of the user's.
  if (std::ranges::all_of(unmodelled, &Unmodelled::is_instruction)) {
    throw Inconclusive(message + "Use plain code, std::atomic or the __atomic built-ins in its place.");
  }
  throw std::invalid_argument(
      message +
      "Give the files that define these too, or do without them. docs/check-search.md lists what is modelled.");
}

Instrumented BuildImage(const InstrumentRequest& request, const std::string& path) {
  llvm::LLVMContext context;
  context.setDiagnosticHandler(std::make_unique<ErrorReporter>());
  const std::unique_ptr<llvm::Module> module = LoadUnits(request, context);
  for (const std::string& name : request.omitted) module->getFunction(name)->eraseFromParent();
  const Library library(request.stand_ins);
  Instrumented result;
  SourceMap sources(*module);
  ChooseExports(*module, request, result.image);
  ResolveSymbols(*module, request, library, result.image);

  Simplify(*module);
  sources.MarkWrappersForInlining(*module);
  Optimise(*module);
  LowerLibatomicCalls(*module);
  result.image.constants = ComparedConstants(*module);

  const std::vector<llvm::GlobalObject*> imports = ImportsOf(*module);
  Hooks hooks(*module, sources, result);
  InstrumentInstructions(*module, library, hooks);
  BindImports(imports, library, hooks, result.sites);
  // A real malloc has much that a check never calls, so there only reaching such a site matters.
  if (result.image.kind != SubjectKind::kMalloc) RefuseUnmodelled(hooks.unmodelled(), result.sites, request.name);
  LowerThreadLocals(*module, hooks, result.image);
  EmitImage(*module, request.linker, path, result.image);
  return result;
}

int Serve(const std::string& path) {
  try {
    std::string request;
    std::cin >> request;
    const Instrumented result = BuildImage(Decode<InstrumentRequest>(request), path);
    if (std::ofstream(path, std::ios::app) << '\n' << Encode(result) << std::flush) return 0;
    throw Inconclusive("cannot write " + path + "; make room there, or set XDG_CACHE_HOME");
  } catch (const std::invalid_argument& error) {
    std::cerr << error.what();
    return kSourcesUnusable;
  } catch (const Inconclusive& error) {
    std::cerr << error.what();
    return kSourcesInconclusive;
  } catch (const std::exception& error) {
    std::cerr << error.what();
    return EXIT_FAILURE;
  }
}

}  // namespace
}  // namespace heaphammer::check

int main(int argc, char** argv) {
  if (argc == 2) return heaphammer::check::Serve(argv[1]);
  std::cerr << "check-instrument is run by `heaphammer check`\n";
  return EXIT_FAILURE;
}
