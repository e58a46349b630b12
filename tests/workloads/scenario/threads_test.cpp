#include "tests/workloads/scenario/play.h"

namespace heaphammer::scenario {
namespace {

TEST(ThreadsTest, TakeTurnsAsWrittenAndShareVariablesThroughCollections) {
  EXPECT_THAT(Play("class Node { long value; Node next; static int made; Node(long v, Node n) { value = v; next = n; "
                   "made++ } }\n"
                   "head = null\n"
                   "repeat 50 as i {\n"
                   "  thread even { head = new Node(2 * i, head); junk = new byte[100k] }\n"
                   "  thread odd { head = new Node(2 * i + 1, head); gc minor }\n"
                   "}\n"
                   "sum = 0; first = head.value\n"
                   "while head != null { sum += head.value; head = head.next }\n"
                   "print first, sum, Node.made")
                  .output,
              ElementsAre("99 4950 100"));
}

TEST(ThreadsTest, BlockedThreadsGetTheLockInTheOrderOfAsking) {
  EXPECT_THAT(Play("method enter(o, name) { held = new Object; lock o; print name, held; unlock o }\n"
                   "a = new Object; lock a\n"
                   "thread y { enter(a, \"y\") }; thread x { enter(a, \"x\") }\n"
                   "gc full; print \"main\"; unlock a; print \"end\"",
                   {"-XX:-DoEscapeAnalysis"})
                  .output,
              ElementsAre("y blocks until the lock is free", "x blocks until the lock is free", "main",
                          "y goes on with the lock", "y Object", "x goes on with the lock", "x Object", "end"));
}

TEST(ThreadsTest, AWaiterGoesOnWhenNotifiedOrTimesOutWhenNothingElseCanRun) {
  EXPECT_THAT(Play("a = new Object\nthread t { lock a; wait a; print 1; unlock a }\n"
                   "lock a; notify a; print 0; unlock a\n"
                   "thread t { lock a; wait a; unlock a }\nthread t { print 2 }")
                  .output,
              ElementsAre("t waits to be notified", "t was notified", "t blocks until the lock is free", "0",
                          "t goes on with the lock", "1", "t waits to be notified",
                          "t was not notified, and its wait times out", "2"));
}

TEST(ThreadsTest, ABlockedThreadsVariablesAreRoots) {
  EXPECT_THAT(
      Play("native w = null\nmethod hold(o) { mine = new Object; w = weak mine; lock o }\n"
           "a = new Object; lock a; thread t { hold(a) }; gc full; why w")
          .output,
      ElementsAre(testing::_, "w: the variable mine of hold (Object)", "t is still waiting when the scenario ends"));
}

TEST(ThreadsTest, ABiasThatIsHeldBecomesAThinLockOfItsOwner) {
  const Played played = Play("a = new Object; thread t { lock a }; header a; hash a; thread t { unlock a }; header a",
                             {"-XX:+UseBiasedLocking"});
  EXPECT_THAT(played.output, ElementsAre(testing::EndsWith("(t)"), HasSubstr("inflated")));
  EXPECT_EQ(played.stats().locks.revocations, 1U);
}

TEST(ThreadsTest, RunOutOfMemoryAtTheirOwnLine) {
  EXPECT_EQ(Play("thread a { x = 1 }\nthread b {\nx = new byte[1g] }").outcome.out_of_memory->line, 3U);
}

TEST(ThreadsTest, Mistakes) {
  const std::string held = "a = new Object; b = new Object; lock a\n";
  for (const auto& [source, message] : std::vector<std::pair<std::string, std::string>>{
           {"thread t { unlock a }", "2: 'a' is not locked by thread t"},
           {"thread t { lock b; lock a }\nlock b", "3: deadlock"},
           {"thread t { lock a }\nthread t { }", "3: thread t is still blocked at line 2"},
           {"thread t { lock a\nprint 1 / 0 }\nwait a", "3: division by zero"},
           {"native n = a\nclass C { static { lock n } }\nthread t { c = new C }", "3: a thread cannot block"},
           {"thread t { thread u { } }", "2: a thread's block belongs outside"},
           {"method f() { thread t { } }", "2: a thread's block belongs outside"},
           {"thread main { }", "2: 'main' is the thread"},
       }) {
    EXPECT_THAT(MistakeIn(held + source), testing::StartsWith("t.heap:" + message));
  }
  EXPECT_THAT(MistakeIn("thread t { }", {}, Regime::kCounting), HasSubstr("use --reclaim gc"));
}

}  // namespace
}  // namespace heaphammer::scenario
