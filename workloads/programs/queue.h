#pragma once

#include "workloads/programs/program.h"

namespace heaphammer::programs {

struct Message {
  static constexpr Field<std::uint64_t, "serial"> kSerial{};
  static constexpr Field<Bytes, "body"> kBody{};
  static constexpr Field<Message, "next"> kNext{};
  static constexpr Class kClass{"QueuedMessage", kSerial, kBody, kNext};
};

// A linked FIFO of messages with zeroed bodies of 16 to 143 bytes. Each lives for exactly `messages` operations.
template <Memory M>
class Queue {
 public:
  static WorkloadInfo Info() {
    return {"queue",
            "push a message on a long linked FIFO, and pop one",
            "objects that all die at one middling age",
            16'000'000,
            {SizeParameter("messages", "length of the queue", 300'000)}};
  }

  Queue(M& memory, const Job& job, Random random) : m_(memory), random_(random) {
    for (std::uint32_t left = SizeIn(job, "messages"); left > 0; --left) Push();
  }

  std::uint64_t Step() {
    Push();
    return Pop();
  }

  void Finish() {
    while (M::kFrees && head_.get()) Pop();
  }

 private:
  void Push() {
    const std::uint32_t length = 16 + random_.Below(128);
    const auto body = m_.Root(m_.template NewArray<std::uint8_t>(length));
    m_.Set(body, length - 1, static_cast<std::uint8_t>(length & 127));
    const auto message = m_.template New<Message>();
    m_.Set(message, Message::kSerial, ++serial_);
    m_.Set(message, Message::kBody, body.get());
    if (tail_.get()) {
      m_.Set(tail_, Message::kNext, message);
    } else {
      head_ = message;
    }
    tail_ = message;
  }

  // Clears the link of the message that leaves, as Java's LinkedList does, or a dead old one would keep all the rest.
  std::uint64_t Pop() {
    const auto message = head_.get();
    head_ = m_.Get(message, Message::kNext);
    m_.Set(message, Message::kNext, RefIn<M, Message>{});
    const auto body = m_.Get(message, Message::kBody);
    const std::uint64_t read = m_.Get(message, Message::kSerial) + m_.Get(body, m_.Length(body) - 1);
    m_.Drop(body);
    m_.Drop(message);
    return read;
  }

  M& m_;
  Random random_;
  RootIn<M, Message> head_ = m_.Root(RefIn<M, Message>{});
  RootIn<M, Message> tail_ = m_.Root(RefIn<M, Message>{});
  std::uint64_t serial_ = 0;
};

}  // namespace heaphammer::programs
