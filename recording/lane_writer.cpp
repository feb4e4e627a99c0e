#include "recording/lane_writer.h"

#include <algorithm>

namespace gmt::recording {
namespace {

// The steps of one call, with every number at its longest.
constexpr size_t kMaxEventBytes = 128;
// A record's step without its payload.
constexpr size_t kRecordStepBytes = 16;

template <class... Numbers>
char* put_numbers(char* to, Numbers... numbers) {
  ((to = put_number(to, numbers)), ...);
  return to;
}

char* put_bytes(char* to, std::string_view bytes) {
  return std::ranges::copy(bytes, put_number(to, bytes.size())).out;
}

constexpr uint8_t byte_of(Step step) { return static_cast<uint8_t>(step); }

}  // namespace

// Null if there is no room.
inline char* LaneWriter::begin() {
  if (chain_.room_bytes() >= needed_bytes_) [[likely]]
    return chain_.end();
  if (!chain_.extend()) return nullptr;
  if (!std::exchange(has_begun_, true)) {
    publish(head_.first_ns, clock_.now_ns());
    publish(head_.first_chunk, chain_.chunk());
  }
  return chain_.end();
}

LaneWriter::LaneWriter(ChunkPool& pool, uint32_t lane, LaneHead& head, const Clock& clock)
    : chain_{pool, ChunkPool::Use::kLane, lane_serial(lane)},
      head_{head},
      clock_{clock},
      needed_bytes_{kMaxEventBytes + (lane == 0 ? kMaxLastRecordBytes + 2 * kRecordStepBytes : 0)} {
  if (lane == 0) begin();
}

inline char* LaneWriter::switch_thread(char* to, uint32_t thread) {
  state_.thread = thread;
  state_.thread_launches = 0;
  return put_numbers(to, Step::kThread, thread);
}

inline char* LaneWriter::begin_event(char* to, uint8_t step, uint64_t time_ns) {
  *to++ = static_cast<char>(step);
  time_ns = std::max(time_ns, state_.time_ns);
  return put_number(to, time_ns - std::exchange(state_.time_ns, time_ns));
}

// The time goes first: a reader takes no event that is later than the latest of these.
inline void LaneWriter::commit(char* end) {
  publish(head_.last_ns, state_.time_ns);
  chain_.commit(end);
}

void LaneWriter::add(const PlainCall& call) {
  char* to = begin();
  if (to == nullptr) return;
  const Form& form = call.form;
  const bool releases = form.action == Action::kRelease;
  if (call.thread != state_.thread || (!releases && call.thread_launches < state_.thread_launches))
    to = switch_thread(to, call.thread);
  if (!releases && call.range != state_.range) to = put_numbers(to, Step::kRange, state_.range = call.range);

  auto slot = static_cast<uint8_t>(std::ranges::find(state_.forms, form) - state_.forms.begin());
  const bool is_new_form = slot == kFormSlots;
  if (is_new_form) {
    slot = next_slot_++ % kFormSlots;
    state_.forms[slot] = form;
    to = put_numbers(to, Step::kForm, slot, form.api, form.action, form.resource, form.device_from_1,
                     form.context, form.detail);
  }

  // A new form's name may have been written since the call began.
  const uint64_t time_ns =
      std::max(releases && !is_new_form ? call.start_ns : clock_.now_ns(), state_.time_ns);
  const auto distance = static_cast<int64_t>(call.handle - std::exchange(state_.handles[slot], call.handle));
  const bool is_aligned = distance % kHandleUnit == 0;
  const Id stack = releases ? 0 : call.stack;
  const uint64_t launches =
      releases ? 0 : call.thread_launches - std::exchange(state_.thread_launches, call.thread_launches);
  const uint64_t earlier_ns = releases ? time_ns - call.start_ns : 0;
  const unsigned flags = (stack != 0 ? kHasStack : 0U) | (launches != 0 ? kHasLaunches : 0U) |
                         (earlier_ns != 0 ? kBeganEarlier : 0U) | (is_aligned ? 0U : kIsUnaligned);

  to = begin_event(to, static_cast<uint8_t>(byte_of(Step::kCall) | flags | slot), time_ns);
  to = put_number(to, is_aligned ? distance / kHandleUnit : distance);
  if (!releases) to = put_number(to, call.bytes);
  if (stack != 0) to = put_number(to, stack);
  if (launches != 0) to = put_number(to, launches);
  if (earlier_ns != 0) to = put_number(to, earlier_ns);
  commit(to);
}

void LaneWriter::add(const RangeEdge& edge) {
  char* to = begin();
  if (to == nullptr) return;
  if (edge.thread != state_.thread) to = switch_thread(to, edge.thread);
  to = begin_event(to, byte_of(edge.range != 0 ? Step::kRangeBegin : Step::kRangeEnd), clock_.now_ns());
  to = put_number(to, edge.depth);
  if (edge.range != 0)
    to = put_numbers(to, edge.range, state_.time_ns - std::min(state_.time_ns, edge.time_ns));
  commit(to);
}

void LaneWriter::add(const RangeRun& run) {
  char* to = begin();
  if (to == nullptr) return;
  commit(put_numbers(begin_event(to, byte_of(Step::kRangeRun), clock_.now_ns()), run.shape, run.range,
                     run.first_launch));
}

void LaneWriter::add(Type type, std::string_view payload) {
  drop_fragments();
  for (char* to = begin(); to != nullptr; to = begin()) {
    const size_t fitting_bytes = chain_.room_bytes() - needed_bytes_ + kMaxEventBytes - kRecordStepBytes;
    has_fragments_ = payload.size() > fitting_bytes;
    if (!has_fragments_) return put_record(to, type, payload);
    chain_.commit(put_bytes(put_number(to, Step::kFragment), payload.substr(0, fitting_bytes)));
    payload.remove_prefix(fitting_bytes);
  }
}

void LaneWriter::add_last(Type type, std::string_view payload) {
  drop_fragments();
  put_record(chain_.end(), type, payload.substr(0, kMaxLastRecordBytes));
}

// Ends a record that found no room for its rest, as one that no reader heeds.
void LaneWriter::drop_fragments() {
  if (std::exchange(has_fragments_, false)) put_record(chain_.end(), Type::kPadding, {});
}

void LaneWriter::put_record(char* to, Type type, std::string_view payload) {
  commit(put_bytes(put_number(begin_event(to, byte_of(Step::kRecord), clock_.now_ns()), type), payload));
}

}  // namespace gmt::recording
