#include "reports/diff/causes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "reports/diff/identity.h"
#include "reports/model/report.h"

namespace gmt::reports {
namespace {

template <class T>
using Sides = std::map<std::string, std::array<T, 2>>;

// These say where things are, or which process this is, and steer nothing.
bool is_about_place(const Setting& setting) {
  const std::string& name = setting.name;
  return setting.value.starts_with('/') || name == "CUDA_VISIBLE_DEVICES" ||
         std::ranges::any_of(
             std::array{"_HOME", "_PATH", "_DIR", "_ROOT", "_FILE", "_DIRECTORY", "_COMM_ID", "_HOSTID"},
             [&](const char* ending) { return name.ends_with(ending); });
}

Text gpus_of(const ProcessReport& process) {
  std::vector<std::string> names;
  names.reserve(process.devices.size());
  for (const DeviceReport& device : process.devices) names.push_back(device.name.value_or("unknown"));
  return known(fmt::format("{}", fmt::join(names, ", ")));
}

void add_settings(std::array<const ProcessReport*, 2> sides, std::vector<ChangedCause>& causes) {
  Sides<Text> settings;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const Setting& setting : sides.at(side)->environment) {
      if (!is_about_place(setting)) settings[setting.name].at(side) = without_folders(setting.value);
    }
  }
  for (const auto& [name, values] : settings) {
    if (values[0] != values[1]) causes.push_back({"setting", name, values[0], values[1]});
  }
}

bool is_cuda_library(const std::string& name) {
  return std::ranges::any_of(std::array{"libcu", "libnv", "libnccl", "libnpp"},
                             [&](const char* prefix) { return name.starts_with(prefix); }) &&
         !name.starts_with("libcurl") && !name.starts_with("libcups");
}

// The first is in every process, and the others are there because of the tracer.
bool is_incidental(const std::string& name) {
  return name == "linux-vdso.so" || name == "libgpumemtrace.so" || name == "libnvidia-ml.so";
}

using Builds = std::set<std::pair<std::string, Text>>;

// Build ids are shown only where the names do not tell the two apart.
Text text_of(const Builds& builds, const Builds& other) {
  constexpr size_t kShownDigits = 12;
  std::vector<std::string> parts;
  for (const auto& [name, build_id] : builds) {
    const bool same_name = std::ranges::any_of(other, [&](const auto& build) { return build.first == name; });
    parts.push_back(same_name ? "build " + build_id.value_or("unknown").substr(0, kShownDigits) : name);
  }
  return known(fmt::format("{}", fmt::join(parts, ", ")));
}

void add_libraries(std::array<const ProcessReport*, 2> sides, std::vector<ChangedCause>& causes) {
  Sides<Builds> libraries;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const Library& library : sides.at(side)->libraries) {
      const bool is_program = library.name == sides.at(side)->program;
      libraries[is_program ? "" : library_identity(library.name)].at(side).emplace(library.name,
                                                                                   library.build_id);
    }
  }
  std::vector<ChangedCause> changed;
  for (const auto& [name, builds] : libraries) {
    const auto& [before, after] = builds;
    const bool one_sided = before.empty() || after.empty();
    if (before == after || is_incidental(name) ||
        (one_sided && (!is_cuda_library(name) || name == "libcupti.so")))
      continue;
    const bool same_build = !one_sided && before.size() == 1 && after.size() == 1 && before.begin()->second &&
                            before.begin()->second == after.begin()->second;
    const bool told_already = name == "libcuda.so" && sides[0]->driver_version != sides[1]->driver_version;
    if (same_build || told_already) continue;
    changed.push_back({name.empty() ? "program" : "library",
                       name.empty() ? sides[1]->program.value_or("") : name, text_of(before, after),
                       text_of(after, before)});
  }
  std::ranges::stable_partition(changed, [](const ChangedCause& cause) {
    return cause.kind == "program" || is_cuda_library(cause.name);
  });
  causes.insert(causes.end(), changed.begin(), changed.end());
}

}  // namespace

std::vector<ChangedCause> changed_causes(const ProcessReport& before, const ProcessReport& after) {
  std::vector<ChangedCause> causes{{"driver", "driver", before.driver_version, after.driver_version},
                                   {"cuda", "CUDA", before.cuda_version, after.cuda_version},
                                   {"gpu", "GPU", gpus_of(before), gpus_of(after)}};
  std::erase_if(causes, [](const ChangedCause& cause) { return cause.before == cause.after; });
  add_settings({&before, &after}, causes);
  add_libraries({&before, &after}, causes);
  return causes;
}

}  // namespace gmt::reports
