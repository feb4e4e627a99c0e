#include "reports/export/csv.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "reports/export/piecewise.h"
#include "reports/text/plain_text.h"

namespace gmt::reports {
namespace {

bool starts_formula(std::string_view text) {
  constexpr std::array<std::string_view, 8> kSigns{"=", "+", "-", "@", "＝", "＋", "－", "＠"};
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::ranges::any_of(kSigns, [&](std::string_view sign) { return text.starts_with(sign); });
}

// Spark escapes a quote with a backslash and the others by doubling it, so a cell has neither of its own.
std::string cell(std::string_view raw) {
  if (raw.empty()) return {};
  std::string text;
  for (size_t i = 0; i < raw.size(); ++i) {
    // Where the comma is the decimal sign, a spreadsheet starts a cell at each semicolon.
    if ((i == 0 || raw[i - 1] == ';') && starts_formula(raw.substr(i))) text += '\'';
    text += raw[i] == '"' ? "\\x22" : raw[i] == '\\' ? "\\x5c" : raw.substr(i, 1);
  }
  return '"' + plain_text(text) + '"';
}

std::string cell_or_empty(const Text& text) { return cell(text.value_or("")); }

class Table : public Listener {
 public:
  Table(Piecewise& out, std::string_view columns) : out_{out} {
    out_.print("recording_id,host,rank,pid,time_ns,unix_ns,{}\n", columns);
  }

  void begin(const recording::Process& process) override {
    process_ = fmt::format("{},{},{},{}", cell(process.recording_id), cell(process.host),
                           process.rank ? std::to_string(*process.rank) : "", process.pid);
    start_unix_ns_ = process.start_unix_ns;
  }

 protected:
  Piecewise& start_row(uint64_t time_ns) {
    out_.print("{},{},{},", process_, time_ns, start_unix_ns_ + time_ns);
    return out_;
  }

 private:
  Piecewise& out_;
  std::string process_;
  uint64_t start_unix_ns_ = 0;
};

class Launches final : public Table {
 public:
  explicit Launches(Piecewise& out)
      : Table{out,
              "duration_ns,stream,device,kind,name,grid_x,grid_y,grid_z,block_x,block_y,block_z,shared_bytes,"
              "registers,bytes,range"} {}

  void on_work(const WorkEvent& work) override {
    const auto [shape, is_new] = shapes_.try_emplace(work.activity.id);
    if (is_new) shape->second = shape_cells(work);
    const uint64_t bytes = work.timing.bytes;
    start_row(work.timing.start_ns)
        .print("{},{},{},{},{}\n", work.timing.duration_ns, work.timing.stream, shape->second,
               bytes == 0 ? "" : std::to_string(bytes), cell(work.range));
  }

  void end(const ProcessReport& /*process*/) override { shapes_.clear(); }

 private:
  static std::string shape_cells(const WorkEvent& work) {
    const recording::Activity& activity = work.activity;
    const std::string what = fmt::format("{},{},{}", activity.device, work.kind, cell(work.name));
    if (activity.block == Dim3{}) return what + ",,,,,,,,";
    return fmt::format("{},{},{},{},{}", what, fmt::join(activity.grid, ","), fmt::join(activity.block, ","),
                       uint64_t{activity.static_shared_bytes} + activity.dynamic_shared_bytes,
                       activity.registers);
  }

  std::unordered_map<recording::Id, std::string> shapes_;
};

class Memory final : public Table {
 public:
  explicit Memory(Piecewise& out)
      : Table{out,
              "device,event,category,held_change_bytes,requested_change_bytes,held_bytes,call,runtime_call,"
              "owner,"
              "site,range,kernel"} {}

  void on_memory(const LedgerEvent& event) override {
    const char* held = event.held_change_bytes > 0 ? "take" : "give_back";
    const char* requested = event.requested_change_bytes > 0 ? "request" : "release";
    const Origin& origin = event.origin;
    start_row(event.time_ns)
        .print("{},{},{},{},{},{},{},{},{},{},{},{}\n", event.device,
               event.held_change_bytes != 0 ? held : requested, name_of(event.category),
               event.held_change_bytes, event.requested_change_bytes, event.held_bytes,
               cell_or_empty(origin.call), cell_or_empty(origin.runtime_call), cell_or_empty(origin.owner),
               cell_or_empty(origin.site), cell_or_empty(origin.range), cell(event.kernel));
  }
};

class Ranges final : public Table {
 public:
  explicit Ranges(Piecewise& out) : Table{out, "duration_ns,thread,depth,range"} {}

  void on_range(const Range& range) override {
    start_row(range.start_ns)
        .print("{},{},{},{}\n", range.duration_ns, range.thread, range.depth, cell(range.name));
  }
};

std::unique_ptr<Table> table_named(std::string_view name, Piecewise& out) {
  if (name == "memory") return std::make_unique<Memory>(out);
  if (name == "ranges") return std::make_unique<Ranges>(out);
  return std::make_unique<Launches>(out);
}

}  // namespace

void write_csv(std::string_view table, std::span<const RecordingFile> recordings, const Sink& sink,
               const Warn& warn) {
  Piecewise out{sink};
  replay_all(recordings, *table_named(table, out), warn);
  out.flush();
}

}  // namespace gmt::reports
