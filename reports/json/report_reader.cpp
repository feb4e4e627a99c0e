#include "reports/json/report_reader.h"

#include <fmt/format.h>

#include "reports/json/json.h"

namespace gmt::reports {
namespace {

using Stack = SharedList<StackFrame>;

constexpr std::string_view kHead = "{\n \"schema\": 1,\n \"kind\": \"report\",\n";
constexpr std::string_view kStackKey = "\"stack\": ";

// While the rest is parsed, each stack is one frame whose offset is its place in `stacks`.
template <class Part>
void put_back(const std::vector<Stack>& stacks, Part& part) {
  const auto visit = [&](const char* /*name*/, auto& member, const char* /*meaning*/) {
    put_back(stacks, member);
  };
  if constexpr (std::is_same_v<Part, Stack>) {
    if (part.items().empty()) return;
    const uint64_t place = part.items().front().offset.value_or(stacks.size());
    if (part.items().front().function != std::string(1, '\0') || place >= stacks.size())
      throw InputError{"a stack is not laid out as written"};
    part = stacks[place];
  } else if constexpr (requires { part.has_value(); }) {
    if (part) put_back(stacks, *part);
  } else if constexpr (requires { Part::describe(part, visit); }) {
    Part::describe(part, visit);
  } else if constexpr (requires { part.emplace_back(); }) {
    for (auto& item : part) put_back(stacks, item);
  }
}

// No string has a line break, so the list that opens at `begin` ends at the next line as far indented as its
// key.
size_t end_of_list(std::string_view text, size_t begin) {
  const size_t line = text.rfind('\n', begin);
  const std::string closing = std::string{text.substr(line, begin - kStackKey.size() - line)} + "]";
  const size_t end = text.find(closing, begin);
  if (end == std::string_view::npos) throw InputError{"a stack has no end"};
  return end + closing.size();
}

}  // namespace

Stack ReportReader::stack_of(std::string_view text) {
  std::string key{text};
  std::unique_lock lock{mutex_};
  if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second;
  lock.unlock();
  const Stack stack{stack_from_json(text)};
  lock.lock();
  return stacks_.try_emplace(std::move(key), stack).first->second;
}

std::optional<Report> ReportReader::read(std::string_view text) try {
  if (!text.starts_with(kHead)) return std::nullopt;
  const std::string opening = std::string{kStackKey} + "[\n";
  std::vector<Stack> stacks;
  std::string rest;
  size_t done = 0;
  for (size_t at = text.find(opening); at != std::string_view::npos; at = text.find(opening, done)) {
    const size_t begin = at + kStackKey.size();
    rest += fmt::format(R"({}[{{"function":"\u0000","offset":{}}}])", text.substr(done, begin - done),
                        stacks.size());
    done = end_of_list(text, begin);
    stacks.push_back(stack_of(text.substr(begin, done - begin)));
  }
  auto report = from_json<Report>(rest += text.substr(done));
  put_back(stacks, report);
  return report;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace gmt::reports
