#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

using Step = std::pair<std::string, MarkWord>;

// Repeats the experiments that markword.json records, each on a fresh object.
template <class M>
class Experiments {
 public:
  explicit Experiments(const HeapOptions& options) : rig_(options) {}

  std::vector<Step> Run(const std::string& name) {
    steps_.clear();
    object_ = m_.template New<Link>();
    Note("fresh");
    if (name == "hash") Hash("hashed");
    if (name == "ageing") Age();
    if (name == "ageing with a hash") AgeWithAHash();
    if (name == "lock") LockTwice();
    if (name == "hash after unlocking") {
      Within("locked", [] {});
      Hash("hashed");
    }
    if (name == "hash while locked") Within("locked", [&] { Hash("hashed"); });
    if (name == "lock a hashed object") {
      Hash("hashed");
      Within("locked", [&] { Hash("hash read again"); });
    }
    if (name == "two threads in turn") TakeTurns();
    if (name == "contention") Contend();
    if (name == "wait") WaitAndCollect();
    return steps_;
  }

 private:
  void Note(const std::string& step) { steps_.emplace_back(step, m_.MarkOf(object_)); }

  void Hash(const std::string& step) {
    m_.IdentityHash(object_);
    Note(step);
  }

  template <class Body>
  void Within(const std::string& step, Body body) {
    {
      const Locked locked(m_, object_);
      Note(step);
      body();
    }
    Note("unlocked");
  }

  void Age() {
    for (int count = 1; count <= 16; ++count) {
      rig_.Minor();
      if (count <= 2 || count == 15) Note("after minor collection " + std::to_string(count));
    }
    Note("promoted");
    rig_.Full();
    Note("after full collection");
  }

  void AgeWithAHash() {
    Hash("hashed");
    rig_.Minor();
    rig_.Minor();
    Note("after minor collection 2");
    rig_.Full();
    Note("after full collection");
  }

  void LockTwice() {
    Within("locked", [&] {
      const Locked again(m_, object_);
      Note("locked recursively");
    });
  }

  std::jthread StartSecond(const Global<Link>& shared) {
    return std::jthread([&] {
      M second(rig_.heap);
      const Locked locked(second, second.Get(shared));
      steps_.emplace_back("locked by the second", second.MarkOf(second.Get(shared)));
    });
  }

  void Join(std::jthread second) {
    {
      const Blocking blocked(m_);
      second.join();
    }
    Note("unlocked");
  }

  void TakeTurns() {
    const Global<Link> shared(m_, object_);
    m_.Lock(object_);
    Note("locked by the first");
    m_.Unlock(object_);
    Join(StartSecond(shared));
  }

  void Contend() {
    const Global<Link> shared(m_, object_);
    m_.Lock(object_);
    Note("locked by the first");
    std::jthread second = StartSecond(shared);
    while (m_.MarkOf(object_).state() != MarkWord::State::kInflated) m_.Poll();
    Note("second is blocked");
    m_.Unlock(object_);
    Join(std::move(second));
  }

  void WaitAndCollect() {
    Within("locked", [&] {
      m_.Notify(object_);
      Note("after notify");
      EXPECT_FALSE(m_.Wait(object_, std::chrono::milliseconds(1)));
      Note("after wait");
    });
    rig_.Full();
    Note("after full collection");
  }

  Rig<M> rig_;
  M& m_ = rig_.m;
  Local<Link> object_{m_};
  std::vector<Step> steps_;
};

// What a word says that does not vary from run to run.
std::string Meaning(MarkWord mark) {
  const std::string age = " age " + std::to_string(mark.age());
  if (mark.state() == MarkWord::State::kThin) return "thin";
  if (mark.state() == MarkWord::State::kInflated) return "inflated";
  if (mark.state() == MarkWord::State::kUnlocked) return (mark.hash() != 0 ? "hashed" : "unlocked") + age;
  return (mark.thread() != 0 ? "biased" : "biasable") + age + " epoch " + std::to_string(mark.epoch());
}

template <class M>
void ExpectHotSpotsWords(const HeapOptions& options, const nlohmann::json& observations) {
  Experiments<M> experiments(options);
  std::vector<Step> ours;
  std::size_t next = 0;
  for (const nlohmann::json& seen : observations) {
    if (seen["step"] == "fresh") {
      ours = experiments.Run(seen["experiment"]);
      next = 0;
    }
    const auto& [step, mark] = ours.at(next++);
    EXPECT_EQ(step, seen["step"].get<std::string>());
    EXPECT_EQ(Meaning(mark), Meaning(MarkWord(std::stoull(seen["mark"].get<std::string>(), nullptr, 16)))) << seen;
  }
}

TEST(MarkWords, GoThroughHotSpotsTransitions) {
  const auto measured = nlohmann::json::parse(std::ifstream(HEAPHAMMER_SOURCE_DIR "/tests/hotspot/markword.json"));
  int tested = 0;
  for (const nlohmann::json& config : measured["configs"]) {
    if (config["bit_layout"] != "classic") continue;
    HeapOptions options = OptionsFrom(kSmallFixed);
    options.jdk = config["jdk"];
    options.biased_locking = config["observations"][0]["state"] == "biasable";
    (options.needs_general_model() ? ExpectHotSpotsWords<GeneralMutator>
                                   : ExpectHotSpotsWords<Mutator>)(options, config["observations"]);
    ++tested;
  }
  EXPECT_EQ(tested, 4);
}

TEST(Locks, OnlyTheHolderMayUnlockWaitOrNotify) {
  Rig rig(kSmallFixed);
  const Local object(rig.m, rig.m.New<Link>());
  EXPECT_THROW(rig.m.Unlock(object), std::logic_error);
  EXPECT_THROW(rig.m.Wait(object), std::logic_error);
  EXPECT_THROW(rig.m.NotifyAll(object), std::logic_error);
}

TEST(Locks, AMonitorDoesNotKeepItsObjectAliveAndDeflatesWithItsHash) {
  Rig rig(kSmallFixed);
  Mutator& m = rig.m;
  const auto inflate = [&](const Local<Link>& object) {
    const Locked locked(m, object);
    return m.IdentityHash(object);
  };
  inflate(Local(m, m.New<Link>()));
  const Local kept(m, m.New<Link>());
  const std::uint32_t hash = inflate(kept);
  rig.Minor();
  EXPECT_EQ(rig.heap.Stats().usage.used_bytes(), 24);
  rig.heap.DeflateIdleMonitors();
  EXPECT_EQ(rig.heap.Stats().locks.deflations, 2);
  EXPECT_EQ(m.MarkOf(kept), MarkWord::Fresh().WithHash(hash).Older());
}

TEST(Locks, ManyRevocationsRebiasAClassAndThenEndItsBiasing) {
  Rig<GeneralMutator> rig(std::string(kSmallFixed) + "-XX:+UseBiasedLocking");
  const Global<Array<Link>> shared(rig.m, rig.m.NewArray<Link>(100));
  const auto lock_all = [&](GeneralMutator& m) {
    for (int index = 0; index < 100; ++index) const Locked locked(m, m.Get(m.Get(shared), index));
  };
  const auto lock_all_elsewhere = [&] {
    const Blocking blocked(rig.m);
    const std::jthread other([&] {
      GeneralMutator m(rig.heap);
      lock_all(m);
    });
  };
  for (int index = 0; index < 100; ++index) {
    const Ref<Link> link = rig.m.New<Link>();
    rig.m.Set(rig.m.Get(shared), index, link);
  }
  lock_all(rig.m);
  lock_all_elsewhere();
  EXPECT_EQ(rig.heap.Stats().locks.revocations, 20);
  EXPECT_EQ(Meaning(rig.m.MarkOf(rig.m.Get(rig.m.Get(shared), 99))), "biased age 0 epoch 1");
  lock_all_elsewhere();
  EXPECT_EQ(rig.heap.Stats().locks.revocations, 40);
  EXPECT_EQ(Meaning(rig.m.MarkOf(rig.m.Get(rig.m.Get(shared), 99))), "unlocked age 0");
}

// Threads take turns in a ring by wait and notify, and add to shared counters, while everything keeps moving.
template <class M>
void LockHashAndWait(const std::string& flags) {
  constexpr int kThreads = 8;
  constexpr int kTurns = 250;
  constexpr int kCounters = 5;
  ReserveThreads(kThreads);
  Heap heap(OptionsFrom("-Xmx2m -Xmn192k " + flags));
  M main(heap);
  // One of these dies before each full collection, so all that is shared slides down.
  const Global<Array<Link>> ballast(main, main.template NewArray<Link>(kThreads * kTurns));
  for (int index = 0; index < kThreads * kTurns; ++index) {
    const Ref<Link> link = main.template New<Link>();
    main.Set(main.Get(ballast), index, link);
  }
  const Global<Array<Link>> shared(main, main.template NewArray<Link>(kCounters + 1));
  for (int index = 0; index <= kCounters; ++index) {
    const Ref<Link> link = main.template New<Link>();
    main.Set(main.Get(shared), index, link);
  }
  main.Collect(CollectionKind::kFull);
  std::array<std::atomic<std::uint32_t>, kCounters> hashes{};
  {
    const Blocking blocked(main);
    RunOnThreads(kThreads, [&](int thread) {
      M m(heap);
      const Local baton(m, m.Get(m.Get(shared), kCounters));
      for (int turn = 0; turn < kTurns; ++turn) {
        const Local counter(m, m.Get(m.Get(shared), turn % kCounters));
        {
          const Locked locked(m, counter);
          const std::int32_t before = m.Get(counter, Link::kValue);
          m.Set(m.Get(ballast), turn * kThreads + thread, nullptr);
          m.Collect(CollectionKind::kFull);
          m.Set(counter, Link::kValue, before + 1);
        }
        const std::uint32_t hash = m.IdentityHash(counter);
        const std::uint32_t former = hashes[turn % kCounters].exchange(hash);
        EXPECT_TRUE(former == 0 || former == hash);

        const Locked locked(m, baton);
        while (m.Get(baton, Link::kValue) % kThreads != thread) m.Wait(baton);
        m.Set(baton, Link::kValue, m.Get(baton, Link::kValue) + 1);
        m.NotifyAll(baton);
      }
    });
  }
  std::int64_t total = 0;
  for (int index = 0; index < kCounters; ++index) total += main.Get(main.Get(main.Get(shared), index), Link::kValue);
  EXPECT_EQ(total, kThreads * kTurns);
}

TEST(Locks, EightThreadsLoseNoUpdateThroughThousandsOfCollections) {
  LockHashAndWait<Mutator>("");
  LockHashAndWait<GeneralMutator>("-XX:+UseBiasedLocking");
}

}  // namespace
}  // namespace heaphammer
