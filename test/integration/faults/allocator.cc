#include "test/integration/faults/allocator.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

namespace fairlead::faults {
namespace {

// Takes the first choice and the first devices that leave enough for the later requests.
class Search {
 public:
  Search(const Requests& requests, std::vector<Gpu> gpus, const std::set<Gpu>& taken)
      : requests_(requests), gpus_(std::move(gpus)), taken_(taken) {}

  std::optional<std::vector<Allocation::Result>> Run() && {
    if (!Meet(0)) return std::nullopt;
    return std::move(results_);
  }

 private:
  bool Meet(size_t request) {
    if (request == requests_.size()) return true;
    for (size_t i = 0; i < requests_[request].size(); ++i) {
      const Choice& choice = requests_[request][i];
      const int64_t count =
          choice.all
              ? std::ranges::count_if(gpus_, [&](const Gpu& gpu) { return choice.Selects(gpu); })
              : choice.count;
      if (count > 0 && Choose(request, i, count, gpus_)) return true;
    }
    return false;
  }

  bool Choose(size_t request, size_t index, int64_t count, std::span<const Gpu> among) {
    if (count == 0) return Meet(request + 1);
    const Choice& choice = requests_[request][index];
    for (size_t i = 0; i < among.size(); ++i) {
      if (!choice.Selects(among[i]) || (!choice.admin && !IsFree(among[i]))) continue;
      results_.push_back({among[i], request, index});
      if (Choose(request, index, count - 1, among.subspan(i + 1))) return true;
      results_.pop_back();
    }
    return false;
  }

  [[nodiscard]] bool IsFree(const Gpu& gpu) const {
    return !taken_.contains(gpu) &&
           std::ranges::none_of(results_, [&](const Allocation::Result& result) {
             return result.gpu == gpu && !requests_[result.request][result.choice].admin;
           });
  }

  const Requests& requests_;
  std::vector<Gpu> gpus_;
  const std::set<Gpu>& taken_;
  std::vector<Allocation::Result> results_;
};

void AddTaken(const DeviceClaim& claim, const Allocation& allocation, std::set<Gpu>& taken) {
  for (const Allocation::Result& result : allocation.results) {
    if (!claim.ChoiceOf(result).admin) taken.insert(result.gpu);
  }
}

int64_t AdvertisedGpusLeft(const Node& node, const Layout& placed) {
  int64_t left = node.gpus;
  for (const Placed& other : placed) {
    if (other.node == &node) left -= other.pod->gpus;
  }
  return left;
}

}  // namespace

std::vector<Gpu> GpusOn(const ApiServer& api, const std::string& node) {
  std::vector<Gpu> gpus;
  int64_t newest = 0;
  for (const auto& [name, slice] : api.slices()) {
    if (slice.node != node || slice.generation < newest) continue;
    if (slice.generation > newest) gpus.clear();
    newest = slice.generation;
    gpus.insert(gpus.end(), slice.gpus.begin(), slice.gpus.end());
  }
  return gpus;
}

Requests RequestsForExtendedResource(const Pod& pod) { return {{Choice{.count = pod.gpus}}}; }

Allocator::Allocator(const ApiServer& api) : api_(&api) {
  for (const auto& [name, claim] : api.device_claims()) {
    if (!claim.allocation) continue;
    node_of_claim_[name] = claim.allocation->node;
    AddTaken(claim, *claim.allocation, taken_);
  }
}

std::optional<Allocator::Devices> Allocator::Find(const Pod& pod, const Node& node,
                                                  const Layout& placed) const {
  Devices devices;
  if (!pod.WantsDevices()) return devices;
  Requests requests;
  if (const auto pinned = node_of_claim_.find(pod.device_claim); pinned != node_of_claim_.end()) {
    if (pinned->second != node.name) return std::nullopt;
  } else if (pod.HasDeviceClaim()) {
    const DeviceClaim* claim = api_->FindDeviceClaim(pod.device_claim);
    if (claim == nullptr || !HasItsClasses(claim->requests)) return std::nullopt;
    requests = claim->requests;
  }
  const size_t of_claim = requests.size();
  if (pod.gpus > 0 && node.gpus == 0) {
    requests.push_back(RequestsForExtendedResource(pod).front());
  } else if (pod.gpus > AdvertisedGpusLeft(node, placed) && pod.gpus > 0) {
    return std::nullopt;
  }
  const auto results = Search(requests, GpusOn(*api_, node.name), taken_).Run();
  if (!results) return std::nullopt;
  for (Allocation::Result result : *results) {
    auto& allocation =
        result.request < of_claim ? devices.for_claim : devices.for_extended_resource;
    if (!allocation) allocation = Allocation{.node = node.name};
    if (result.request == of_claim) result.request = 0;
    allocation->results.push_back(std::move(result));
  }
  return devices;
}

void Allocator::Take(const Pod& pod, const Devices& devices) {
  if (devices.for_claim) {
    node_of_claim_[pod.device_claim] = devices.for_claim->node;
    AddTaken(*api_->FindDeviceClaim(pod.device_claim), *devices.for_claim, taken_);
  }
  if (devices.for_extended_resource) {
    AddTaken({.requests = RequestsForExtendedResource(pod)}, *devices.for_extended_resource,
             taken_);
  }
}

void Allocator::Release(const DeviceClaim& claim) {
  if (!claim.allocation || node_of_claim_.erase(claim.name) == 0) return;
  for (const Allocation::Result& result : claim.allocation->results) {
    if (!claim.ChoiceOf(result).admin) taken_.erase(result.gpu);
  }
}

bool Allocator::HasItsClasses(const Requests& requests) const {
  return std::ranges::all_of(requests | std::views::join, [&](const Choice& choice) {
    return api_->gpu_classes().contains(choice.gpu_class);
  });
}

}  // namespace fairlead::faults
