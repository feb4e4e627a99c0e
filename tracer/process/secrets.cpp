#include "tracer/process/secrets.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace gmt::tracer {
namespace {

constexpr std::string_view kMask = "***";
constexpr std::string_view kSeparators = " \t\r\n=:,;&?'\"(){}[]";

constexpr std::array<std::string_view, 15> kSecretEndings{
    "token",       "secret",        "password",  "passwd",     "passphrase",
    "apikey",      "accesskey",     "secretkey", "privatekey", "credential",
    "credentials", "authorization", "bearer",    "signature",  "cookie"};
// Too short to match as endings: "monkey" and "bypass" are no secrets.
constexpr std::array<std::string_view, 6> kSecretWords{"key", "pass", "pwd", "auth", "sig", "pat"};
constexpr std::array<std::string_view, 12> kKeyPrefixes{
    "hf_", "sk-", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "nvapi-", "eyJ"};
constexpr size_t kMinKeyLength = 20;
constexpr std::array<std::string_view, 3> kAuthorizationSchemes{"bearer", "basic", "token"};

std::string lowered(std::string_view text) {
  std::string word{text};
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word;
}

// Goes by the name's last word, so that --max-tokens and --tokenizer keep their values.
bool is_secret_name(std::string_view name) {
  const std::string word = lowered(name.substr(name.find_last_of("-_.") + 1));
  return std::ranges::find(kSecretWords, word) != kSecretWords.end() ||
         std::ranges::any_of(kSecretEndings, [&](std::string_view ending) { return word.ends_with(ending); });
}

bool looks_like_key(std::string_view word) {
  return word.size() >= kMinKeyLength && word.find('/') == std::string_view::npos &&
         std::ranges::any_of(word,
                             [](unsigned char c) { return std::isupper(c) != 0 || std::isdigit(c) != 0; }) &&
         std::ranges::any_of(kKeyPrefixes, [&](std::string_view prefix) { return word.starts_with(prefix); });
}

std::string mask_url_credentials(std::string text) {
  for (size_t at = text.find("://"); at != std::string::npos; at = text.find("://", at + 1)) {
    const size_t begin = at + 3;
    const std::string_view authority =
        std::string_view{text}.substr(begin, text.find_first_of("/ ", begin) - begin);
    if (const size_t end = authority.rfind('@'); end != std::string_view::npos)
      text.replace(begin, end, kMask);
  }
  return text;
}

// Whether the word after `name` and `gap` is that name's value.
bool is_value_of(std::string_view name, std::string_view gap, std::string_view word) {
  if (gap.find_first_of("=:") != std::string_view::npos) return true;
  return (name.starts_with('-') && !word.starts_with("--")) || name == "Bearer";
}

// Where the value begins that follows a name ending at `at`. A quote in the gap opens it, unless that quote
// closes the name, as in JSON.
size_t value_begin(std::string_view text, size_t at, size_t word_begin) {
  const size_t quote = text.find_first_of("'\"", at + 1);
  return quote < word_begin ? quote + 1 : word_begin;
}

// Where a value that starts at `begin` ends: at its closing quote if it has one, else with the word.
size_t value_end(std::string_view text, size_t begin) {
  const char before = text[begin - 1];
  const size_t end =
      before == '"' || before == '\'' ? text.find(before, begin) : text.find_first_of(" \t\r\n&;'\"", begin);
  return std::min(end, text.size());
}

// The scheme of "Authorization: Bearer KEY" is no secret, and the word after it is.
size_t after_scheme(std::string_view text, size_t begin) {
  const size_t space = text.find(' ', begin);
  const std::string word = lowered(text.substr(begin, space - begin));
  const bool is_scheme = std::ranges::find(kAuthorizationSchemes, word) != kAuthorizationSchemes.end();
  return is_scheme ? std::min(text.find_first_not_of(' ', space), text.size()) : begin;
}

std::string mask_words(std::string_view text) {
  std::string out;
  std::string_view previous;
  for (size_t at = 0; at < text.size();) {
    const size_t begin = std::min(text.find_first_not_of(kSeparators, at), text.size());
    const size_t end = std::min(text.find_first_of(kSeparators, begin), text.size());
    const std::string_view gap = text.substr(at, begin - at);
    const std::string_view word = text.substr(begin, end - begin);

    if (!word.empty() && is_secret_name(previous) && is_value_of(previous, gap, word)) {
      const size_t value = value_begin(text, at, begin);
      const size_t stop = value_end(text, value);
      const size_t secret = lowered(previous).ends_with("authorization") ? after_scheme(text, value) : value;
      out += text.substr(at, secret - at);
      at = secret < stop ? stop : value_end(text, secret);
      if (secret < at) out += kMask;
      previous = {};
    } else {
      out += gap;
      out += looks_like_key(word) ? kMask : word;
      previous = word;
      at = end;
    }
  }
  return out;
}

}  // namespace

std::string mask_secrets(std::string_view name, std::string_view value) {
  if (!value.empty() && is_secret_name(name)) return std::string{kMask};
  return mask_words(mask_url_credentials(std::string{value}));
}

std::vector<std::string> mask_secrets(const std::vector<std::string>& arguments) {
  std::vector<std::string> masked;
  std::string_view flag;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    const bool is_assignment = equals != std::string::npos && argument.find_first_of(kSeparators) == equals;
    if (is_assignment && !is_secret_name(flag)) {
      const std::string name = argument.substr(0, equals);
      masked.push_back(name + "=" + mask_secrets(name, argument.substr(equals + 1)));
    } else {
      masked.push_back(mask_secrets(argument.starts_with("--") ? "" : flag, argument));
    }
    flag = argument.starts_with('-') && equals == std::string::npos ? std::string_view{argument} : "";
  }
  return masked;
}

}  // namespace gmt::tracer
