#pragma once

#include <atomic>
#include <cstdint>

#include "allocators/platform/threads.h"
#include "workloads/rendezvous.h"
#include "workloads/workload.h"

namespace heaphammer {

// A pipeline of two stages: even threads produce and odd ones consume, joined by oneTBB queues. A lone thread does
// both. The roles are fixed because parallel_pipeline takes an item through every stage on one thread when it can, and
// then next to nothing is dropped by another.
//
// A token is a place in a shared table. It goes round from `vacant_` to a producer, who puts a batch there, and through
// `filled_` to a consumer.
class Handoff {
 public:
  explicit Handoff(const Job& job)
      : batch_(static_cast<std::uint32_t>(job.parameters.at("batch"))),
        batches_each_((job.ops + batch_ - 1) / batch_),
        seed_(job.seed),
        producers_((job.threads + 1) / 2),
        tokens_(producers_ * static_cast<int>(job.parameters.at("backlog"))),
        rendezvous_(job.threads),
        producing_(producers_) {
    for (int token = 0; token < tokens_; ++token) vacant_.Push(token);
  }

  static WorkloadInfo Info() {
    return {"handoff",
            "make a 64-byte object on a producer, and read and drop it on a consumer",
            "cross-thread release, memory blow-up",
            20'000'000,
            {{"batch", "objects handed over at once", 1024, 1, 1 << 20},
             {"backlog", "batches that a producer may be ahead", 8, 1, 1024}}};
  }

  template <Memory M>
  std::uint64_t Run(M& memory, int thread) const {
    return rendezvous_.Join([&] {
      const auto table =
          memory.Root(rendezvous_.Broadcast(memory, thread, [&] { return memory.template NewArray<Batch>(tokens_); }));
      std::uint64_t sum = 0;
      try {
        sum = thread % 2 == 0 ? Produce(memory, table, thread / 2) : Consume(memory, table);
      } catch (...) {
        vacant_.Close();
        filled_.Close();
        throw;
      }
      rendezvous_.Meet(memory);
      if (thread == 0) memory.Drop(table);
      return sum;
    });
  }

  // The items are numbered through the whole pass, and any even split of them has the same sum.
  std::uint64_t Expected(int thread) const {
    const __uint128_t each = Operations();
    return static_cast<std::uint64_t>(each * (each - 1) + 2 * each * (seed_ + thread * each));
  }

  std::uint64_t Operations() const { return batches_each_ * batch_; }

 private:
  struct Item {
    static constexpr Field<std::uint64_t, "first"> kFirst{};
    static constexpr Field<std::uint64_t, "last"> kLast{};
    template <FieldName kName>
    static constexpr Field<std::uint64_t, kName> kFiller{};
    static constexpr Class kClass{"Item",       kFirst,       kFiller<"b">, kFiller<"c">, kFiller<"d">,
                                  kFiller<"e">, kFiller<"f">, kFiller<"g">, kLast};
  };
  using Batch = Array<Item>;

  template <Memory M, class Table>
  std::uint64_t Produce(M& memory, const Table& table, int producer) const {
    std::uint64_t sum = 0;
    for (std::uint64_t batch = producer; batch < batches_each_ * rendezvous_.threads(); batch += producers_) {
      std::optional<int> token;
      memory.Block([&] { token = vacant_.Pop(); });
      if (!token) break;
      const auto items = Fill(memory, seed_ + batch * batch_);
      memory.Set(table, *token, items);
      if (rendezvous_.threads() == 1) sum += Empty(memory, table, *token);
      memory.Block([&] { (rendezvous_.threads() == 1 ? vacant_ : filled_).Push(*token); });
    }
    if (--producing_ == 0) filled_.Close();
    return sum;
  }

  template <Memory M, class Table>
  std::uint64_t Consume(M& memory, const Table& table) const {
    std::uint64_t sum = 0;
    for (std::optional<int> token;; sum += Empty(memory, table, *token)) {
      memory.Block([&] {
        if (token) vacant_.Push(*token);
        token = filled_.Pop();
      });
      if (!token) return sum;
    }
  }

  template <Memory M>
  RefIn<M, Batch> Fill(M& memory, std::uint64_t first_number) const {
    const auto items = memory.Root(memory.template NewArray<Item>(batch_));
    for (std::uint32_t index = 0, count = batch_; index < count; ++index) {
      const auto item = memory.template New<Item>();
      memory.Set(item, Item::kFirst, first_number + index);
      memory.Set(item, Item::kLast, first_number + index);
      memory.Set(items, index, item);
    }
    return items.get();
  }

  template <Memory M, class Table>
  std::uint64_t Empty(M& memory, const Table& table, int token) const {
    const auto items = memory.Root(memory.Get(table, token));
    memory.Set(table, token, RefIn<M, Batch>{});
    std::uint64_t sum = 0;
    for (std::uint32_t index = 0, count = batch_; index < count; ++index) {
      const auto item = memory.Get(items, index);
      sum += memory.Get(item, Item::kFirst) + memory.Get(item, Item::kLast);
      memory.Drop(item);
      if (index % kItemsBetweenPolls == 0) memory.Poll();
    }
    memory.Drop(items);
    return sum;
  }

  static constexpr std::uint32_t kItemsBetweenPolls = 256;

  const std::uint32_t batch_;
  const std::uint64_t batches_each_;
  const std::uint64_t seed_;
  const int producers_;
  const int tokens_;
  mutable Rendezvous rendezvous_;
  mutable std::atomic<int> producing_;
  mutable TokenQueue vacant_;
  mutable TokenQueue filled_;
};

}  // namespace heaphammer
