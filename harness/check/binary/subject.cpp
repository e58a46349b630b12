#include "harness/check/binary/subject.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/check/model/codec.h"
#include "harness/measure/baselines.h"

namespace heaphammer::check {
namespace {

// Finds only what the library defines itself, and not what it gets from the libraries that it needs.
MallocFunctions FindFunctions(const std::string& library, const std::string& prefix) {
  void* const handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) throw std::invalid_argument("cannot be preloaded");
  const MallocFunctions functions = MallocFunctions::Find(prefix, [&](const std::string& name) -> void* {
    void* const address = dlsym(handle, name.c_str());
    Dl_info owner{};
    const bool is_own =
        address != nullptr && dladdr(address, &owner) != 0 && std::filesystem::equivalent(owner.dli_fname, library);
    return is_own ? address : nullptr;
  });
  if (prefix.empty() && !std::filesystem::equivalent(ServingMalloc(), library)) {
    throw std::invalid_argument("its malloc does not take the place of the C library's when it is preloaded");
  }
  return functions;
}

}  // namespace

Subject::Subject(const BinaryJob& job)
    : library(job.library), trial(job.trial), region{nullptr, reinterpret_cast<std::byte*>(kAddressSpaceBytes)} {
  dup2(STDERR_FILENO, STDOUT_FILENO);  // Keeps what the library prints out of the answer.
  if (trial.method != BinaryCase::Method::kGrowth) ledger.emplace();
  if (!job.is_plugin) {
    functions = FindFunctions(library, job.prefix).Without(trial.omitted);
    if (functions.Has(EntryPoint::kMalloc) && functions.Has(EntryPoint::kFree)) return;
    throw std::invalid_argument(fmt::format("needs to export both {0}malloc and {0}free", job.prefix));
  }
  plugin = Plugin::Load(library);
  region.begin = static_cast<std::byte*>(ReserveLazily(trial.region_bytes, MAP_PRIVATE));
  region.end = region.begin + trial.region_bytes;
  allocator = plugin->create(region.begin, region.size());
  if (allocator == nullptr) Finish();
}

void Subject::Finish(std::optional<BinaryFinding> finding) {
  static std::atomic_flag finishing;
  while (finishing.test_and_set()) pause();
  BinaryAnswer answer = {std::move(finding), {}, served, steps, stops};
  for (const Instance& instance : deviations_) {
    const auto deviation = static_cast<Deviation>(answer.deviations.size());
    answer.deviations.push_back(instance.is_written ? check::Describe(deviation, instance.call) : "");
  }
  const std::string text = Encode(answer);
  _exit(write(getpid() == process_ ? answer_fd_ : childs_answer_fd, text.data(), text.size()) < 0 ? 1 : 0);
}

void Subject::Fail(Fault fault, EntryPoint function, std::string message, std::vector<Row> rows) {
  message += circumstance;
  Finish(BinaryFinding{fault, static_cast<std::uint8_t>(function), std::move(message), std::move(rows)});
}

void Subject::Note(Deviation deviation, const MallocCall& call) {
  Instance& instance = deviations_.at(static_cast<std::size_t>(deviation));
  if (instance.is_claimed.test_and_set()) return;
  instance.call = call;
  instance.is_written = true;
}

std::string Subject::Describe(const MallocCall& call) const {
  if (!plugin) return check::Describe(call);
  return fmt::format("{} of {} bytes", call.function == EntryPoint::kFree ? "hh_release" : "hh_allocate", call.size);
}

void GiveUp(std::string_view reason, ExitStatus status) {
  _exit(write(STDERR_FILENO, reason.data(), reason.size()) < 0 ? 1 : static_cast<int>(status));
}

}  // namespace heaphammer::check
