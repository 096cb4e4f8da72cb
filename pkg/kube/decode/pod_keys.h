#pragma once

#include <bitset>
#include <cstddef>
#include <string>
#include <string_view>

#include "pkg/json/reader.h"

namespace fairlead::kube {

// A pod's labels and annotations, and the first problem that was found in them.
class PodKeys {
 public:
  explicit PodKeys(json::Value metadata)
      : labels_(metadata["labels"]), annotations_(metadata["annotations"]) {}

  // Trimmed. An empty value is the same as none, since templates often leave one. So is an
  // annotation that is too long.
  [[nodiscard]] std::string_view Label(std::string_view key) const;
  [[nodiscard]] std::string_view Annotation(std::string_view key) const;
  [[nodiscard]] std::string_view LabelOrAnnotation(std::string_view key) const;

  // An annotation that is "true" or "false".
  [[nodiscard]] bool Flag(std::string_view key, bool if_absent);

  // `advice` gives the cause and the fix.
  void Complain(std::string_view key, std::string_view value, std::string_view advice);

  // Complains of keys that look meant for us and would have no effect: misspelt, too long, or a
  // label where we read an annotation, or the reverse.
  void CheckKeys();

  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  // A pod is asked for some 70 keys and has few of them, so most are ruled out without a search.
  class Entries {
   public:
    explicit Entries(json::Value object);
    [[nodiscard]] json::Children Members() const { return object_.Members(); }
    [[nodiscard]] std::string_view Find(std::string_view key) const;  // Empty if it is absent.

   private:
    static constexpr size_t kHashes = 256;
    static size_t Hash(std::string_view key);

    json::Value object_;
    std::bitset<kHashes> hashes_;  // Of its keys.
  };

  void CheckKey(json::Value entry, bool is_label);

  Entries labels_;
  Entries annotations_;
  std::string problem_;
};

}  // namespace fairlead::kube
