// Two transfers go opposite ways between two accounts. Both lock the account with the lower address first.
#include <algorithm>
#include <cassert>
#include <mutex>
#include <thread>

namespace {

struct Account {
  std::mutex mutex;
  int balance = 10;
};

Account accounts[2];

void Transfer(Account* from, Account* to, int amount) {
  const std::lock_guard first(std::min(from, to)->mutex);
  const std::lock_guard second(std::max(from, to)->mutex);
  from->balance -= amount;
  to->balance += amount;
}

}  // namespace

int main() {
  std::thread other(Transfer, &accounts[0], &accounts[1], 3);
  Transfer(&accounts[1], &accounts[0], 1);
  other.join();
  assert(accounts[0].balance == 8 && accounts[1].balance == 12);
}
