#include "reports/frameworks/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <vector>

#include "base/shell_word.h"

namespace gmt::reports {
namespace {

// PyTorch reads only the first of these that is set, even if that is empty. Older versions know only the
// first.
constexpr std::array<std::string_view, 3> kPytorchVariables{"PYTORCH_CUDA_ALLOC_CONF",
                                                            "PYTORCH_HIP_ALLOC_CONF", "PYTORCH_ALLOC_CONF"};
constexpr std::array<std::string_view, 2> kJaxFractions{"XLA_CLIENT_MEM_FRACTION",
                                                        "XLA_PYTHON_CLIENT_MEM_FRACTION"};
constexpr std::string_view kExpandableKey = "expandable_segments:";
constexpr std::string_view kFractionKey = "per_process_memory_fraction:";

// The variable in force, whose value is a list of KEY:VALUE.
class PytorchSettings {
 public:
  explicit PytorchSettings(const ProcessReport& process) {
    for (const std::string_view variable : kPytorchVariables) {
      const auto set = std::ranges::find(process.environment, variable, &Setting::name);
      if (set == process.environment.end()) continue;
      variable_ = variable;
      split(set->value);
      return;
    }
  }

  // The last of several counts.
  [[nodiscard]] std::optional<std::string> value_of(std::string_view key) const {
    std::optional<std::string> value;
    for (const std::string& item : items_) {
      if (item.starts_with(key)) value = item.substr(key.size());
    }
    return value;
  }

  void set(std::string_view key, std::string_view value) {
    std::erase_if(items_, [&](const std::string& item) { return item.starts_with(key); });
    items_.push_back(fmt::format("{}{}", key, value));
  }

  void move_to_oldest_variable() { variable_ = kPytorchVariables.front(); }

  [[nodiscard]] std::string value() const { return fmt::format("{}", fmt::join(items_, ",")); }
  [[nodiscard]] std::string assignment() const {
    return fmt::format("{}={}", variable_, shell_word(value()));
  }

 private:
  // PyTorch ignores blanks. A value in brackets falls apart at its commas too, and is joined as it was.
  void split(std::string_view text) {
    items_.emplace_back();
    for (const char c : text) {
      if (c == ',') {
        items_.emplace_back();
      } else if (std::isspace(static_cast<unsigned char>(c)) == 0) {
        items_.back() += c;
      }
    }
    std::erase(items_, "");
  }

  std::string_view variable_ = kPytorchVariables.front();
  std::vector<std::string> items_;
};

}  // namespace

std::string expandable_setting(const ProcessReport& process) {
  PytorchSettings settings{process};
  // Then this PyTorch does not know the variable, or had read it before the program set it.
  const bool was_ignored = settings.value_of(kExpandableKey) == "True";
  if (was_ignored) settings.move_to_oldest_variable();
  settings.set(kExpandableKey, "True");
  return settings.assignment() + (was_ignored ? " before the program starts" : "") +
         (is_vllm(process) ? " (and --enable-cumem-allocator, if vLLM has a KV connector)" : "");
}

std::string pytorch_settings_of(const ProcessReport& process) { return PytorchSettings{process}.value(); }

std::string fraction_setting(const ProcessReport& process, double fraction) {
  PytorchSettings settings{process};
  settings.set(kFractionKey, fmt::format("{}", fraction));
  return settings.assignment();
}

std::optional<double> fraction_in_settings(const ProcessReport& process) {
  const std::optional<std::string> fraction = PytorchSettings{process}.value_of(kFractionKey);
  return fraction ? std::optional{std::strtod(fraction->c_str(), nullptr)} : std::nullopt;
}

bool is_cap_from_settings(const ProcessReport& process, uint64_t cap_bytes, uint64_t total_bytes) {
  // PyTorch's message gives the cap with two decimals of a unit.
  constexpr double kRounding = 0.01;
  const std::optional<double> fraction = fraction_in_settings(process);
  if (!fraction) return false;
  const double asked_bytes = *fraction * static_cast<double>(total_bytes);
  return std::abs(asked_bytes - static_cast<double>(cap_bytes)) <= kRounding * static_cast<double>(cap_bytes);
}

// Its engines and workers replace their command with a title.
bool is_vllm(const ProcessReport& process) {
  return (!process.command.empty() && process.command.front().starts_with("VLLM::")) ||
         std::ranges::any_of(process.libraries,
                             [](const Library& library) { return library.name.starts_with("_vllm_"); });
}

std::optional<std::string_view> jax_fraction_variable(std::span<const Setting> environment) {
  for (const std::string_view name : kJaxFractions) {
    const auto is_set = [&](const Setting& setting) {
      return setting.name == name && !setting.value.empty();
    };
    if (std::ranges::any_of(environment, is_set)) return name;
  }
  return std::nullopt;
}

std::string advice_about(std::string_view id, std::string_view Allocator::* advice,
                         const ProcessReport& process) {
  // JAX does not start if both names of the variable are set.
  return fmt::format(fmt::runtime(allocator_or_default(id).*advice),
                     jax_fraction_variable(process.environment).value_or(kJaxFractions.front()));
}

}  // namespace gmt::reports
