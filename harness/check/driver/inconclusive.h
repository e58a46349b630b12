#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

namespace heaphammer::check {

// The check cannot be carried through, though the user did nothing wrong. The message gives the remedy.
struct Inconclusive : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Says what limit of the checker or of the machine an exception stands for, with its remedy. It rethrows any other.
inline std::string ExplainLimit(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Inconclusive& limit) {
    return limit.what();
  } catch (const std::system_error& error) {
    return std::string("the machine refuses a process, a thread or a file (") + error.what() +
           "); raise `ulimit -u`, `ulimit -n`, `ulimit -v` or pids.max";
  } catch (const std::bad_alloc&) {
    return "the machine refuses memory; lift `ulimit -v`";
  }
}

}  // namespace heaphammer::check
