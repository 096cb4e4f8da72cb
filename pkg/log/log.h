#pragma once

// Structured logs on standard error, one JSON object per line. Thread-safe. The message is a
// constant, and whatever varies goes into fields:
//
//   log::Warning("bind failed", {{"pod", name}, {"error", error.message}});

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "pkg/json/writer.h"

namespace fairlead::log {

enum class Level : uint8_t { kDebug, kInfo, kWarning, kError };

using Fields = std::initializer_list<json::Object::Member>;

void SetLevel(Level level);  // kInfo until it is set.

void Debug(std::string_view message, Fields fields = {});
void Info(std::string_view message, Fields fields = {});
void Warning(std::string_view message, Fields fields = {});
void Error(std::string_view message, Fields fields = {});

}  // namespace fairlead::log
