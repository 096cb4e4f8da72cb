#pragma once

// The codecs of the value types that the manual defines.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/time.h"
#include "pkg/config/limits.h"
#include "pkg/config/yaml/codec.h"
#include "pkg/core/settings.h"

namespace fairlead::config::types {

[[nodiscard]] Codec<bool> Boolean();
[[nodiscard]] Codec<double> Number(double least, double most);
[[nodiscard]] Codec<int64_t> Integer(int64_t least = 0, int64_t most = kMaxCount);
[[nodiscard]] Codec<int32_t> Priority();
[[nodiscard]] Codec<Duration> Time(Duration least = Duration::zero());
[[nodiscard]] Codec<std::string> Text(const std::string& type,
                                      Result<std::string> (*parse)(std::string_view));
[[nodiscard]] Codec<std::vector<std::string>> Names();
[[nodiscard]] Codec<int64_t> PositiveAmount(std::string_view resource);

// Which portions a ResourceSpec may hold. Each allows those before it too.
enum class Portions : uint8_t { kAmounts, kPercentages, kWeights };
[[nodiscard]] Codec<ResourceSpec> ResourceMap(Portions allowed);

[[nodiscard]] Codec<Selector> LabelSelector();
[[nodiscard]] Codec<std::vector<Selector>> LabelSelectors();  // One, or a list of them.

}  // namespace fairlead::config::types
