#include "tracer/cuda/ranges.h"

namespace gmt::tracer {
namespace {

// "step 1" to "step 64" keep their numbers, and all later ones are "step #".
constexpr uint32_t kMaxNumberedLabels = 64;
constexpr size_t kMaxLabels = 4096;

std::string without_numbers(std::string_view path) {
  std::string pattern;
  for (const char c : path) {
    if (c < '0' || c > '9') {
      pattern += c;
    } else if (!pattern.ends_with('#')) {
      pattern += '#';
    }
  }
  return pattern;
}

}  // namespace

void OpenRanges::push(std::string_view name) {
  if (depth_++ >= lengths_.size()) return;
  lengths_.at(depth_ - 1) = length_;
  starts_.at(depth_ - 1) = std::chrono::steady_clock::now();
  if (name.empty() || length_ + size_t{2} > path_.size()) return;
  if (length_ > 0) path_.at(length_++) = '/';
  length_ += static_cast<uint8_t>(name.copy(path_.data() + length_, path_.size() - length_));
  label_ = 0;
}

bool OpenRanges::pop() {
  if (depth_ == 0) return false;
  --depth_;
  if (depth_ >= lengths_.size()) return false;
  length_ = lengths_.at(depth_);
  label_ = 0;
  if (recorded_depth_ <= depth_) return false;
  recorded_depth_ = static_cast<uint8_t>(depth_);
  return true;
}

void Ranges::label_innermost(OpenRanges& open) {
  const uint32_t depth = std::min(open.depth_, OpenRanges::kMaxDepth);
  for (; open.recorded_depth_ < depth && !recorder_.is_full(); ++open.recorded_depth_) {
    const uint32_t level = open.recorded_depth_;
    const uint8_t length = level + 1 < depth ? open.lengths_.at(level + 1) : open.length_;
    if (length == open.lengths_.at(level)) continue;  // It has no name.
    const Id range = label({open.path_.data(), length});
    recorder_.append(
        recording::RangeEdge{recorder_.thread_id(), level, range, recorder_.ns_at(open.starts_.at(level))});
    if (length == open.length_) open.label_ = range;
  }
  if (open.label_ == 0) open.label_ = label({open.path_.data(), open.length_});
}

void Ranges::record_end() {
  recorder_.append(recording::RangeEdge{recorder_.thread_id(), OpenRanges::of_this_thread().depth_, 0,
                                        recorder_.now_ns()});
}

Id Ranges::label(std::string path) {
  const std::lock_guard lock{mutex_};
  if (const auto known = labels_.find(path); known != labels_.end()) return known->second;
  std::string pattern = without_numbers(path);
  if (labels_.size() >= kMaxLabels && !labels_.contains(pattern)) return recorder_.text("(too many ranges)");
  if (labels_.size() >= kMaxLabels || numbered_[pattern] >= kMaxNumberedLabels) {
    path = std::move(pattern);
  } else {
    ++numbered_[pattern];
  }
  return labels_[path] = recorder_.text(path);
}

}  // namespace gmt::tracer
