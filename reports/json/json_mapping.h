// Writes, reads and gives the schema of any type that model.h's convention describes.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "reports/model/describe.h"

namespace gmt::reports::mapping {

using Json = nlohmann::ordered_json;
// An ordered object copies its members, with all beneath them, each time that it grows.
using Parsed = nlohmann::json;

template <class T>
concept Optional = requires(T value) { value.has_value(); };
template <class T>
concept List = !std::is_same_v<T, std::string> && requires(T value) { value.begin(); };
template <class T>
concept FixedList = List<T> && requires { std::tuple_size<T>::value; };
template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

template <class T>
Json write(const T& value) {
  if constexpr (Plain<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (Optional<T>) {
    return value ? write(*value) : Json{};
  } else if constexpr (List<T>) {
    Json items = Json::array();
    for (const auto& item : value) items.push_back(write(item));
    return items;
  } else {
    Json object = Json::object();
    T::describe(value,
                [&](const char* name, const auto& member, const char*) { object[name] = write(member); });
    return object;
  }
}

// Gathers the path to the bad value as it unwinds.
struct Mismatch : std::exception {
  explicit Mismatch(std::string what) : problem{std::move(what)} {}
  std::string problem;
  std::string path;
};

inline void expect(bool holds, const char* wanted) {
  if (!holds) throw Mismatch{fmt::format("should be {}", wanted)};
}

template <class T>
T read_integer(const Parsed& json) {
  if (json.is_number_unsigned() && std::in_range<T>(json.get<uint64_t>())) return json.get<T>();
  if (json.type() == Parsed::value_t::number_integer && std::in_range<T>(json.get<int64_t>()))
    return json.get<T>();
  // Tools that pass JSON through doubles write 4.0 or 1e+21.
  constexpr double kLimit = 9e18;
  const double number = json.is_number_float() ? json.get<double>() : 0.5;
  expect(number == std::floor(number) && std::abs(number) < kLimit &&
             std::in_range<T>(static_cast<int64_t>(number)),
         std::is_signed_v<T> ? "a whole number" : "a whole number from 0 up");
  return static_cast<T>(number);
}

template <class T>
void read(const Parsed& json, T& value);

template <class T>
void read_part(const Parsed* json, T& value, const auto& step) {
  try {
    if (json != nullptr) return read(*json, value);
    if constexpr (!Optional<T>) throw Mismatch{"is missing"};
  } catch (Mismatch& mismatch) {
    mismatch.path.insert(0, step());
    throw;
  }
}

template <class T>
void read(const Parsed& json, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    expect(json.is_boolean(), "true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_integral_v<T>) {
    value = read_integer<T>(json);
  } else if constexpr (std::is_floating_point_v<T>) {
    expect(json.is_number(), "a number");
    value = json.get<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    expect(json.is_string(), "a string");
    value = json.get<std::string>();
  } else if constexpr (std::is_enum_v<T>) {
    constexpr auto kNames = names_of(T{});
    const auto name = std::ranges::find(kNames, json.is_string() ? json.get<std::string>() : "");
    if (name == kNames.end()) throw Mismatch{fmt::format("should be one of {}", fmt::join(kNames, ", "))};
    value = static_cast<T>(name - kNames.begin());
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) read(json, value.emplace());
  } else if constexpr (requires { value.items(); }) {
    std::vector<typename T::value_type> items;
    read(json, items);
    value = T{std::move(items)};
  } else if constexpr (List<T>) {
    expect(json.is_array(), "a list");
    if constexpr (!FixedList<T>) value.resize(json.size());
    if (json.size() != value.size()) throw Mismatch{fmt::format("should have {} items", value.size())};
    for (size_t i = 0; i < value.size(); ++i)
      read_part(&json[i], value[i], [i] { return fmt::format("[{}]", i); });
  } else {
    expect(json.is_object(), "an object");
    T::describe(value, [&](const char* name, auto& member, const char*) {
      const auto found = json.find(std::string{name});  // Or each comparison would measure it again.
      read_part(found == json.end() ? nullptr : &*found, member, [name] { return fmt::format(".{}", name); });
    });
  }
}

// A type with a kDefinition is spelt out once, in `definitions`.
template <class T>
Json schema(Json& definitions) {
  if constexpr (std::is_same_v<T, bool>) {
    return {{"type", "boolean"}};
  } else if constexpr (std::is_unsigned_v<T>) {
    return {{"type", "integer"}, {"minimum", 0}};
  } else if constexpr (Plain<T>) {
    return {{"type", std::is_integral_v<T> ? "integer" : std::is_floating_point_v<T> ? "number" : "string"}};
  } else if constexpr (std::is_enum_v<T>) {
    return {{"enum", names_of(T{})}};
  } else if constexpr (Optional<T>) {
    Json present = schema<typename T::value_type>(definitions);
    if (!present.contains("type")) return {{"anyOf", {present, {{"type", "null"}}}}};
    present["type"] = Json::array({present["type"], "null"});
    return present;
  } else if constexpr (List<T>) {
    Json list{{"type", "array"}, {"items", schema<typename T::value_type>(definitions)}};
    if constexpr (FixedList<T>) list["minItems"] = list["maxItems"] = std::tuple_size_v<T>;
    return list;
  } else {
    Json object{{"type", "object"}, {"required", Json::array()}, {"properties", Json::object()}};
    const T example{};
    T::describe(example, [&]<class Member>(const char* name, const Member&, const char* meaning) {
      Json property{{"description", meaning}};
      property.update(schema<Member>(definitions));
      object["properties"][name] = property;
      if constexpr (!Optional<Member>) object["required"].push_back(name);
    });
    if constexpr (requires { T::kDefinition; }) {
      definitions[std::string{T::kDefinition}] = object;
      return {{"$ref", fmt::format("#/$defs/{}", T::kDefinition)}};
    }
    return object;
  }
}

}  // namespace gmt::reports::mapping
