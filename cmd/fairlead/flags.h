#pragma once

// Kinds of flag, each with its check. Only command_line.cc includes this, since CLI11 is slow to
// compile.

#include <chrono>
#include <initializer_list>
#include <map>
#include <string>

#include <CLI/CLI.hpp>

#include "pkg/base/result.h"
#include "pkg/base/time.h"
#include "pkg/config/values.h"

namespace fairlead::cmd {

// A flag for a type with Parse and ToString.
template <class T>
CLI::Option* AddParsed(CLI::App& command, const std::string& flag, T& value,
                       const std::string& help) {
  const auto store = [&value, flag](const std::string& text) {
    const Result<T> parsed = T::Parse(text);
    if (!parsed) throw CLI::ValidationError(flag, parsed.error().message);
    value = *parsed;
  };
  return command.add_option_function<std::string>(flag, store, help)->default_str(value.ToString());
}

template <class T>
CLI::Option* AddChoice(CLI::App& command, const std::string& flag, T& value,
                       const std::map<std::string, T>& choices, const std::string& help) {
  const auto store = [&value, choices](const std::string& name) { value = choices.at(name); };
  return command.add_option_function<std::string>(flag, store, help)->check(CLI::IsMember(choices));
}

CLI::Option* AddFile(CLI::App& command, const std::string& flag, auto& path,
                     const std::string& help) {
  const auto store = [&path, flag](const std::string& text) {
    if (text.empty()) throw CLI::ValidationError(flag, "the file name is empty");
    path = text;
  };
  return command.add_option_function<std::string>(flag, store, help)->type_name("FILE");
}

inline CLI::Option* AddName(CLI::App& command, const std::string& flag, std::string& name,
                            const std::string& help) {
  const auto not_empty = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
  return command.add_option(flag, name, help)->type_name("NAME")->check(not_empty);
}

inline void AddNumber(CLI::App& command, const std::string& flag, double& number, double least,
                      double most, const std::string& help) {
  // CLI::Range lets NaN pass.
  const auto in_range = [=](const std::string& text) {
    const Result<double> parsed = config::ParseNumber(text, least, most);
    return parsed ? "" : parsed.error().message;
  };
  command.add_option(flag, number, help)->type_name("N")->check(in_range)->capture_default_str();
}

inline void AllOrNone(std::initializer_list<CLI::Option*> options) {
  for (CLI::Option* option : options) {
    for (CLI::Option* other : options) {
      if (other != option) option->needs(other);
    }
  }
}

// The positional argument NS/NAME.
inline void AddQualifiedName(CLI::App& command, std::string& ns, std::string& name,
                             const std::string& help, const std::string& advice) {
  const auto store = [&ns, &name, advice](const std::string& text) {
    const size_t slash = text.find('/');
    if (slash == std::string::npos || slash == 0 || slash + 1 == text.size()) {
      throw CLI::ValidationError("name", advice);
    }
    ns = text.substr(0, slash);
    name = text.substr(slash + 1);
  };
  command.add_option_function<std::string>("name", store, help)->type_name("NS/NAME")->required();
}

inline void AddTimeout(CLI::App& command, Duration& timeout) {
  const auto store = [&timeout](int seconds) { timeout = std::chrono::seconds(seconds); };
  command.add_option_function<int>("--seconds", store, "How long to wait")
      ->type_name("N")
      ->check(CLI::Range(1, 86'400))
      ->default_str(std::to_string(timeout / std::chrono::seconds(1)));
}

}  // namespace fairlead::cmd
