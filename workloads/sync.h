#pragma once

#include <cstdint>

#include "workloads/heap_memory.h"
#include "workloads/rendezvous.h"
#include "workloads/slots.h"

namespace heaphammer {

// Threads pay into shared accounts under each account's lock, and now and then wait for one another on a monitor.
// An account is often replaced by a young copy, so objects keep moving while they are locked, hashed and waited for.
class Sync : public SlotWorkload {
 public:
  explicit Sync(const Job& job)
      : SlotWorkload(job),
        hashed_percent_(job.parameters.at("hashed")),
        period_(job.parameters.at("period")),
        rendezvous_(job.threads) {}

  static WorkloadInfo Info() {
    return {"sync",
            "lock a shared object, update it, allocate, and perhaps hash it",
            "locks, hashes and waits on objects that move",
            5'000'000,
            {Slots("shared objects", 64),
             {"hashed", "percent of operations that take the identity hash", 10, 0, 100},
             {"period", "operations between the times that all threads wait on one monitor", 4096, 1, 1ULL << 40}},
            Needs::kGenerationalHeap};
  }

  template <HeapModel M>
  std::uint64_t Run(M& memory, int thread) const {
    return rendezvous_.Join([&] {
      const Local<Bank> bank(memory, rendezvous_.Broadcast(memory, thread, [&] { return OpenBank(memory); }));
      try {
        return Work(memory, bank, thread);
      } catch (...) {
        const Locked lock(memory, bank);
        memory.Set(bank, Bank::kFailed, true);
        memory.NotifyAll(bank);
        throw;
      }
    });
  }

  // Operation i pays in i, and adds 1 unless a hash has changed.
  std::uint64_t Expected(int /*thread*/) const {
    return static_cast<std::uint64_t>(__uint128_t{Operations()} * (Operations() + 1) / 2);
  }

 private:
  // Its lock guards its fields.
  struct Account {
    static constexpr Field<std::uint64_t, "balance"> kBalance{};
    static constexpr Field<std::uint32_t, "hash"> kHash{};  // 0 until it is first taken.
    static constexpr Field<bool, "closed"> kClosed{};
    static constexpr Field<Array<std::uint8_t>, "receipt"> kReceipt{};
    static constexpr Class kClass{"Account", kBalance, kHash, kClosed, kReceipt};
  };

  // Its lock guards the last two.
  struct Bank {
    static constexpr Field<Array<Account>, "accounts"> kAccounts{};
    static constexpr Field<std::uint64_t, "arrivals"> kArrivals{};
    static constexpr Field<bool, "failed"> kFailed{};
    static constexpr Class kClass{"Bank", kAccounts, kArrivals, kFailed};
  };

  static constexpr std::uint32_t kReceiptBytes = 48;
  static constexpr std::uint64_t kPaymentsInAnAccount = 16;  // On average.

  template <class M>
  Ref<Bank> OpenBank(M& memory) const {
    const Local<Array<Account>> accounts(memory, memory.template NewArray<Account>(slots()));
    for (std::uint32_t slot = 0; slot < slots(); ++slot) memory.Set(accounts, slot, memory.template New<Account>());
    const Ref<Bank> bank = memory.template New<Bank>();
    memory.Set(bank, Bank::kAccounts, accounts);
    return bank;
  }

  template <class M>
  std::uint64_t Work(M& memory, const Local<Bank>& bank, int thread) const {
    const Local<Array<Account>> accounts(memory, memory.Get(bank, Bank::kAccounts));
    SlotPicker picker = PickerFor(thread);
    std::uint64_t sum = 0;
    for (std::uint64_t i = 0; i < Operations();) {
      for (const std::uint64_t end = std::min(i + period_, Operations()); i < end; ++i) {
        picker.Next();
        sum += Pay(memory, accounts, picker, i) ? 1 : 0;
      }
      if (!AwaitAll(memory, bank)) return 0;
    }
    for (std::size_t slot = thread; slot < slots(); slot += rendezvous_.threads()) {
      sum += memory.Get(memory.GetShared(accounts, slot), Account::kBalance);
      memory.Poll();
    }
    return sum;
  }

  // False if the account's hash has changed.
  template <class M>
  bool Pay(M& memory, const Local<Array<Account>>& accounts, const SlotPicker& picker, std::uint64_t amount) const {
    while (true) {
      const Local<Account> account(memory, memory.GetShared(accounts, picker.slot()));
      const Locked lock(memory, account);
      if (memory.Get(account, Account::kClosed)) continue;
      // The allocation comes between the read and the write, so a lock that a collection loses also loses a payment.
      const std::uint64_t balance = memory.Get(account, Account::kBalance) + amount;
      memory.Set(account, Account::kReceipt, memory.template NewArray<std::uint8_t>(kReceiptBytes));
      memory.Set(account, Account::kBalance, balance);
      if ((picker.bits() >> 32) % kPaymentsInAnAccount == 0) {
        const Ref<Account> successor = memory.template New<Account>();
        memory.Set(successor, Account::kBalance, balance);
        memory.Set(account, Account::kClosed, true);
        memory.Exchange(accounts, picker.slot(), successor);
      }
      if ((picker.bits() >> 16 & 0xFFFF) * 100 >> 16 >= hashed_percent_) return true;
      const std::uint32_t hash = memory.IdentityHash(account);
      if (memory.Get(account, Account::kHash) == 0) memory.Set(account, Account::kHash, hash);
      return memory.Get(account, Account::kHash) == hash;
    }
  }

  // False if a thread has failed.
  template <class M>
  bool AwaitAll(M& memory, const Local<Bank>& bank) const {
    const Locked lock(memory, bank);
    const std::uint64_t arrival = memory.Get(bank, Bank::kArrivals);
    const std::uint64_t complete = arrival - arrival % rendezvous_.threads() + rendezvous_.threads();
    memory.Set(bank, Bank::kArrivals, arrival + 1);
    if (arrival + 1 == complete) memory.NotifyAll(bank);
    while (memory.Get(bank, Bank::kArrivals) < complete && !memory.Get(bank, Bank::kFailed)) memory.Wait(bank);
    return !memory.Get(bank, Bank::kFailed);
  }

  const std::uint64_t hashed_percent_;
  const std::uint64_t period_;
  mutable Rendezvous rendezvous_;
};

}  // namespace heaphammer
