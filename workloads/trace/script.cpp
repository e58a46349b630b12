#include "workloads/trace/script.h"

#include <fcntl.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

#include "workloads/trace/script_compiler.h"

namespace heaphammer::trace {

const Script& Script::Of(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, std::unique_ptr<Script>> scripts;
  const std::lock_guard lock(mutex);
  if (const auto found = scripts.find(name); found != scripts.end()) return *found->second;

  std::unique_ptr<Script> script;
  if (const char* const inherited = std::getenv(kVariable)) {
    script.reset(new Script(inherited, O_RDONLY));
    script->file_.Read(0, &script->summary_, sizeof(ScriptSummary));
  } else {
    const Trace trace(name);
    // Not /tmp, which is often memory.
    const char* const folder = std::getenv("TMPDIR");
    script.reset(new Script(File::Temporary{folder != nullptr && *folder != '\0' ? folder : "/var/tmp"}));
    script->summary_ = CompileScript(trace, script->file_);
  }
  return *(scripts[name] = std::move(script));
}

}  // namespace heaphammer::trace
