// The frameworks' settings, as advice names them. It builds on those that the process had, so that following
// it loses none.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "reports/frameworks/frameworks.h"
#include "reports/model/report.h"

namespace gmt::reports {

// "PYTORCH_ALLOC_CONF=max_split_size_mb:64,expandable_segments:True", quoted for a shell, and whatever else
// must be set for that to work.
std::string expandable_setting(const ProcessReport& process);

// The value of the variable that is in force, without blanks.
std::string pytorch_settings_of(const ProcessReport& process);

// As expandable_setting(), for a cap on PyTorch's cache.
std::string fraction_setting(const ProcessReport& process, double fraction);

// The share of a GPU at which PyTorch's variable caps its cache.
std::optional<double> fraction_in_settings(const ProcessReport& process);

// Whether PyTorch's variable asks for this cap. A call in the program overrides it.
bool is_cap_from_settings(const ProcessReport& process, uint64_t cap_bytes, uint64_t total_bytes);

bool is_vllm(const ProcessReport& process);

// Which of the two names of JAX's share of the GPU has a value among a process's settings.
std::optional<std::string_view> jax_fraction_variable(std::span<const Setting> environment);

// One piece of an allocator's advice, with the variable's name that suits this process.
std::string advice_about(std::string_view id, std::string_view Allocator::* advice,
                         const ProcessReport& process);

}  // namespace gmt::reports
