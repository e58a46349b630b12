// Calls the plugin as a program would, on a fiber, and checks the blocks that it gets.
#pragma once

#include <functional>
#include <span>

#include "allocators/backends/plugin.h"
#include "harness/check/machine/machine.h"

namespace heaphammer::check {

class Client {
 public:
  // Loads the plugin, which runs its static constructors. Throws std::invalid_argument if it cannot be modelled.
  void Load(const Image& image);
  // Ends the loading, off the fiber.
  static void KeepLoadedState();

  bool can_release() const { return plugin_.release != nullptr; }

  void Create();
  // Does the operations of all threads, one call at a time.
  void PerformAll(std::span<const Op> ops);
  // Does those of the running fiber's thread.
  void PerformOwn(std::span<const Op> ops);
  // Does the last operations and the ending. Returns how many blocks a drain got, or kUndrained if it took too long.
  static constexpr std::uint32_t kUndrained = ~std::uint32_t{0};
  std::uint32_t End(const Program& program);

  // May be called off a fiber.
  static bool HeldBlocksAreIntact();

  // While it exists, `observer` is told of each repeat of an operation as it begins.
  class Observation {
   public:
    Observation(Client& client, std::function<void(const Op&)> observer) : client_(client) {
      client.observer_ = std::move(observer);
    }
    ~Observation() { client_.observer_ = nullptr; }

   private:
    Client& client_;
  };

 private:
  void Perform(const Op& op);
  bool PerformOnce(const Op& op);

  template <class Function>
  void Call(const char* name, Function function, std::uint64_t bytes = 0, Address block = 0);
  void Pause();

  void* Attach();
  void Detach();
  void Exit();
  void Destroy();
  bool Allocate(std::uint64_t bytes);
  bool Release(unsigned owner, Op::Pick pick);
  static void CheckHeldBlocks();

  Plugin plugin_;
  std::function<void(const Op&)> observer_;
};

}  // namespace heaphammer::check
