// An initialiser completes once, before any caller goes on. One that throws leaves the work to the next caller.
#include <pthread.h>

#include <cassert>
#include <mutex>
#include <thread>

namespace {

pthread_once_t posix_flag = PTHREAD_ONCE_INIT;
std::once_flag flag;
int posix_runs = 0;
int runs = 0;
int attempts = 0;

int FailAtFirst() {
  if (++attempts == 1) throw attempts;
  return attempts;
}

int LocalStatic() {
  try {
    static const int kValue = FailAtFirst();
    return kValue;
  } catch (int) {
    return LocalStatic();
  }
}

void Run() {
  assert(pthread_once(&posix_flag, [] { ++posix_runs; }) == 0 && posix_runs == 1);
  std::call_once(flag, [] { ++runs; });
  assert(runs == 1);
  assert(LocalStatic() == 2);
}

}  // namespace

int main() {
  try {
    std::call_once(flag, [] { throw 0; });
  } catch (int) {
    assert(runs == 0);
  }
  std::thread other(Run);
  Run();
  other.join();
}
