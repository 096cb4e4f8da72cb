#pragma once

// Which queue a pod goes to: placement rules, queue names and ACLs.

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/core/decisions.h"
#include "pkg/core/objects.h"
#include "pkg/core/queues/queue_tree.h"
#include "pkg/core/settings.h"

namespace fairlead {

// Who submits, and what. Identity comes from the namespace and service account alone.
struct Submitter {
  std::string ns;
  std::string user;
  std::vector<std::string> groups;
  std::string application;
  std::string queue;  // What the pod, or else its namespace, asks for; may be empty.
};

[[nodiscard]] Submitter SubmitterOf(const PodInfo& pod, const NamespaceInfo& ns, Identity identity);

// The full path of a leaf that the submitter may use, and that exists or may be created.
[[nodiscard]] std::expected<std::string, Refusal> ChooseQueue(const Submitter& submitter,
                                                              const QueueTree& tree,
                                                              const Settings& settings);

// The same for a move, which must end in the very queue that is asked for. Only an administrator's
// may go to a declared leaf that placement would not give.
[[nodiscard]] std::expected<std::string, Refusal> ChooseNamedQueue(const Submitter& submitter,
                                                                   bool by_administrator,
                                                                   const QueueTree& tree,
                                                                   const Settings& settings);

// Whether a pod that asks for `name` could mean the queue, which need not exist any more.
[[nodiscard]] bool Names(std::string_view name, std::string_view path);

}  // namespace fairlead
