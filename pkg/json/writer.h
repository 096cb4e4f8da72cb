#pragma once

// Compact JSON, built from literals:
//
//   json::Object reply{{"Error", ""}, {"Node", json::Object{{"name", name}, {"cpus", 4}}}};
//   reply.Add("NodeNames", json::Array::Of(names));
//   return reply.ToString();

#include <concepts>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace fairlead::json {

class Array;
class Object;

// One value, already written. Whatever has a JSON form converts to it.
class Encoded {
 public:
  // NOLINTBEGIN(google-explicit-constructor): the conversions are what makes literals work.
  Encoded(std::nullptr_t) : text_("null") {}
  Encoded(std::string_view text);  // Invalid UTF-8 becomes U+FFFD.
  Encoded(const std::string& text) : Encoded(std::string_view(text)) {}
  Encoded(const char* text) : Encoded(std::string_view(text)) {}
  Encoded(double number);  // Null unless it is finite.
  template <std::integral T>
  Encoded(T number) : text_(std::to_string(number)) {}
  Encoded(bool flag) : text_(flag ? "true" : "false") {}
  template <class T>
  Encoded(const std::optional<T>& value) : Encoded(value ? Encoded(*value) : Encoded(nullptr)) {}
  Encoded(const Object& object);
  Encoded(const Array& array);
  // NOLINTEND(google-explicit-constructor)

  // Takes text that is JSON already, such as Value::ToJson gives.
  [[nodiscard]] static Encoded Raw(std::string json);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

class Object {
 public:
  struct Member {
    std::string_view key;
    Encoded value;
  };

  Object() = default;
  Object(std::initializer_list<Member> members);

  Object& Add(std::string_view key, const Encoded& value);  // Does not look for duplicates.

  [[nodiscard]] bool empty() const { return members_.empty(); }
  [[nodiscard]] std::string ToString() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

class Array {
 public:
  Array() = default;
  Array(std::initializer_list<Encoded> items);

  // An item for each element of `range`: what `encode` makes of it.
  template <class Range, class Encode = std::identity>
  [[nodiscard]] static Array Of(const Range& range, Encode encode = {}) {
    Array array;
    for (const auto& element : range) array.Add(std::invoke(encode, element));
    return array;
  }

  Array& Add(const Encoded& item);

  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] std::string ToString() const { return '[' + items_ + ']'; }

 private:
  std::string items_;
};

}  // namespace fairlead::json
