#pragma once

#include "harness/check/clients/subject.h"
#include "harness/check/machine/threads.h"
#include "harness/check/search/client.h"

namespace heaphammer::check {

// Runs a whole program, from its static constructors to its exit. Its own assertions are the judge.
class ProgramClient : public Client {
 public:
  explicit ProgramClient(const Subject& subject)
      : subject_(subject), main_(subject.EntryPoint<int(int, char**, char**)>("main")) {}

  ThreadSet AssignThreads(const Program& /*program*/) override { return 1U << kMainThread; }

  void RunThread() override {
    std::array<char, 8> name = {"program"};
    std::array<char*, 2> arguments = {name.data(), nullptr};
    subject_.Initialise();
    ExitProgram(kNoSite, main_(1, arguments.data(), &arguments[1]), /*runs_handlers=*/true);
  }

 private:
  const Subject& subject_;
  int (*main_)(int, char**, char**);
};

}  // namespace heaphammer::check
