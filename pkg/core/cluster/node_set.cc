#include "pkg/core/cluster/node_set.h"

#include <algorithm>

namespace fairlead {

NodeSet::NodeSet(uint64_t id, Eligibility eligibility, NodePolicy policy, Steps& steps)
    : id_(id),
      eligibility_(std::move(eligibility)),
      policy_(policy),
      index_(std::make_shared<NodeIndex>(
          NodeIndex::Key{policy, eligibility_.profile, eligibility_.resources}, steps)) {
  index_->sets.Add(*this, in_index_);
}

void NodeSet::Add(Node& node) {
  if (node.slot >= slots_.size()) slots_.resize(node.slot + 1);
  slots_[node.slot] = true;
  ++size_;
  ++kinds_[KindOf(node)];
  if (!shares_index_) index_->Add(node);
}

void NodeSet::Remove(Node& node) {
  slots_[node.slot] = false;
  --size_;
  if (const auto kind = kinds_.find(KindOf(node)); --kind->second == 0) kinds_.erase(kind);
  if (!shares_index_) index_->Remove(node);
}

void NodeSet::Share(std::shared_ptr<NodeIndex> index) {
  index->sets.Add(*this, in_index_);
  index_ = std::move(index);
  shares_index_ = true;
}

void NodeSet::CopyNodes(const NodeSet& other) {
  slots_ = other.slots_;
  size_ = other.size_;
  kinds_ = other.kinds_;
  capacity = other.capacity;
}

Resources NodeSet::MostRoom() const {
  Resources most;
  Scan([&](const Node& node) {
    const Resources& room = node.room();
    most.cpu = std::max(most.cpu, room.cpu);
    most.memory = std::max(most.memory, room.memory);
    most.pods = std::max(most.pods, room.pods);
    for (const std::string& name : eligibility_.resources) {
      if (room.Get(name) > most.Get(name)) most.Set(name, room.Get(name));
    }
    return false;
  });
  return most;
}

NodeSet::Kinds::key_type NodeSet::KindOf(const Node& node) const {
  return {node.ClassFor(eligibility_.profile), node.info.allocatable};
}

}  // namespace fairlead
