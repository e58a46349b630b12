#include "harness/check/clients/generator.h"

#include <algorithm>

#include "harness/check/clients/probe.h"

namespace heaphammer::check {
namespace {

constexpr std::uint32_t kLongestCount = 5000;
constexpr std::uint32_t kLongestVeryLongCount = 1U << 21;
constexpr std::uint64_t kCostPerCount = 256;

}  // namespace

Generator::Generator(AllocatorExecution& execution, const Image& image, const Profile& profile, Random& random)
    : execution_(execution), profile_(profile), random_(random), has_region_(image.kind == SubjectKind::kPlugin) {
  // Where counters wrap, and where the plugin's own thresholds lie.
  counts_ = {16, 32, 64, 128, 256, 256, 256, 512, 1024, 4096, 1U << 15, 1U << 16, 1U << 16};
  for (const std::uint64_t constant : image.constants) {
    if (constant >= 4 && constant <= kLongestVeryLongCount) counts_.push_back(static_cast<std::uint32_t>(constant));
  }
}

Profile::Size Generator::PickSize() {
  const std::vector<Profile::Size>& sizes = profile_.sizes;
  if (!has_region_) {
    // Every scale is as likely, but for the largest, which are slow to clear and to copy.
    const std::uint64_t bytes = kWordBytes * random_.Scaled(random_.OneIn(8) ? 20 : 15);
    const std::vector<Profile::Size>& list = random_.OneIn(3) ? profile_.edges : sizes;
    return *std::min(std::ranges::lower_bound(list, bytes, {}, &Profile::Size::bytes), list.end() - 1);
  }
  switch (random_.Below(4)) {
    case 0:
      return sizes[random_.Below(std::min<std::size_t>(sizes.size(), 4))];
    case 1:
      return random_.Among(profile_.edges);
    default: {
      // Small regions are quick, and soon full.
      const Profile::Size a = random_.Among(sizes), b = random_.Among(sizes);
      return a.region_bytes <= b.region_bytes ? a : b;
    }
  }
}

std::uint64_t Generator::PickBytes() { return random_.OneIn(2) ? sizes_.front() : random_.Among(sizes_); }

std::uint8_t Generator::PickThread() { return static_cast<std::uint8_t>(random_.Below(threads_)); }

std::uint32_t Generator::PickCount(std::uint32_t least, std::uint32_t most) {
  for (int tries = 0; tries < 8; ++tries) {
    const std::uint32_t count = random_.Among(counts_);
    if (count >= least && count <= most) return count + random_.Among({-2U, -1U, 0U, 1U, 2U, 8U, count + 8});
  }
  return least + static_cast<std::uint32_t>(random_.Scaled(6));
}

Program Generator::Start(Profile::Size size, bool one_size) {
  Program program = {.avoids = profile_.avoids};
  program.region_bytes = size.region_bytes * random_.Among<std::uint64_t>({1, 1, 1, 1, 2, 2, 4, 16});
  if (random_.OneIn(32)) program.region_bytes <<= random_.Below(10);
  program.region_bytes = std::min(program.region_bytes, profile_.quick_region_bytes);
  if (random_.OneIn(5) && program.region_bytes < kMaxRegionBytes)
    program.region_bytes += random_.Scaled(2) * kPageBytes;
  if (random_.OneIn(4)) program.skew_pages = static_cast<std::uint8_t>(random_.Among({1, 3, 15}));
  threads_ = random_.Among<std::uint8_t>({2, 2, 2, 3, 3, 4});

  variant_ = static_cast<std::uint16_t>(random_.Next());
  sizes_ = {size.bytes};
  for (std::uint64_t more = one_size ? 0 : random_.Between(1, 3); more > 0; --more) {
    const std::uint64_t near = AlignUp(random_.Between(1, size.bytes * 2), 8);
    const std::uint64_t share = has_region_ || random_.OneIn(8)
                                    ? AlignUp(program.region_bytes / random_.Between(1, 8) - random_.Below(64), 8)
                                    : near;
    const std::uint64_t huge = random_.OneIn(3) && !profile_.fails_huge_sizes ? random_.Among(HugeSizes(size.bytes))
                               : has_region_                                  ? program.region_bytes
                                             : kMaxRegionBytes >> random_.Between(3, 9);
    sizes_.push_back(random_.Among({profile_.sizes.front().bytes, PickSize().bytes, PickSize().bytes, PickSize().bytes,
                                    near, near, size.bytes * 2, share, huge}));
  }
  return program;
}

Program Generator::Start() {
  const Profile::Size size = PickSize();
  return Start(size, random_.OneIn(2));
}

Program Generator::StartWithRoomFor(std::uint32_t blocks) {
  const Profile::Size size = random_.OneIn(3) ? PickSize() : profile_.sizes.front();
  Program program = Start(size, /*one_size=*/!random_.OneIn(4));
  program.region_bytes =
      std::clamp(std::bit_ceil((size.bytes + 16) * blocks * 3), size.region_bytes, profile_.quick_region_bytes);
  return program;
}

// Grows with the work done so far, so that no one program takes most of a short search. Under ThreadSanitizer the
// longest would take seconds.
std::uint32_t Generator::FarthestCount() {
  const std::uint32_t most =
      !sanitizer_judge.is_on() && has_region_ && random_.OneIn(3) ? kLongestVeryLongCount : 1U << 16;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(most, execution_.cost() / kCostPerCount));
}

Op Generator::MakeOp(std::uint8_t thread) {
  Op op = {.thread = thread, .bytes = PickBytes(), .owner = random_.OneIn(2) ? thread : PickThread()};
  op.pick = random_.Among({Op::Pick::kNewest, Op::Pick::kOldest, Op::Pick::kScattered});
  const std::uint64_t roll = random_.Below(100);
  if (roll < 10) {
    op.kind = roll < 6 ? kDetach : kExit;
    if (op.kind == kDetach || random_.OneIn(2)) op.bytes = 0;
  } else if (roll < 55 && profile_.can_release) {
    op.kind = roll < 48 ? kRelease : kChurn;
    if (op.kind == kRelease) op.bytes = 0;
  }
  if (!has_region_) Vary(op);
  if (random_.OneIn(8)) op.count = static_cast<std::uint32_t>(random_.Scaled(3));
  return op;
}

Op Generator::MakeLongOp(std::uint8_t thread, std::uint32_t count) {
  Op op = MakeOp(thread);
  op.count = count;
  if (op.kind == kWait || op.kind == kRefusePages) op = {kAllocate, thread, PickBytes(), count};
  // Threads that come and go make the numbers of handles and threads wrap.
  if (op.kind == kExit || op.kind == kLateExit || random_.OneIn(8))
    return {op.kind == kLateExit ? kLateExit : kExit, thread, PickBytes(), std::min(count, kLongestCount)};
  if (profile_.can_release && random_.OneIn(2)) op = {kChurn, thread, PickBytes(), count, thread, op.pick, op.variant};
  return op;
}

void Generator::AddHistory(Program& program) {
  std::vector<Op>& ops = program.before;
  const std::uint64_t bytes = sizes_.front();
  const auto few = [&](unsigned bits) { return static_cast<std::uint32_t>(random_.Scaled(bits)); };
  switch (random_.Below(8)) {
    case 0:
      return;
    case 1:
    case 2:
      if (has_region_ && (program.region_bytes / bytes < kLongestCount || random_.OneIn(8))) {  // Nearly or quite full.
        const std::uint32_t capacity = execution_.Capacity(program.region_bytes, program.skew_pages, bytes);
        const auto count = static_cast<std::uint32_t>(Excess(capacity, random_.Below(4)));
        ops.push_back({kAllocate, PickThread(), bytes, count});
        break;
      }
      [[fallthrough]];
    case 3:
      ops.push_back(MakeLongOp(PickThread(), PickCount(4, 300)));
      break;
    default:
      for (std::uint64_t count = random_.Between(1, 3); count > 0; --count) {
        ops.push_back({kAllocate, PickThread(), PickBytes(), few(3)});
      }
  }
  if (profile_.can_release && !random_.OneIn(3)) {
    const Op::Pick pick = random_.Among({Op::Pick::kNewest, Op::Pick::kOldest, Op::Pick::kScattered});
    ops.push_back({kRelease, PickThread(), 0, few(random_.OneIn(4) ? 8 : 3), ops.front().thread, pick});
  }
  for (std::uint64_t count = random_.Below(3); count > 0; --count) ops.push_back(MakeOp(PickThread()));
  if (random_.OneIn(4)) {  // Leaves what they cached to others.
    for (std::uint8_t thread = 0; thread < threads_; ++thread) ops.push_back({kExit, thread});
  }
  if (program.ending != Program::Ending::kDrain && random_.OneIn(24)) ops.push_back({kRecreate});
}

void Generator::AddThreads(Program& program, std::uint64_t most_ops) {
  for (std::uint8_t thread = 0; thread < threads_; ++thread) {
    if (random_.OneIn(2))
      program.before.push_back(has_region_ ? Op{kAttach, thread} : Op{kChurn, thread, PickBytes(), 1, thread});
    for (std::uint64_t count = random_.Between(1, most_ops); count > 0; --count) {
      program.concurrent.push_back(MakeOp(thread));
    }
  }
}

// Damage to a free list shows only when the blocks on it are handed out.
void Generator::AddClosingCalls(Program& program) {
  if (profile_.can_release && random_.OneIn(3)) {
    for (std::uint8_t thread = 0; thread < threads_; ++thread) {
      program.after.push_back({kRelease, thread, 0, static_cast<std::uint32_t>(random_.Scaled(3)), thread});
    }
  }
  const auto count = static_cast<std::uint32_t>(random_.OneIn(6) ? 200 : random_.Between(2, 8));
  for (const std::uint64_t bytes : sizes_) program.after.push_back({kFill, PickThread(), bytes, count});
}

Program Generator::ThreeByTwo() {
  const Profile::Size size = profile_.sizes.front();
  Program program = {.region_bytes = std::min(size.region_bytes * 16, profile_.quick_region_bytes),
                     .ending = Program::Ending::kNothing,
                     .avoids = profile_.avoids};
  for (std::uint8_t thread = 0; thread < 3; ++thread) {
    if (!has_region_) {
      // Each frees a block of its neighbour's, since a malloc shares nothing when a thread frees its own.
      program.before.push_back({kAllocate, thread, size.bytes, 2});
      program.concurrent.push_back(
          {kChurn, thread, size.bytes, 1, static_cast<std::uint8_t>((thread + 1) % 3), Op::Pick::kOldest});
      continue;
    }
    program.before.push_back({kAttach, thread});
    program.concurrent.push_back(
        {profile_.can_release ? kChurn : kAllocate, thread, size.bytes, profile_.can_release ? 1U : 2U, thread});
  }
  return program;
}

Program Generator::Tiny() {
  Program program = Start();
  threads_ = std::min<std::uint8_t>(threads_, 3);
  AddHistory(program);
  AddThreads(program, 5 - threads_);
  for (Op& op : program.concurrent) op.count = 1;
  program.after.push_back({kFill, PickThread(), sizes_.front(), 3});
  return program;
}

Program Generator::Small() {
  Program program = Start();
  AddHistory(program);
  AddThreads(program, random_.Among<std::uint64_t>({2, 3, 5, 5, 12}));
  AddClosingCalls(program);
  return program;
}

Program Generator::InLargeRegion() {
  Program program = Start();
  // With nothing else before, creation is shared by many schedules, and nothing tries to fill the region.
  program.region_bytes = random_.Among(profile_.large_regions);
  program.ending = Program::Ending::kNothing;
  program.before.push_back({kAllocate, PickThread(), PickBytes(), static_cast<std::uint32_t>(random_.Below(4))});
  AddThreads(program, 4);
  AddClosingCalls(program);
  return program;
}

// Runs the history, and picks a repeat of an operation that is the first to reach some site.
std::optional<Generator::SlowPath> Generator::FindSlowPath(const Program& program) {
  std::vector<SlowPath> firsts;
  {
    SlowPath place;
    const Op* previous = nullptr;
    const AllocatorClient::Observation observation(execution_.client, [&](const Op& op) {
      if (previous != nullptr && !site_coverage.visited.empty()) firsts.push_back(place);
      site_coverage.visited.clear();
      if (&op != previous && random_.OneIn(4)) site_coverage.StartVisit();
      place = {&op - execution_.program().before.data(), std::exchange(previous, &op) == &op ? place.second + 1 : 0};
    });
    execution_.Open(program);
  }
  if (firsts.empty()) return std::nullopt;
  return std::max(random_.Among(firsts), random_.Among(firsts));
}

Program Generator::BeforeSlowPath(bool far) {
  const std::uint32_t longest = far ? PickCount(kLongestCount, FarthestCount()) : PickCount(4, kLongestCount);
  Program program = random_.OneIn(2) ? Start() : StartWithRoomFor(longest);
  AddHistory(program);
  program.before.push_back(MakeLongOp(PickThread(), longest));
  for (std::uint64_t count = random_.Below(4); count > 0; --count) {
    program.before.push_back(MakeLongOp(PickThread(), PickCount(4, std::min(longest, kLongestCount))));
  }

  const std::optional<SlowPath> slow_path = FindSlowPath(program);
  if (!slow_path) return Small();
  const auto [index, repeats] = *slow_path;
  program.before.resize(index + 1);
  Op decisive = program.before.back();
  const auto early = static_cast<std::uint32_t>(std::min<std::uint64_t>(repeats, random_.Below(3)));
  program.before.back().count = repeats - early;
  decisive.count = early + static_cast<std::uint32_t>(random_.Between(1, 2));
  for (std::uint8_t thread = 0; thread < threads_; ++thread) {
    Op op = decisive;
    op.thread = thread;
    if (thread == decisive.thread || random_.OneIn(2)) program.concurrent.push_back(op);
  }
  // If the path comes round periodically, this takes another thread there while the first is still on it.
  if (far || random_.OneIn(3)) {
    decisive.thread = static_cast<std::uint8_t>((decisive.thread + 1) % threads_);
    decisive.count = repeats + repeats / 8 + 8;
    program.concurrent.push_back(decisive);
  } else {
    AddThreads(program, 2);
  }
  if (has_region_ && profile_.can_release && sizes_.size() == 1 && program.region_bytes / sizes_.front() < 512 &&
      random_.OneIn(2)) {
    std::erase_if(program.before, [](const Op& op) { return op.kind == kRecreate; });
    program.ending = Program::Ending::kDrain;
    program.drain_bytes = sizes_.front();
  }
  AddClosingCalls(program);
  return program;
}

Program Generator::Draining() {
  // The fewer blocks fit, the quicker each execution.
  Profile::Size size = PickSize();
  for (int tries = 0; tries < 8 && size.region_bytes / size.bytes > 64; ++tries) {
    if (const Profile::Size other = PickSize(); other.region_bytes / other.bytes < size.region_bytes / size.bytes) {
      size = other;
    }
  }
  Program program = Start(size, /*one_size=*/true);
  program.ending = Program::Ending::kDrain;
  program.drain_bytes = size.bytes;
  AddHistory(program);
  AddThreads(program, random_.Among<std::uint64_t>({2, 4, 8}));
  if (random_.OneIn(4)) program.concurrent.push_back(MakeLongOp(PickThread(), PickCount(4, 300)));
  return program;
}

Program Generator::Serial() {
  Program program = Start();
  if (random_.OneIn(3)) threads_ = 1;
  if (random_.OneIn(3)) std::generate_n(std::back_inserter(sizes_), 8, [&] { return PickSize().bytes; });
  const std::uint64_t ops = random_.Scaled(9) + 2;
  for (std::uint64_t index = 0; index < ops; ++index) {
    Op op = random_.Below(ops) < 3 ? MakeLongOp(PickThread(), PickCount(4, kLongestCount)) : MakeOp(PickThread());
    if (random_.OneIn(ops * 2)) op = {kFill, op.thread, PickBytes(), kLongestCount};
    if (random_.OneIn(ops * 8)) op = {kRecreate};
    program.before.push_back(op);
  }
  AddClosingCalls(program);
  return program;
}

Program Generator::WithLongThreads(std::uint32_t least, std::uint32_t most) {
  const std::uint32_t count = PickCount(least, most);
  Program program = random_.OneIn(profile_.can_release ? 3 : 2) ? StartWithRoomFor(count) : Start();
  threads_ = random_.Among<std::uint8_t>({2, 2, 2, 3});
  AddHistory(program);
  AddThreads(program, 4);
  for (std::uint8_t thread = 0; thread < threads_; ++thread) {
    if (thread == 0 || random_.OneIn(2)) program.concurrent.push_back(MakeLongOp(thread, count));
    if (random_.OneIn(3)) program.concurrent.push_back(MakeOp(thread));
  }
  AddClosingCalls(program);
  return program;
}

Program Generator::Long() { return WithLongThreads(16, random_.OneIn(3) ? kLongestCount : 600); }

Program Generator::VeryLong() { return WithLongThreads(kLongestCount, FarthestCount()); }

Program Generator::Symmetric(bool far) {
  const std::uint32_t count = 8 + (far ? PickCount(kLongestCount, FarthestCount()) : PickCount(256, kLongestCount));
  Program program = random_.OneIn(4) ? Start() : StartWithRoomFor(count);
  const bool releases = profile_.can_release && !random_.OneIn(3);
  const bool churns = releases && random_.OneIn(2);
  for (const std::uint8_t thread : {0, 1}) {
    program.concurrent.push_back({churns ? kChurn : kAllocate, thread, sizes_.front(), count, thread});
    if (releases && !churns) program.concurrent.push_back({kRelease, thread, 0, count, thread});
  }
  return program;
}

Program Generator::Starving() {
  const std::uint32_t count = 8 + PickCount(4, random_.OneIn(4) ? 1024 : 128);
  Program program = StartWithRoomFor(count);
  AddHistory(program);
  const bool churns = profile_.can_release && random_.OneIn(2);
  program.concurrent = {{churns ? kChurn : kAllocate, 0, sizes_.front(), count}};
  for (std::uint8_t thread = 1; thread < threads_; ++thread) {
    program.before.push_back({kAttach, thread});
    program.concurrent.push_back(random_.OneIn(2) ? MakeOp(thread) : Op{kAllocate, thread, sizes_.front()});
  }
  AddClosingCalls(program);
  return program;
}

Program Generator::BeforeWrapping() {
  const Profile::Size size = random_.OneIn(2) ? profile_.sizes.front() : PickSize();
  Program program = Start(size, /*one_size=*/true);
  threads_ = 2;
  const auto blocks = static_cast<std::uint32_t>(random_.OneIn(4) ? 4 + random_.Scaled(8) : random_.Between(4, 8));
  program.region_bytes =
      std::max(program.region_bytes, std::min(std::bit_ceil(size.bytes * blocks * 4), profile_.quick_region_bytes));
  program.before = {{kAllocate, 0, size.bytes},
                    {kAllocate, 1, size.bytes, blocks},
                    {kRelease, 1, 0, blocks - static_cast<std::uint32_t>(random_.Between(1, 2)), 1}};
  if (random_.OneIn(3)) program.before.push_back({kExit, 1});
  program.after = {{kFill, 0, size.bytes, blocks + 4}, {kFill, 1, size.bytes, blocks}};
  return program;
}

std::vector<Op> Generator::Wrapping(std::uint32_t calls) {
  const std::uint64_t bytes = sizes_.front();
  // A burst gets through a thread's cache to whatever is shared.
  const auto burst = static_cast<std::uint32_t>(random_.OneIn(5) ? random_.Scaled(7) : 1);
  std::vector<Op> ops = {{random_.OneIn(5) ? kRelease : kAllocate, 0, bytes}};
  for (std::uint64_t rounds = random_.Between(1, 2); rounds > 0; --rounds) {
    const auto taken = static_cast<std::uint32_t>(random_.Between(1, 3));
    ops.push_back({kAllocate, 1, bytes, taken * burst});
    for (std::uint64_t given = random_.Between(1, taken); given > 0; --given) {
      ops.push_back(
          {kRelease, 1, 0, burst, 1, random_.Among({Op::Pick::kNewest, Op::Pick::kOldest, Op::Pick::kScattered})});
    }
  }
  if (burst == 1) {
    ops.push_back({kChurn, 1, bytes, calls + 4, 1, random_.OneIn(3) ? Op::Pick::kScattered : Op::Pick::kNewest});
    return ops;
  }
  for (std::uint32_t round = 0; round < std::min(calls + 4, 300U); ++round) {
    ops.insert(ops.end(), {{kAllocate, 1, bytes, burst}, {kRelease, 1, 0, burst, 1}});
  }
  return ops;
}

Program Generator::Mutate(Program program) {
  const bool one_size = program.ending == Program::Ending::kDrain;
  sizes_ = {one_size ? program.drain_bytes : PickSize().bytes};
  threads_ = 2;
  for (const Op& op : program.concurrent) {
    if (op.bytes != 0 && op.kind <= kExit) sizes_.insert(sizes_.begin(), op.bytes);
    threads_ = std::max<std::uint8_t>(threads_, op.thread + 1);
  }
  if (random_.OneIn(4)) threads_ = std::min<std::uint8_t>(threads_ + 1, kClientThreads);
  for (std::uint64_t changes = random_.Scaled(2); changes > 0; --changes) {
    std::vector<Op>& ops = random_.OneIn(3) ? program.before : program.concurrent;
    const auto at = ops.begin() + static_cast<std::ptrdiff_t>(random_.Below(ops.size()));
    const std::uint64_t roll = ops.empty() ? 0 : random_.Below(5);
    if (roll <= 1) {
      ops.insert(roll == 0 ? ops.end() : at, MakeOp(PickThread()));
    } else if (roll == 2) {
      Op copy = *at;
      copy.thread = PickThread();
      ops.insert(at, copy);
    } else if (roll == 3) {
      at->count = random_.Among({at->count + 1, at->count - at->count / 2, std::max(at->count, 2U) - 1});
    } else {
      ops.erase(at);
    }
  }
  return program;
}

}  // namespace heaphammer::check
