// A key's destructor runs again while it sets a new value, but for four rounds at most. It runs after the destructors
// of thread_local variables, and not at all for a null value or a deleted key.
#include <pthread.h>

#include <cassert>

namespace {

pthread_key_t persistent;
pthread_key_t cleared;
pthread_key_t deleted;
int rounds = 0;
bool local_destroyed = false;

struct Local {
  ~Local() { local_destroyed = true; }
};

void SetAgain(void* value) {
  assert(local_destroyed && pthread_getspecific(persistent) == nullptr);
  ++rounds;
  pthread_setspecific(persistent, value);
}

void MustNotRun(void* /*value*/) { assert(false); }

void* Run(void* value) {
  thread_local Local local;
  assert(pthread_getspecific(persistent) == nullptr);
  pthread_setspecific(persistent, value);
  pthread_setspecific(cleared, value);
  pthread_setspecific(cleared, nullptr);
  pthread_setspecific(deleted, value);
  assert(pthread_key_delete(deleted) == 0);
  return nullptr;
}

}  // namespace

int main() {
  assert(pthread_key_create(&persistent, SetAgain) == 0);
  assert(pthread_key_create(&cleared, MustNotRun) == 0);
  assert(pthread_key_create(&deleted, MustNotRun) == 0);
  pthread_t thread;
  pthread_create(&thread, nullptr, Run, &rounds);
  pthread_join(thread, nullptr);
  assert(rounds == 4 && pthread_getspecific(persistent) == nullptr);
}
