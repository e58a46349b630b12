#include "tests/workloads/scenario/play.h"
#include "workloads/scenario/limits.h"

namespace heaphammer::scenario {
namespace {

using Mistakes = std::vector<std::pair<std::string, std::string>>;

// Each source starts on line 2.
void ExpectMessages(const Mistakes& mistakes) {
  for (const auto& [source, message] : mistakes) {
    EXPECT_THAT(MistakeIn("class Node { int id; Node next; byte[] data; const int MAX = 1; }\n" + source),
                testing::StartsWith("t.heap:" + message))
        << source.substr(0, 100);
  }
}

TEST(MistakesTest, InSyntax) {
  ExpectMessages({
      {"a = new Node b", "2: expected the end of the statement, but found 'b'"},
      {"\n\ngc major", "4: expected 'minor' or 'full', but found 'major'"},
      {"a =", "2: expected a value, but found the end of the line"},
      {"repeat 2 {\na = null\n", "2: this block has no closing '}'"},
      {"}", "2: this '}' closes nothing"},
      {"a = new byte[4mb]", "2: number: '4mb' is not a whole number"},
      {"a = new byte[1.5m]", "2: '1.5m' is not a number"},
      {"a = new byte[1,024]", "2: expected ']', but found ','"},
      {"a = 9223372036854775808", "2: number: '9223372036854775808' is too large"},
      {"a = new int", "2: expected '[' and a length"},
      {"print \"open", "2: the text has no closing quote"},
      {"a = \xE2\x80\x9C", "2: unexpected byte 0xE2"},
      {"repeat 1 { class B {} }", "2: 'class' belongs at the top level"},
      {"flags Xmx4m", "2: each flag starts with '-'"},
      {"prob a", "2: expected a statement"},
      {std::string("a\0=\0", 4), "1: the file is binary or UTF-16"},
  });
}

TEST(MistakesTest, InNames) {
  ExpectMessages({
      {"probe a", "2: unknown name 'a'"},
      {"big = null\nprobe Big", "3: unknown name 'Big'; did you mean 'big'?"},
      {"a = new node", "2: unknown class 'node'; did you mean 'Node'?"},
      {"class B { string name; }", "2: unknown class 'string'"},
      {"a = new Node\nrepeat 0 { a.nxt = a }", "3: unknown field 'nxt'"},
      {"class Node {}", "2: class 'Node' is already declared"},
      {"class B { int x;\nlong x; }", "3: class B has two fields named 'x'"},
      {"class A extends B {}\nclass B extends A {}", "2: class A extends itself"},
      {"\nflags -XX:+UseG1GC", "3: "},
      {"flags -Xmx8m -Xmn9m", "2: the young size"},
  });
}

TEST(MistakesTest, AtRunTime) {
  ExpectMessages({
      {"a = new Node\na.next.next = a", "3: null dereference: 'a.next' is null"},
      {"xs = null\na = xs[0]", "3: null dereference: 'xs' is null"},
      {"xs = new Object[2]\nxs[2] = null", "3: index 2 is out of bounds: 'xs' has length 2"},
      {"xs = new int[2]\nprint xs[-1]", "3: index -1 is out of bounds"},
      {"xs = new int[-1]", "2: expected an array's length"},
      {"xs = new int[2]\nxs.next = null", "3: 'xs' is an object of class int[], which has no field 'next'"},
      {"xs = new int[2]\nxs.length = 3", "3: an array's length cannot be assigned to"},
      {"a = new Node\na[0] = 1", "3: 'a' is an object of class Node, not an array"},
      {"a = new Node\na.data = a", "3: cannot store an object of class Node where the type is byte[]"},
      {"a = new Node\na.next = 1", "3: cannot store 1 where the type is Node"},
      {"a = new Node\na.id = null", "3: cannot store null where the type is int"},
      {"xs = new byte[1]\nxs[0] = xs", "3: cannot store an object of class byte[] where the type is byte"},
      {"Node.MAX = 2", "2: 'MAX' is a constant"},
      {"print Node.id", "2: class Node declares no static field 'id'"},
      {"print 1 / 0", "2: division by zero"},
      {"print 1 + null", "2: expected a number, but found null"},
      {"a = 1\nprobe a", "3: 'a' is 1, not an object"},
      {"a = new Node\nif a { }", "3: expected a condition"},
      {"a = new Node\nb = get a", "3: 'a' is an object of class Node, not a reference"},
      {"a = new Node\nb = weak a in a", "3: expected a queue"},
      {"repeat -1 {\n}", "2: expected a count of rounds"},
  });
}

TEST(MistakesTest, PastTheLimits) {
  const std::size_t deep = 100'000;
  ExpectMessages({
      {"a = " + Repeated("(", deep), "2: nested more than 200 deep"},
      {"a = " + Repeated("-", deep), "2: nested more than 200 deep"},
      {"a = " + Repeated("new(", deep), "2: nested more than 200 deep"},
      {Repeated("repeat 1 {", deep), "2: nested more than 200 deep"},
      {Repeated("a", 256) + " = null", "2: a word is longer than 255"},
  });
  EXPECT_EQ(MistakeIn(Repeated("repeat 1 {", 150) + Repeated("}", 150)), "");
  EXPECT_EQ(MistakeIn(std::string(kMaxFileBytes + 1, ' ')), "t.heap: a scenario may be at most 32 MiB");
}

TEST(MistakesTest, AFileThatIsEmptyOrCannotBeRead) {
  EXPECT_EQ(MistakeIn("# Nothing yet.\n"), "t.heap:1: the file has no statement or declaration");
  EXPECT_THAT([] { Load("missing.heap"); }, testing::ThrowsMessage<std::invalid_argument>(HasSubstr("No such file")));
  EXPECT_THAT([] { Load("."); }, testing::ThrowsMessage<std::invalid_argument>(HasSubstr("Is a directory")));
}

}  // namespace
}  // namespace heaphammer::scenario
