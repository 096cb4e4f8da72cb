
#include <string>

#include <gmock/gmock.h>

#include "pkg/json/writer.h"
#include "pkg/kube/decode.h"

namespace fairlead::kube {
namespace {

using json::Array;
using json::Object;

PodInfo Decode(const Object& annotations, const Array& conditions,
               PodOrigin origin = PodOrigin::kStored) {
  const Object metadata{
      {"uid", "u"}, {"namespace", "n"}, {"name", "p"}, {"annotations", annotations}};
  const Object pod{{"metadata", metadata}, {"status", Object{{"conditions", conditions}}}};
  return DecodePod(json::Document::Parse(pod.ToString()).value().root(), origin).value();
}

Array Condition(std::string_view type, std::string_view message) {
  return Array{Object{{"type", type}, {"status", "True"}, {"message", message}}};
}

constexpr std::string_view kStoredOverrides =
    R"({"version":1,"application":"job/etl","generation":2,"queue":"root.b",)"
    R"("formerQueues":["root.a"],"mostPriority":-5,"unknown":true})";

TEST(DecodeUpdates, ReadsOverridesFromAStoredPodsConditionAlone) {
  const Array stored = Condition("fairlead.io/overrides", kStoredOverrides);
  EXPECT_THAT(
      Decode({}, stored).overrides,
      testing::Pointee(Overrides{"job/etl", 2, "root.b", {"root.a"}, false, INT32_MIN, -5}));
  EXPECT_EQ(Decode({}, stored, PodOrigin::kAdmission).overrides, nullptr);
  EXPECT_EQ(Decode({{"fairlead.io/overrides", kStoredOverrides}}, {}).overrides, nullptr);
}

TEST(DecodeUpdates, TakesOnlyARequestInTheStatusForAnAdministrators) {
  const Object annotation{
      {"fairlead.io/request", R"({"id":"1","priority":7,"by_administrator":true})"}};
  EXPECT_THAT(Decode(annotation, {}).update_request,
              testing::Pointee(UpdateRequest{"1", UpdateRequest::SetPriority{7}, false}));
  EXPECT_THAT(Decode(annotation, Condition("fairlead.io/request", R"({"id":"2","queue":"b"})"))
                  .update_request,
              testing::Pointee(UpdateRequest{"2", UpdateRequest::Move{"b"}, true}));
}

TEST(DecodeUpdates, IgnoresWhatIsMalformedAndHoldsNoPodBackForIt) {
  for (const char* text : {"x", "[]", "{}", R"({"queue":3})", R"({"priority":3000000000})",
                           R"({"version":2,"application":"a"})"}) {
    const PodInfo pod =
        Decode({{"fairlead.io/request", text}}, Condition("fairlead.io/overrides", text));
    EXPECT_EQ(pod.update_request, nullptr) << text;
    EXPECT_EQ(pod.overrides, nullptr) << text;
    EXPECT_EQ(pod.spec.problem, "") << text;
  }
}

}  // namespace
}  // namespace fairlead::kube
