#include "kube/informer.hpp"

#include <gmock/gmock.h>

#include <string>

namespace kube::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

// An object is a letter, which is its key, and a digit.
char letter_of(const std::string& object) { return object.front(); }

TEST(Informer, FollowsChangesAndFindsWhatANewListLacks) {
  Informer<char, std::string> informer;
  std::string heard;
  const auto feed = informer.feed(letter_of, {.changed = [&](auto& each) { heard += "+" + each; },
                                              .removed = [&](auto& each) { heard += "-" + each; },
                                              .listed = [&] { heard += "."; }});
  feed.listed({"a1", "b1", "c1"}, 1);
  feed.changed("a2");
  feed.removed("b2");
  feed.removed("z1");
  feed.listed({"a3", "d1"}, 9);
  EXPECT_EQ(heard, "+a1+b1+c1.+a2-b1+a3+d1-c1.");
  EXPECT_THAT(informer.store(), ElementsAre(Pair('a', "a3"), Pair('d', "d1")));
}

TEST(Informer, NeedsNoHandlers) {
  Informer<char, std::string> informer;
  const auto feed = informer.feed(letter_of);
  feed.listed({"a1", "b1"}, 1);
  feed.removed("a1");
  EXPECT_THAT(informer.store(), ElementsAre(Pair('b', "b1")));
}

}  // namespace
}  // namespace kube::test
