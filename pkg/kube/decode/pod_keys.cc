#include "pkg/kube/decode/pod_keys.h"

#include <algorithm>
#include <array>

#include "pkg/base/text.h"
#include "pkg/json/writer.h"
#include "pkg/kube/decode/fields.h"
#include "pkg/kube/keys.h"

namespace fairlead::kube {
namespace {

// Room for the names of several hundred nodes.
constexpr size_t kLongestAnnotation = size_t{32} << 10;
constexpr size_t kLongestKey = 100;  // Of ours, by Kubernetes' rules and with a margin.

struct KnownKey {
  std::string_view key;
  bool is_label = false;
};

constexpr auto kUserKeys = std::to_array<KnownKey>({
    {keys::kQueue, true},
    {keys::kApp, true},
    {keys::kRole},
    {keys::kGangSize},
    {keys::kTopologyRequired},
    {keys::kTopologyPreferred},
    {keys::kSliceSize},
    {keys::kSliceTopologyRequired},
    {keys::kPreferredNodes},
    {keys::kPreferredRacks},
    {keys::kRelaxLocality},
    {keys::kMinCpuSpeed},
    {keys::kVcores},
    {keys::kCpuProfile},
    {keys::kRightSize},
});

constexpr std::array kWrittenKeys = {keys::kCharge, keys::kWokenAt, keys::kPreemptAt,
                                     keys::kRequest, keys::kAnswer};

// Two edits would turn most short words into "app".
size_t ForgivenEdits(std::string_view key) { return key == keys::kApp ? 1 : 2; }

}  // namespace

PodKeys::Entries::Entries(json::Value object) : object_(object) {
  for (const json::Value entry : Members()) hashes_.set(Hash(entry.Key()));
}

std::string_view PodKeys::Entries::Find(std::string_view key) const {
  return hashes_.test(Hash(key)) ? object_[key].View() : "";
}

size_t PodKeys::Entries::Hash(std::string_view key) {
  if (key.empty()) return 0;
  return ((key.size() * 31) + static_cast<unsigned char>(key[key.size() / 2])) % kHashes;
}

std::string_view PodKeys::Label(std::string_view key) const { return Trim(labels_.Find(key)); }

std::string_view PodKeys::Annotation(std::string_view key) const {
  const std::string_view value = annotations_.Find(key);
  return value.size() <= kLongestAnnotation ? Trim(value) : "";
}

std::string_view PodKeys::LabelOrAnnotation(std::string_view key) const {
  const std::string_view label = Label(key);
  return label.empty() ? Annotation(key) : label;
}

bool PodKeys::Flag(std::string_view key, bool if_absent) {
  const std::string value = Lowercase(Annotation(key));
  if (value == "true" || value == "false") return value == "true";
  if (!value.empty()) Complain(key, Annotation(key), R"(not a flag; write "true" or "false")");
  return if_absent;
}

void PodKeys::Complain(std::string_view key, std::string_view value, std::string_view advice) {
  if (!problem_.empty()) return;
  constexpr size_t kLongestQuote = 60;
  const std::string quote = std::format("{:.{}}", value, kLongestQuote);
  problem_ = std::format("{}={}{}: {}", key, json::Encoded(quote).text(),
                         quote == value ? "" : "...", advice);
}

void PodKeys::CheckKeys() {
  for (const json::Value label : labels_.Members()) CheckKey(label, /*is_label=*/true);
  for (const json::Value annotation : annotations_.Members()) {
    CheckKey(annotation, /*is_label=*/false);
  }
}

void PodKeys::CheckKey(json::Value entry, bool is_label) {
  if (!entry.Key().starts_with(keys::kPrefix) || entry.Key().size() > kLongestKey ||
      Trim(entry.View()).empty()) {
    return;
  }
  if (std::ranges::contains(kWrittenKeys, entry.Key())) return;  // Spares the edit distances.
  const auto* known = std::ranges::find(kUserKeys, entry.Key(), &KnownKey::key);
  if (known == kUserKeys.end()) {
    const std::string lower = Lowercase(entry.Key());
    const auto distance = [&](const KnownKey& other) { return EditDistance(lower, other.key); };
    known = std::ranges::min_element(kUserKeys, {}, distance);
    if (distance(*known) > ForgivenEdits(known->key)) return;
    Complain(entry.Key(), entry.View(),
             std::format("unknown key; did you mean the {} {}?",
                         known->is_label ? "label" : "annotation", known->key));
  } else if (entry.View().size() > kLongestAnnotation) {
    Complain(entry.Key(), entry.View(),
             std::format("too long; use at most {} bytes", kLongestAnnotation));
  } else if (known->is_label && !is_label && Label(known->key).empty()) {
    Complain(entry.Key(), entry.View(), "has no effect as an annotation; make it a label");
  } else if (!known->is_label && is_label && Annotation(known->key).empty()) {
    Complain(entry.Key(), entry.View(), "has no effect as a label; make it an annotation");
  }
}

}  // namespace fairlead::kube
