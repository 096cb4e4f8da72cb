// The containers that keep 150,000 pods small.

#include <array>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <utility>

#include <gmock/gmock.h>

#include "pkg/base/boxed.h"
#include "pkg/base/interned.h"
#include "pkg/base/pointer_table.h"
#include "pkg/base/shared_value.h"

namespace fairlead {
namespace {

TEST(Boxed, CopiesAndComparesItsValue) {
  const Boxed<int> one = 1;
  Boxed<int> copy = one;
  EXPECT_EQ(copy, one);
  *copy = 2;
  EXPECT_EQ(*one, 1);
  EXPECT_NE(copy, one);
  copy.reset();
  EXPECT_NE(copy, one);
  EXPECT_EQ(copy, Boxed<int>());
  EXPECT_EQ(copy.value_or(3), 3);
}

TEST(SharedValue, SharesOnlyWhatIsEqual) {
  const SharedValue<std::string> first("a");
  SharedValue<std::string> equal("a");
  SharedValue<std::string> other("b");
  equal.ShareIfEqual(first);
  other.ShareIfEqual(first);
  EXPECT_EQ(&*equal, &*first);
  EXPECT_EQ(*other, "b");
  EXPECT_EQ(SharedValue<std::string>(), SharedValue<std::string>(""));
}

TEST(Interned, KeepsOneCopyUntilTheLastHolderGoes) {
  using Value = std::shared_ptr<int>;  // Its count tells how many copies there are.
  const Value value = std::make_shared<int>();
  Interned<Value>::Table table;
  Interned<Value> first = table.Intern(value);
  Interned<Value> second = table.Intern(value);
  EXPECT_EQ(value.use_count(), 2);
  first = {};
  EXPECT_EQ(*first, nullptr);
  second = table.Intern(*second);
  EXPECT_EQ(*second, value);
  second = {};
  EXPECT_EQ(value.use_count(), 1);
}

// Three items share each hash. The table fills and drains by turns, so it also grows and shrinks.
TEST(PointerTable, AgreesWithASet) {
  std::array<int, 300> items{};
  std::minstd_rand random;
  PointerTable<int> table;
  std::set<int*> model;
  for (int step = 0; step < 20'000; ++step) {
    const size_t index = random() % items.size();
    int& item = items.at(index);
    const bool is_filling = step / 2'500 % 2 == 0;
    const int* found = table.Find(index / 3, [&](const int& other) { return &other == &item; });
    ASSERT_EQ(found, model.contains(&item) ? &item : nullptr) << step;
    if (found == nullptr && is_filling) {
      table.Insert(index / 3, &item);
      model.insert(&item);
    } else if (found != nullptr && (!is_filling || random() % 4 == 0)) {
      table.Erase(index / 3, item);
      model.erase(&item);
    }
    ASSERT_EQ(table.empty(), model.empty()) << step;
    if (step % 100 != 0) continue;
    std::multiset<int*> visited;
    table.ForEach([&](int& other) { visited.insert(&other); });
    ASSERT_THAT(visited, testing::ElementsAreArray(model)) << step;
  }
}

TEST(PointerTable, DestroysAnOwnedItemThatIsErased) {
  PointerTable<int, std::shared_ptr<int>> table;
  const auto item = std::make_shared<int>();
  table.Insert(1, item);
  table.Erase(1, *item);
  EXPECT_EQ(item.use_count(), 1);
}

}  // namespace
}  // namespace fairlead
