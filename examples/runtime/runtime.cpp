// A tiny runtime on heaphammer's heap: a stack machine whose integers are boxed and whose stack is a list.
//
// usage: runtime [ROUNDS] [HEAP FLAG..], such as: runtime 1000 -Xmx64m -Xlog:gc
#include <chrono>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string_view>

#include "allocators/heap/flags.h"
#include "allocators/heap/mutator.h"
#include "allocators/platform/units.h"

namespace hh = heaphammer;

namespace {

// A class is a list of fields. From it the heap works out the layout, and where the references are.
struct Integer {
  static constexpr hh::Field<std::int64_t, "value"> kValue{};
  static constexpr hh::Class kClass{"Integer", kValue};
};

struct Cell {
  static constexpr hh::Field<Integer, "item"> kItem{};
  static constexpr hh::Field<Cell, "below"> kBelow{};
  static constexpr hh::Class kClass{"Cell", kItem, kBelow};
};

class Machine {
 public:
  explicit Machine(hh::Heap& heap) : m_(heap) {}

  // A digit pushes itself; + and * replace the top two items by their result. Returns the item left on top.
  std::int64_t Run(std::string_view program) {
    for (const char instruction : program) {
      if (instruction == '+') {
        Push(Pop() + Pop());
      } else if (instruction == '*') {
        Push(Pop() * Pop());
      } else {
        Push(instruction - '0');
      }
    }
    return Pop();
  }

 private:
  void Push(std::int64_t value) {
    // Making the cell may collect and move the integer, so the integer is held in a Local. A Ref would go stale.
    const hh::Local<Integer> item(m_, m_.New<Integer>());
    m_.Set(item, Integer::kValue, value);
    const hh::Ref<Cell> cell = m_.New<Cell>();
    m_.Set(cell, Cell::kItem, item);
    m_.Set(cell, Cell::kBelow, top_);
    top_ = cell;
  }

  std::int64_t Pop() {
    const hh::Ref<Integer> item = m_.Get(top_, Cell::kItem);
    top_ = m_.Get(top_, Cell::kBelow);
    return m_.Get(item, Integer::kValue);
  }

  hh::Mutator m_;  // Attaches this thread to the heap.
  hh::Local<Cell> top_{m_};
};

void TimeRounds(hh::Heap& heap, std::uint64_t rounds) {
  constexpr std::string_view kProgram = "12+34+*2*";  // (1 + 2) * (3 + 4) * 2
  constexpr std::uint64_t kObjectsInRound = 2 * kProgram.size();

  Machine machine(heap);
  std::int64_t total = 0;
  const auto start = std::chrono::steady_clock::now();
  for (std::uint64_t round = 0; round < rounds; ++round) total += machine.Run(kProgram);
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;

  const std::uint64_t objects = rounds * kObjectsInRound;
  std::cout << "total " << total << ", from " << objects << " objects\n"
            << elapsed.count() / static_cast<double>(objects)
            << " ns an allocation, with interpreting and collecting\n";
}

}  // namespace

int main(int argc, char** argv) try {
  std::uint64_t rounds = 10'000'000;
  hh::HeapOptions options;
  for (int i = 1; i < argc; ++i) {
    if (argv[i][0] == '-') {
      hh::ApplyFlag(options, argv[i]);
    } else {
      rounds = hh::ParseSize(argv[i], "ROUNDS");
      if (rounds == 0) throw std::invalid_argument("ROUNDS must be at least 1");
    }
  }
  hh::Heap heap(options);
  TimeRounds(heap, rounds);
} catch (const std::exception& error) {
  std::cerr << "runtime: " << error.what() << '\n';
  return 2;
}
