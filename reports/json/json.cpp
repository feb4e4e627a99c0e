#include "reports/json/json.h"

#include <unordered_map>

#include "reports/json/json_mapping.h"
#include "reports/json/json_writer.h"
#include "reports/model/diff.h"
#include "reports/model/report.h"

namespace gmt::reports {
namespace {

using mapping::Json;
using mapping::Parsed;

constexpr int kMaxDepth = 64;

// Windows PowerShell's `>` writes UTF-16. Not iconv, whose converters a small container does not have.
std::string utf8_from_utf16(std::string_view bytes, bool big_endian) {
  // The text is JSON, so what is not ASCII is inside a string and can stand there as an escape.
  std::string text;
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const unsigned unit = static_cast<uint8_t>(bytes[big_endian ? i : i + 1]) * 256U +
                          static_cast<uint8_t>(bytes[big_endian ? i + 1 : i]);
    if (unit < 0x80) {
      text += static_cast<char>(unit);
    } else if (unit != 0xFEFF || i != 0) {
      text += fmt::format("\\u{:04x}", unit);
    }
  }
  return text;
}

void check_depth(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > kMaxDepth) {
      throw InputError{
          fmt::format("its JSON is nested more than {} deep, so gpumemtrace did not write it", kMaxDepth)};
    }
  }
}

Parsed parse(std::string_view bytes, const Parsed::parser_callback_t& keep = nullptr) {
  std::string converted;
  const bool big_endian = bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0');
  if (big_endian || bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == '\0')) {
    bytes = converted = utf8_from_utf16(bytes, big_endian);
  }
  check_depth(bytes);
  try {
    return Parsed::parse(bytes, keep, true, /*ignore_comments=*/true);
  } catch (const Parsed::parse_error& error) {
    if (error.byte > bytes.size()) throw InputError{"the JSON is cut off; write it again from its recording"};
    const auto line = std::ranges::count(bytes.substr(0, error.byte), '\n') + 1;
    const std::string_view detail = error.what();
    constexpr size_t kMaxDetailBytes = 160;
    throw InputError{fmt::format("not valid JSON at line {}: {}", line,
                                 detail.substr(detail.find(": ") + 2, kMaxDetailBytes))};
  } catch (const Parsed::out_of_range&) {
    throw InputError{"not valid JSON: a number is too large"};
  }
}

// A file of ours whose "schema" was spoilt keeps its kind, so that it is refused for that and not as foreign.
Text kind_of(const Parsed& json) {
  if (!json.is_object() || !json.contains("schema") || !json.contains("kind") || !json["kind"].is_string())
    return std::nullopt;
  if (!json["schema"].is_number() && !json.contains("gpumemtrace_version")) return std::nullopt;
  return json["kind"].get<std::string>();
}

std::string dump(const Json& json) { return json.dump(1, ' ', true, Json::error_handler_t::replace) + "\n"; }

template <class Result>
Json schema_of_kind(Json& definitions) {
  return {{"if", {{"properties", {{"kind", {{"const", Result::kKind}}}}}}},
          {"then", mapping::schema<Result>(definitions)}};
}

template <class... Results>
Json schema_of_all() {
  Json definitions = Json::object();
  const Json kinds = Json::array({schema_of_kind<Results>(definitions)...});
  return {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
          {"title", "gpumemtrace's JSON output"},
          {"description", "What is not known is null, never 0. Later versions may add fields."},
          {"type", "object"},
          {"required", {"schema", "kind"}},
          {"properties",
           {{"schema", {{"const", kSchemaVersion}}}, {"kind", {{"enum", Json::array({Results::kKind...})}}}}},
          {"allOf", kinds},
          {"$defs", definitions}};
}

template <class Result>
Result read_result(const Parsed& json) {
  const Text kind = kind_of(json);
  if (!kind) throw InputError{R"(JSON that gpumemtrace did not write: it has no "schema" number and "kind")"};
  if (!json["schema"].is_number()) {
    throw InputError{fmt::format("schema should be a number, such as {}", kSchemaVersion)};
  }
  if (json["schema"] > kSchemaVersion) {
    throw InputError{fmt::format("schema {} is newer than this gpumemtrace reads ({}); upgrade it",
                                 json["schema"].dump(), kSchemaVersion)};
  }
  if (json["schema"] != kSchemaVersion)
    throw InputError{"no gpumemtrace writes schema " + json["schema"].dump()};
  if (*kind != Result::kKind) {
    throw InputError{fmt::format(R"(its kind is "{}", and "{}" is needed here)", *kind, Result::kKind)};
  }
  try {
    Result result;
    mapping::read(json, result);
    return result;
  } catch (const mapping::Mismatch& mismatch) {
    throw InputError{fmt::format("{} {}", mismatch.path.substr(1), mismatch.problem)};
  }
}

// An audit's kernels leave the tree as they are parsed, since they would take several times the room there.
Audit read_audit(std::string_view bytes) {
  constexpr int kFileDepth = 2;
  constexpr int kKernelDepth = 4;
  std::vector<std::vector<AuditedKernel>> kernels;
  std::unordered_map<std::string_view, std::shared_ptr<KernelName>> names;
  bool in_files = false;
  bool in_kernels = false;
  auto audit = read_result<Audit>(parse(bytes, [&](int depth, Parsed::parse_event_t event, Parsed& json) {
    using Event = Parsed::parse_event_t;
    if (event == Event::key && depth == kFileDepth - 1) {
      in_files = json == "files";
      if (in_files) kernels.clear();  // Of a key that is there twice, the last counts.
    }
    if (event == Event::key && depth == kKernelDepth - 1) in_kernels = json == "kernels";
    if (in_files && event == Event::object_start && depth == kFileDepth) kernels.emplace_back();
    if (!in_files || !in_kernels || kernels.empty() || event != Event::object_end || depth != kKernelDepth)
      return true;
    AuditedKernel kernel;
    try {
      mapping::read(json, kernel);
    } catch (const mapping::Mismatch& mismatch) {
      throw InputError{fmt::format("files[{}].kernels[{}]{} {}", kernels.size() - 1, kernels.back().size(),
                                   mismatch.path, mismatch.problem)};
    }
    const auto& namesake = names.try_emplace(kernel.name->mangled, kernel.name).first->second;
    kernel.name = namesake;
    kernels.back().push_back(std::move(kernel));
    return false;
  }));
  for (size_t i = 0; i < audit.files.size(); ++i) audit.files[i].kernels = std::move(kernels.at(i));
  return audit;
}

}  // namespace

template <class Result>
void write_json(const Result& result, const Sink& sink) {
  JsonWriter{sink}.write_result(result);
}

template <class Result>
std::string to_json(const Result& result) {
  std::string text;
  write_json(result, [&](std::string_view piece) { text += piece; });
  return text;
}

Text kind_of_json(std::string_view bytes) {
  return kind_of(parse(bytes, [](int depth, Parsed::parse_event_t, const Parsed&) { return depth < 2; }));
}

template <class Result>
Result from_json(std::string_view bytes) {
  if constexpr (std::is_same_v<Result, Audit>) {
    return read_audit(bytes);
  } else {
    return read_result<Result>(parse(bytes));
  }
}

std::vector<StackFrame> stack_from_json(std::string_view bytes) {
  std::vector<StackFrame> frames;
  try {
    mapping::read(parse(bytes), frames);
  } catch (const mapping::Mismatch& mismatch) {
    throw InputError{fmt::format("stack{} {}", mismatch.path, mismatch.problem)};
  }
  return frames;
}

std::string json_schema() { return dump(schema_of_all<Report, Diff, Audit>()); }

template std::string to_json(const Diff&);
template std::string to_json(const Report&);
template void write_json(const Audit&, const Sink&);
template void write_json(const Diff&, const Sink&);
template void write_json(const Report&, const Sink&);
template Audit from_json(std::string_view);
template Report from_json(std::string_view);

}  // namespace gmt::reports
