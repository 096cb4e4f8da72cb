// Classes, slices and claims, and the CEL in them.

#include <format>

#include <gmock/gmock.h>

#include "pkg/kube/decode.h"
#include "pkg/kube/decode/device_selectors.h"
#include "test/harness/support/json_text.h"

namespace fairlead::kube {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

ResourceSliceInfo Slice() {
  return DecodeResourceSlice(test::Parsed(R"({"metadata":{"name":"s"},"spec":{
    "driver":"gpu.nvidia.com","nodeName":"n1","pool":{"name":"n1","generation":3},"devices":[
      {"name":"gpu-0","capacity":{"memory":{"value":"80Gi"}},"attributes":{"type":{"string":"gpu"},
       "productName":{"string":"H100 && more"},"example.com/id":{"int":7},"fast":{"bool":true}}},
      {"name":"broken","taints":[{"key":"k","effect":"NoSchedule"}]},
      {"name":"part","nodeName":"n2","allowMultipleAllocations":true,"consumesCounters":[{}]}]}})")
                                 .root())
      .value();
}

// "yes" or "no" for the first of those devices, after "maybe " if it is a guess.
std::string Selects(std::string_view expression) {
  const DeviceSelector selector = ReadCel(expression);
  return std::format("{}{}", selector.is_exact ? "" : "maybe ",
                     Matches(selector.tests, Slice().devices.front().attributes) ? "yes" : "no");
}

TEST(DecodeDevices, ASliceLeavesOutTaintedDevices) {
  const ResourceSliceInfo slice = Slice();
  EXPECT_EQ(std::tie(slice.pool, slice.generation), std::tuple("gpu.nvidia.com/n1", 3));
  ASSERT_EQ(slice.devices.size(), 2);
  EXPECT_EQ(slice.devices[0].node, "n1");
  EXPECT_EQ(
      std::tie(slice.devices[1].node, slice.devices[1].is_shareable, slice.devices[1].is_partition),
      std::tuple("n2", true, true));
}

TEST(DecodeDevices, SelectorsThatCanBeRead) {
  const std::string attribute = "device.attributes['gpu.nvidia.com']";
  const std::string memory = "device.capacity['gpu.nvidia.com'].memory";
  for (const auto& [expression, answer] : std::vector<std::pair<std::string, std::string>>{
           {"device.driver == 'gpu.nvidia.com' && " + attribute + ".type == 'gpu'", "yes"},
           {"device.driver == 'gpu.nvidia.com'\n  && " + attribute + ".type == 'mig'\n", "no"},
           {R"(((device.attributes["gpu.nvidia.com"]["productName"] == "H100 && more")))", "yes"},
           {"('other' == device.driver) && (true)", "no"},
           {attribute + ".type != 'gpu'", "no"},
           {attribute + ".type in ['mig', 'gpu',]", "yes"},
           {std::format("{0}.type == 'mig' || {0}.type == 'vfio'", attribute), "no"},
           {attribute + ".fast", "yes"},
           {"!" + attribute + ".fast", "no"},
           {"device.attributes['example.com'].id >= 7", "yes"},
           {"device.attributes['example.com'].id < 7", "no"},
           {memory + ".compareTo(quantity('80Gi')) >= 0", "yes"},
           {memory + ".isGreaterThan(quantity('80Gi'))", "no"}}) {
    EXPECT_EQ(Selects(expression), answer) << expression;
  }
}

TEST(DecodeDevices, WhatCannotBeReadOnlyEverSelectsMore) {
  for (const std::string expression :
       {"device.driver.startsWith('x')", "device.driver == 'x' && false || true",
        "device.driver == 'x' && false ? false : true", "!(device.driver == 'x' && true)",
        "device.driver == 'x' == false", "device.driver == 'a\\'' || true",
        "true // && device.driver == 'x'", "(device.driver == 'x') || (1 < 2)",
        "device.driver == 'x", "((", ")(", "device.attributes[", ""}) {
    EXPECT_EQ(Selects(expression), "maybe yes") << expression;
  }
  EXPECT_EQ(Selects("device.driver == 'x' && device.driver.startsWith('x')"), "maybe no");
  EXPECT_EQ(Selects(std::string(5'000, '(') + "true" + std::string(5'000, ')')), "maybe yes");
}

Result<ResourceClaimInfo> ClaimWith(std::string_view patch) {
  return DecodeResourceClaim(test::Parsed(test::Merged(R"({"metadata":{"namespace":"ns","name":"c"},
    "spec":{"devices":{"requests":[
      {"name":"watch","exactly":{"deviceClassName":"gpu","allocationMode":"All","adminAccess":true}},
      {"name":"work","firstAvailable":[{"name":"big","deviceClassName":"h100","count":9223372036854775807},
                                       {"name":"small","deviceClassName":"t4"}]}]}}})",
                                                       patch))
                                 .root());
}

TEST(DecodeDevices, AnAllocationFindsItsClassThroughTheRequest) {
  const ResourceClaimInfo claim = ClaimWith(R"({"status":{"allocation":{"devices":{"results":[
      {"request":"watch","driver":"d","pool":"p","device":"0","adminAccess":true},
      {"request":"work/small","driver":"d","pool":"p","device":"1"}]}}}})")
                                      .value();
  EXPECT_THAT(claim.allocation.value().devices, ElementsAre(AllocatedDevice{"d/p", "1", "t4"}));
  EXPECT_TRUE(claim.requests.at(0).at(0).takes_all && claim.requests.at(0).at(0).is_admin);
  EXPECT_EQ(claim.requests.at(1).at(0).count, 1'000'000);
  EXPECT_EQ(claim.requests.at(1).at(1).count, 1);
  EXPECT_THAT(ClaimWith(R"({"status":{"allocation":{"devices":{"results":[{"request":"x"}]}}}})")
                  .error()
                  .message,
              HasSubstr("results[0].request: the claim has no such request"));
}

TEST(DecodeDevices, ConstraintsMakeAClaimAGuess) {
  const auto is_exact = [](std::string_view patch) {
    return ClaimWith(patch).value().requests.at(1).at(1).selector.is_exact;
  };
  EXPECT_TRUE(is_exact("{}"));
  EXPECT_FALSE(is_exact(R"({"spec":{"devices":{"constraints":[{"matchAttribute":"a/numa"}]}}})"));
}

TEST(DecodeDevices, OnlyAClaimThatWasMadeForAPodNamesIt) {
  const auto pod_of = [](std::string_view annotations) {
    return ClaimWith(
               std::format(
                   R"({{"metadata":{{"ownerReferences":[{{"kind":"Pod","uid":"u"}}],"annotations":{}}}}})",
                   annotations))
        .value()
        .pod_uid;
  };
  EXPECT_THAT(pod_of("{}"), IsEmpty());
  EXPECT_EQ(pod_of(R"({"resource.kubernetes.io/pod-claim-name":"gpu"})"), "u");
  EXPECT_EQ(pod_of(R"({"resource.kubernetes.io/extended-resource-claim":"true"})"), "u");
}

TEST(DecodeDevices, ABoundPodsClaimsComeFromItsSpecAndItsStatus) {
  const PodInfo pod = DecodePod(test::Parsed(R"({"metadata":{"uid":"u","namespace":"ns","name":"p"},
    "spec":{"nodeName":"n","resourceClaims":[{"name":"a","resourceClaimName":"named"},
      {"name":"b","resourceClaimTemplateName":"t"},{"name":"c","resourceClaimTemplateName":"t"},
      {"name":"needless","resourceClaimTemplateName":"t"}]},
    "status":{"resourceClaimStatuses":[{"name":"b","resourceClaimName":"p-b"},{"name":"needless"}],
              "extendedResourceClaimStatus":{"resourceClaimName":"p-extended"}}})")
                                    .root())
                          .value();
  EXPECT_THAT(pod.resource_claims, ElementsAre(PodClaim{"a", "named"}, PodClaim{"b", "p-b", "t"},
                                               PodClaim{"c", "", "t"}, PodClaim{"", "p-extended"}));
}

}  // namespace
}  // namespace fairlead::kube
