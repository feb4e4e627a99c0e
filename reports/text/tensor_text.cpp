#include "reports/text/tensor_text.h"

#include <algorithm>

#include "reports/text/names.h"
#include "reports/text/plain_text.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

std::string with_between(const std::string& left, const char* between, const std::string& right) {
  return left.empty() || right.empty() ? left + right : left + between + right;
}

// A library can have dozens of files of one name, as peft has of layer.py, of which a run shows only one.
// PyTorch's and JAX's own are told apart by the operation.
std::string folder_in_library(const Origin& origin, const Site& site) {
  const std::string name = site.file();
  if (name.find('/') != std::string::npos) return "";
  constexpr std::string_view kPackages = "-packages/";
  for (const StackFrame& frame : origin.forward_stack.value_or(origin.stack)) {
    const size_t root = frame.file ? frame.file->rfind(kPackages) : std::string::npos;
    if (root == std::string::npos || !is_frame_at(frame, site)) continue;
    const std::string path = frame.file.value_or("").substr(root + kPackages.size());
    if (path.starts_with("torch/") || path.starts_with("jax/") || std::ranges::count(path, '/') < 2) break;
    const std::string folder = file_name(path.substr(0, path.rfind('/')));
    return name.find(folder) == std::string::npos ? folder + "/" : "";
  }
  return "";
}

}  // namespace

std::string without_outer_functions(std::string text) {
  constexpr std::string_view kLocals = ".<locals>.";
  for (size_t at = text.find(kLocals); at != std::string::npos; at = text.find(kLocals)) {
    const size_t begin = text.find_last_of(" (", at) + 1;
    text.erase(begin, at + kLocals.size() - begin);
  }
  return text;
}

HolderName holder_name(const std::string& path) {
  constexpr std::string_view kCall = "(): ";
  const std::string text = without_outer_functions(path);
  const size_t call = text.find(kCall);
  if (call == std::string::npos || text.find(' ') < call) return {"", text};
  return {text.substr(0, call) + "()", text.substr(call + kCall.size())};
}

std::string short_holder(const std::string& path, size_t width) {
  const auto [function, variable] = holder_name(path);
  if (std::string whole = with_between(function, ": ", variable); whole.size() <= width) return whole;
  if (variable.size() <= width) return variable;
  const std::string first = variable.substr(0, std::min(variable.find_first_of(".[ ", 1), variable.size()));
  const std::string head = clipped(first + "...", width / 3);
  size_t from = variable.size() - (width - head.size());
  // From the start of a step, if there is one.
  if (const size_t step = variable.find_first_of(". ", from - 1); step < variable.size() - 1) from = step + 1;
  while (from < variable.size() && is_continuation(variable[from])) ++from;
  return head + variable.substr(from);
}

std::string peak_moment_text(const AllocatorReport& allocator) {
  return moment_text(allocator.peak_phase.value_or(Phase::kOther), allocator.peak_step);
}

std::string moment_text(Phase phase, Count step_number) {
  const std::string step = step_number ? "step " + std::to_string(*step_number) : "";
  switch (phase) {
    case Phase::kLoading: return "while a model was loaded";
    case Phase::kForward: return step.empty() ? "in a forward pass" : "in forward of " + step;
    case Phase::kBackward: return step.empty() ? "in a backward pass" : "in backward of " + step;
    case Phase::kOptimizer: return with_between("in the optimizer's update", " of ", step);
    case Phase::kOther: break;
  }
  return step.empty() ? "" : "in " + step;
}

Text shape_text(const TensorType& type) {
  if (!type.shape) return std::nullopt;
  std::string axes;
  for (const Count size : *type.shape) axes = with_between(axes, ", ", size ? std::to_string(*size) : "*");
  return "[" + axes + "]";
}

Text type_text(const TensorType& type) {
  return known(type.dtype.value_or("") + shape_text(type).value_or(""));
}

std::string tensors_text(uint64_t count, const TensorType& type, std::string_view item) {
  const Text each = type_text(type);
  return each ? grouped(count) + " x " + *each : counted(count, item);
}

std::string maker_text(const Origin& origin, size_t width, bool by_node) {
  const Site inner = origin.inner_site.value_or(origin.forward_site.value_or(Site{}));
  const std::string function =
      inner.function() == "<module>" ? "" : without_outer_functions(inner.function());
  const std::string place = inner.without_function() == site_text(origin.site)
                                ? ""
                                : folder_in_library(origin, inner) + inner.without_function();
  const auto text_with = [&](const std::string& what) {
    std::string pass = origin.node || origin.forward_site ? "backward" : "";
    if (origin.node && (by_node || what.empty())) pass = *origin.node;
    return with_between(with_between(pass, " of ", what), ", ", place);
  };
  const std::string operation = without_outer_functions(origin.operation.value_or(""));
  const std::string its_class = function.substr(0, function.find('.'));
  std::string in_full = operation == its_class ? operation : with_between(operation, " in ", function);
  if (operation.empty() && place.empty() && !origin.node && !origin.forward_site && !function.empty())
    in_full = "in " + function;
  for (const std::string& what : {in_full, operation.empty() ? its_class : operation}) {
    if (std::string text = text_with(what); text.size() <= width) return text;
  }
  return clipped(text_with(origin.node ? "" : operation), width);
}

}  // namespace gmt::reports
