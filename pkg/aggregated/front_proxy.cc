#include "pkg/aggregated/front_proxy.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/http/status.h"
#include "pkg/http/unescape.h"
#include "pkg/json/reader.h"
#include "pkg/log/log.h"

namespace fairlead::aggregated {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view kConfigMap = "extension-apiserver-authentication";
// How long a CA or a name that has been withdrawn is still trusted.
constexpr std::chrono::seconds kTrustedAge{10};
// A refused certificate may be a new one, but strangers must not make us flood the API server.
constexpr std::chrono::seconds kRefusedAge{1};

// A key whose text is a JSON list. One that is absent is empty.
Result<Names> ListAt(const kube::ConfigMap::Data& data, std::string_view key) {
  const std::string_view text = http::Find(data, key);
  const auto list = json::Document::Parse(std::string(text.empty() ? "[]" : text), key);
  if (!list) return std::unexpected(list.error());
  Names names;
  for (const json::Value name : list->root().Items()) names.push_back(name.Text());
  return list->root().Checked(std::move(names));
}

// The values of the headers of those names, in the order of the names.
Names ValuesOf(const http::Request& request, const Names& headers) {
  Names values;
  for (const std::string& header : headers) {
    for (const auto& [name, value] : request.header_lines) {
      if (!value.empty() && Lowercase(name) == Lowercase(header)) values.emplace_back(value);
    }
  }
  return values;
}

std::string FirstOf(const Names& values) { return values.empty() ? "" : values.front(); }

}  // namespace

struct FrontProxy::Settings {
  std::string ca_pem;
  Names allowed_names;  // Empty allows every certificate from that CA.
  Names user_headers;
  Names uid_headers;
  Names group_headers;
  Names extra_prefixes;

  static Result<std::shared_ptr<const Settings>> Decode(const kube::ConfigMap::Data& data) {
    Settings settings{.ca_pem = std::string(http::Find(data, "requestheader-client-ca-file"))};
    if (settings.ca_pem.empty()) {
      return Fail("it has no CA; the API server needs --requestheader-client-ca-file");
    }
    for (const auto& [key, member] :
         {std::pair{"requestheader-allowed-names", &Settings::allowed_names},
          {"requestheader-username-headers", &Settings::user_headers},
          {"requestheader-uid-headers", &Settings::uid_headers},
          {"requestheader-group-headers", &Settings::group_headers},
          {"requestheader-extra-headers-prefix", &Settings::extra_prefixes}}) {
      Result<Names> names = ListAt(data, key);
      if (!names) return std::unexpected(names.error());
      settings.*member = *std::move(names);
    }
    return std::make_shared<const Settings>(std::move(settings));
  }

  [[nodiscard]] Answer<User> UserOf(const http::Request& request) const {
    const Result<std::string> caller = request.client.VerifiedName(ca_pem);
    if (!caller) {
      return Refuse(http::kUnauthorized, "only the API server may call: {}",
                    caller.error().message);
    }
    if (!allowed_names.empty() && !std::ranges::contains(allowed_names, *caller)) {
      return Refuse(http::kUnauthorized,
                    "only the API server may call: \"{}\" is not an allowed name", *caller);
    }
    User user{.name = FirstOf(ValuesOf(request, user_headers)),
              .uid = FirstOf(ValuesOf(request, uid_headers)),
              .groups = ValuesOf(request, group_headers)};
    for (const std::string& prefix : extra_prefixes) {
      for (const auto& [name, value] : request.header_lines) {
        const std::string lower = Lowercase(name);
        if (!lower.starts_with(Lowercase(prefix))) continue;
        user.extra[http::Unescape(lower.substr(prefix.size()))].emplace_back(value);
      }
    }
    return user;
  }
};

FrontProxy::FrontProxy(kube::Client& client)
    : config_maps_(client, "kube-system"), settings_(Fail("it has not been read")) {}

Answer<User> FrontProxy::Authenticate(const http::Request& request) {
  const auto by_settings_of = [&](Clock::duration age) -> Answer<User> {
    const auto settings = Current(age);
    if (settings) return (*settings)->UserOf(request);
    return Refuse(http::kUnavailable, "cannot check the caller by the ConfigMap kube-system/{}: {}",
                  kConfigMap, settings.error().message);
  };
  return by_settings_of(kTrustedAge).or_else([&](const api::Problem&) {
    return by_settings_of(kRefusedAge);
  });
}

Result<std::shared_ptr<const FrontProxy::Settings>> FrontProxy::Current(Clock::duration age) {
  const std::scoped_lock lock(mutex_);
  if (Clock::now() < read_at_ + age) return settings_;
  const auto read = config_maps_.Get(kConfigMap);
  read_at_ = Clock::now();
  std::string problem;
  if (read) {
    settings_ = Settings::Decode(read->value_or(kube::ConfigMap()).data);
    if (!settings_) problem = settings_.error().message;
  } else {
    problem = read.error().message;
    if (!settings_) settings_ = Fail("{}", problem);
  }
  if (std::exchange(logged_, problem) != problem && !problem.empty()) {
    log::Warning("front proxy problem", {{"configMap", kConfigMap}, {"error", problem}});
  }
  return settings_;
}

}  // namespace fairlead::aggregated
