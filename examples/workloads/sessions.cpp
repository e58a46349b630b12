// A table of sessions, each a short list of messages. An operation adds a message to a random session, and a session
// that is full is read and closed.
//
//   heaphammer run --workload examples/workloads/sessions.cpp --backend tlab,lab-freelist,jemalloc
#include <cstdint>
#include <random>

#include "workloads/memory.h"
#include "workloads/workload.h"

using heaphammer::Array;
using heaphammer::Class;
using heaphammer::Field;

struct Message {
  static constexpr Field<Message, "older"> kOlder{};
  static constexpr Field<Array<std::uint8_t>, "body"> kBody{};
  static constexpr Field<std::uint32_t, "number"> kNumber{};
  static constexpr Class kClass{"Message", kOlder, kBody, kNumber};
};

class Workload {
 public:
  static heaphammer::WorkloadInfo Info() {
    return {.name = "sessions",
            .operation = "add a message to a session",
            .stresses = "objects of middling age",
            .default_ops = 5'000'000,
            .parameters = {
                {.name = "sessions", .meaning = "open at once", .default_value = 10'000, .min = 1, .max = 1 << 24}}};
  }

  explicit Workload(const heaphammer::Job& job) : job_(job) {}

  // Each thread runs this, and the trial's checksum is the sum of what they return.
  template <heaphammer::Memory M>
  std::uint64_t Run(M& memory, int thread) const {
    const auto sessions = static_cast<std::uint32_t>(job_.parameters.at("sessions"));
    const auto table = memory.Root(memory.template NewArray<Message>(sessions));
    std::minstd_rand random(job_.seed + thread + 1);
    std::uint64_t sum = 0;
    for (std::uint64_t done = 0; done < job_.ops; ++done) {
      const std::uint32_t session = random() % sessions;
      // The next New may move objects, so the body needs a root until the message holds it.
      const auto body = memory.Root(memory.template NewArray<std::uint8_t>(8 + random() % 120));
      const auto message = memory.template New<Message>();
      const auto older = memory.Get(table, session);
      const std::uint32_t number = older ? memory.Get(older, Message::kNumber) + 1 : 1;
      memory.Set(message, Message::kBody, body.get());
      memory.Set(message, Message::kOlder, older);
      memory.Set(message, Message::kNumber, number);
      memory.Set(table, session, message);
      if (number == kMostMessages) sum += Close(memory, table, session);
    }
    for (std::uint32_t session = 0; session < sessions; ++session) {
      memory.Poll();
      sum += Close(memory, table, session);
    }
    memory.Drop(table);
    return sum;
  }

 private:
  static constexpr std::uint32_t kMostMessages = 16;

  // Drop frees an object under a malloc, and does nothing under a collector.
  template <heaphammer::Memory M>
  static std::uint64_t Close(M& memory, const auto& table, std::uint32_t session) {
    std::uint64_t sum = 0;
    for (auto message = memory.Get(table, session); message;) {
      const auto body = memory.Get(message, Message::kBody);
      const auto older = memory.Get(message, Message::kOlder);
      sum += std::uint64_t{memory.Length(body)} * memory.Get(message, Message::kNumber);
      memory.Drop(body);
      memory.Drop(message);
      message = older;
    }
    memory.Set(table, session, heaphammer::RefIn<M, Message>());
    return sum;
  }

  heaphammer::Job job_;
};
