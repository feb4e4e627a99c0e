#include "reports/diff/identity.h"

#include <algorithm>
#include <cctype>

#include "base/shell_word.h"
#include "reports/model/report.h"
#include "reports/text/names.h"

namespace gmt::reports {
namespace {

constexpr size_t kMinHashDigits = 8;

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0; }

// A word of hexadecimal digits that is joined to a name, unlike a template's number, which stands alone.
std::string without_hashes(std::string_view text) {
  std::string out;
  for (size_t begin = 0; begin < text.size();) {
    size_t end = begin;
    while (end < text.size() && is_word_character(static_cast<unsigned char>(text[end]))) ++end;
    const std::string_view word = text.substr(begin, std::max(end - begin, size_t{1}));
    const bool is_joined =
        begin > 0 && std::string_view{"_-.$"}.find(text[begin - 1]) != std::string_view::npos;
    const bool is_hash = is_joined && word.size() >= kMinHashDigits &&
                         std::ranges::all_of(word, [](unsigned char c) { return std::isxdigit(c) != 0; });
    out += is_hash ? "#" : word;
    begin += word.size();
  }
  return out;
}

void erase_between(std::string& text, std::string_view open, std::string_view close, bool keep_close) {
  for (size_t at = text.find(open); at != std::string::npos; at = text.find(open, at)) {
    const size_t end = text.find(close, at + open.size());
    if (end == std::string::npos) return;
    text.erase(at, end - at + (keep_close ? 0 : close.size()));
  }
}

}  // namespace

std::string library_identity(std::string_view file) {
  if (const size_t suffix = file.find(".so."); suffix != std::string_view::npos)
    file = file.substr(0, suffix + 3);
  std::string name = without_hashes(file);
  erase_between(name, ".cpython-", ".so", true);
  if (const size_t hash = name.find("-#"); hash != std::string::npos) name.erase(hash, 2);
  return name;
}

std::string kernel_identity(std::string_view name) {
  std::string identity{name};
  erase_between(identity, "[abi:", "]", false);
  erase_between(identity, "_INTERNAL_", "::", false);
  // What relocatable device code puts before a static kernel's mangled name.
  erase_between(identity, "__nv_static_", "__Z", true);
  return without_hashes(identity);
}

std::string without_folders(std::string_view text) {
  std::string out;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find_first_of(" =,:", begin), text.size() - 1) + 1;
    const std::string_view word = text.substr(begin, end - begin);
    out +=
        word.starts_with('/') || word.starts_with("./") || word.starts_with("../") ? file_name(word) : word;
    begin = end;
  }
  return out;
}

std::string command_identity(const ProcessReport& process) {
  std::string text;
  for (const std::string& word : process.command) {
    text += text.empty() ? shell_word(file_name(word))
                         : " " + shell_word(word.starts_with('/') ? file_name(word) : without_folders(word));
  }
  return text;
}

}  // namespace gmt::reports
