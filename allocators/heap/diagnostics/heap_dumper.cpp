#include "allocators/heap/diagnostics/heap_dumper.h"

#include <fcntl.h>
#include <unistd.h>

#include <cinttypes>
#include <filesystem>
#include <ostream>
#include <system_error>
#include <utility>

#include "allocators/heap/diagnostics/hprof.h"
#include "allocators/heap/diagnostics/printed.h"
#include "allocators/platform/clock.h"

namespace heaphammer {
namespace {

std::filesystem::path FirstDumpPath(const DiagnosticOptions& options) {
  const std::filesystem::path given = options.dump_path;
  std::error_code unknown;
  const bool folder = !given.has_filename() || std::filesystem::is_directory(given, unknown);
  return folder ? given / Printed("java_pid%d.hprof", getpid()) : given;
}

// Closes the descriptor.
DumpSummary WriteHprofTo(int descriptor, const HeapView& view) {
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> file(fdopen(descriptor, "w"));
  if (!file) {
    close(descriptor);
    throw std::bad_alloc();
  }
  const DumpSummary summary = WriteHprof(view, file.get());
  if (std::fclose(file.release()) != 0) throw std::system_error(errno, std::generic_category());
  return summary;
}

}  // namespace

void RequireDumpFolder(const DiagnosticOptions& options) {
  if (!options.dump_before_full && !options.dump_on_out_of_memory) return;
  const std::filesystem::path folder = FirstDumpPath(options).parent_path() / ".";
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    throw std::invalid_argument("HeapDumpPath: cannot write to the folder '" + folder.lexically_normal().string() +
                                "': " + std::generic_category().message(errno));
  }
}

HeapDumper::HeapDumper(const DiagnosticOptions& options, std::ostream& log)
    : path_(FirstDumpPath(options)),
      log_(log),
      before_full_(options.dump_before_full),
      on_out_of_memory_(options.dump_on_out_of_memory) {}

void HeapDumper::BeforeFullCollection(const HeapView& view) {
  if (before_full_) Dump(view);
}

void HeapDumper::OnOutOfMemory(const HeapView& view) {
  if (!std::exchange(on_out_of_memory_, false)) return;
  log_ << "java.lang.OutOfMemoryError: Java heap space\n";
  Dump(view);
}

void HeapDumper::Dump(const HeapView& view) {
  const std::uint64_t start_ns = NowNs();
  std::string path;
  int descriptor = -1;
  do {
    path = next_suffix_ == 0 ? path_ : path_ + "." + std::to_string(next_suffix_);
    ++next_suffix_;
    // O_EXCL follows no link. The mode is HotSpot's: a dump holds the program's data.
    descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  } while (descriptor < 0 && errno == EEXIST);
  try {
    if (descriptor < 0) throw std::system_error(errno, std::generic_category());
    log_ << "Dumping heap to " << path << " ...\n" << std::flush;
    const DumpSummary summary = WriteHprofTo(descriptor, view);
    if (summary.truncated_arrays > 0) {
      log_ << "Arrays cut short, being too long for the format: " << summary.truncated_arrays << '\n';
    }
    log_ << Printed("Heap dump file created [%" PRIu64 " bytes in %.3f secs]\n", summary.file_bytes,
                    static_cast<double>(NowNs() - start_ns) / 1e9);
  } catch (const std::exception& error) {
    if (descriptor >= 0) unlink(path.c_str());
    log_ << "Unable to create " << path << ": " << error.what() << '\n';
  }
  log_.flush();
}

}  // namespace heaphammer
