#include "allocators/collectors/work_stack.h"

#include <algorithm>

namespace heaphammer {

void WorkStack::Reallocate(std::size_t capacity) {
  auto tasks = std::make_unique_for_overwrite<Task[]>(capacity);
  top_ = std::copy(tasks_.get(), top_, tasks.get());
  end_ = tasks.get() + capacity;
  tasks_ = std::move(tasks);
}

void WorkStack::PushRun(std::size_t offset, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += Task::kMaxRunBytes) {
    Push(Task::Run(offset + done, std::min(bytes - done, Task::kMaxRunBytes)));
  }
}

std::vector<Task> WorkStack::TakeOldest(std::size_t count) {
  std::vector<Task> oldest(tasks_.get(), tasks_.get() + count);
  top_ = std::copy(tasks_.get() + count, top_, tasks_.get());
  return oldest;
}

void WorkStack::Shrink() {
  if (end_ != tasks_.get() + kUsualTasks) Reallocate(kUsualTasks);
}

}  // namespace heaphammer
