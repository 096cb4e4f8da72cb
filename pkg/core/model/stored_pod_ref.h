#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "pkg/base/interned.h"
#include "pkg/core/objects.h"

namespace fairlead {

// A PodRef in little memory, as every pod keeps one: the namespace is shared, and the UID and the
// name are in one allocation.
class StoredPodRef {
  const Interned<std::string> ns_;
  const std::unique_ptr<char[]> text_;  // NOLINT(modernize-avoid-c-arrays): the views have sizes.

 public:
  StoredPodRef(const PodRef& ref, Interned<std::string>::Table& namespaces)
      : ns_(namespaces.Intern(ref.ns)),
        text_(new char[ref.uid.size() + ref.name.size()]),
        uid(text_.get(), std::ranges::copy(ref.uid, text_.get()).out),
        ns(*ns_),
        name(text_.get() + uid.size(), std::ranges::copy(ref.name, text_.get() + uid.size()).out) {}

  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for one.
  operator PodRef() const { return {std::string(uid), ns, std::string(name)}; }

  const std::string_view uid;
  const std::string& ns;
  const std::string_view name;
};

}  // namespace fairlead
