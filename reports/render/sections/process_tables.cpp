#include "reports/render/sections/process_tables.h"

#include "reports/model/report.h"
#include "reports/summary/process_facts.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

constexpr size_t kNameWidth = 36;
constexpr const char* kUnknown = "-";

std::string size_cell(const Count& bytes) { return bytes ? size_text(*bytes) : kUnknown; }
std::string bytes_cell(const Count& bytes) { return bytes ? grouped(*bytes) + " B" : kUnknown; }
std::string count_cell(const Count& count) { return count ? grouped(*count) : kUnknown; }
std::string share_cell(const std::optional<double>& share) { return share ? percent_text(*share) : kUnknown; }
std::string dim_cell(const std::optional<Dim3>& dim) { return dim ? dim_text(*dim) : "other"; }
std::string kernel_cell(const Text& kernel) { return short_name(kernel.value_or(""), kNameWidth); }

std::string time_cell(const std::optional<Times>& times, uint64_t Times::* which) {
  if (!times) return kUnknown;
  return (which == &Times::total && times->estimated ? "~" : "") + time_text((*times).*which);
}

}  // namespace

Grid ledger_grid(const std::string& title, std::span<const LedgerLine> lines) {
  Grid grid{{{title},
             {"held", kNumberColumn},
             {"asked", kNumberColumn},
             {"call", kCodeColumn},
             {"owner", kCodeColumn},
             {"site", kCodeColumn},
             {"range", kCodeColumn},
             {"kernel", kCodeColumn}}};
  for (const LedgerLine& line : lines) {
    grid.rows.push_back({label_of(line.category), size_text(line.bytes), size_cell(line.requested_bytes),
                         line.origin.name_as_written(), line.origin.owner.value_or(""),
                         line.origin.site.value_or(""), line.origin.range.value_or(""),
                         kernel_cell(line.kernel)});
  }
  return grid;
}

Grid resize_grid(std::span<const Resize> resizes) {
  Grid grid{{{"pool resized in", kCodeColumn},
             {"kernel", kCodeColumn},
             {"frame", kNumberColumn},
             {"limit", kNumberColumn},
             {"change", kNumberColumn},
             {"pool", kNumberColumn},
             {"took", kNumberColumn},
             {"refused", kNumberColumn},
             {"site", kCodeColumn}}};
  for (const Resize& resize : resizes) {
    grid.rows.push_back({resize.origin.name_as_written(), kernel_cell(resize.kernel),
                         bytes_cell(resize.frame_bytes), bytes_cell(resize.stack_limit_bytes),
                         size_change_text(resize.change_bytes), size_cell(resize.after_bytes),
                         time_text(resize.duration_ns), size_cell(resize.refused_bytes),
                         resize.origin.site.value_or("")});
  }
  return grid;
}

Grid kernel_grid(std::span<const Kernel> kernels, Detail detail) {
  Grid grid{{{"kernel", kCodeColumn},
             {"launches", kNumberColumn},
             {"total", kNumberColumn},
             {"first", kNumberColumn},
             {"p50", kNumberColumn},
             {"p99", kNumberColumn},
             {"frame", kNumberColumn},
             {"regs", kNumberColumn},
             {"pred. occ.", kNumberColumn}}};
  for (const Kernel& kernel : kernels) {
    grid.rows.push_back({detail == Detail::kPage ? kernel.name : kernel_cell(kernel.name),
                         grouped(kernel.launches), time_cell(kernel.time_ns, &Times::total),
                         time_cell(kernel.time_ns, &Times::first), time_cell(kernel.time_ns, &Times::p50),
                         time_cell(kernel.time_ns, &Times::p99), bytes_cell(kernel.frame_bytes),
                         count_cell(kernel.registers), share_cell(main_occupancy(kernel))});
  }
  return grid;
}

Grid variant_grid(std::span<const Kernel> kernels) {
  Grid grid{{{"launch shapes", kCodeColumn},
             {"grid", kNumberColumn},
             {"block", kNumberColumn},
             {"shared", kNumberColumn},
             {"launches", kNumberColumn},
             {"timed", kNumberColumn},
             {"p50", kNumberColumn},
             {"predicted occupancy", kNumberColumn},
             {"limited by"},
             {"try block", kNumberColumn},
             {"range", kCodeColumn}}};
  for (const Kernel& kernel : kernels) {
    for (const Variant& variant : kernel.variants) {
      grid.rows.push_back({kernel_cell(kernel.name), dim_cell(variant.grid), dim_cell(variant.block),
                           bytes_cell(variant.shared_bytes), grouped(variant.launches),
                           grouped(variant.timed_launches), time_cell(variant.time_ns, &Times::p50),
                           share_cell(variant.occupancy), variant.occupancy_limit.value_or(""),
                           count_cell(variant.suggested_block), variant.range.value_or("")});
    }
  }
  return grid;
}

Grid transfer_grid(std::span<const Transfer> transfers) {
  Grid grid{{{"other work"},
             {"count", kNumberColumn},
             {"size", kNumberColumn},
             {"total", kNumberColumn},
             {"p50", kNumberColumn}}};
  for (const Transfer& transfer : transfers) {
    grid.rows.push_back({transfer.name, grouped(transfer.count), size_text(transfer.bytes),
                         time_text(transfer.time_ns.total), time_text(transfer.time_ns.p50)});
  }
  return grid;
}

Grid managed_grid(std::span<const ManagedAllocation> allocations) {
  Grid grid{{{"managed memory", kCodeColumn},
             {"size", kNumberColumn},
             {"prefetches", kNumberColumn},
             {"to GPU", kNumberColumn},
             {"to host", kNumberColumn},
             {"GPU faults", kNumberColumn},
             {"fault time", kNumberColumn},
             {"host faults", kNumberColumn}}};
  for (const ManagedAllocation& managed : allocations) {
    grid.rows.push_back(
        {managed.origin.site.value_or(managed.origin.name_as_written()), size_text(managed.bytes),
         grouped(managed.prefetches), size_cell(managed.to_device_bytes), size_cell(managed.to_host_bytes),
         count_cell(managed.gpu_faults), managed.fault_ns ? time_text(*managed.fault_ns) : kUnknown,
         count_cell(managed.cpu_faults)});
  }
  return grid;
}

Grid failure_grid(std::span<const FailedCall> failures) {
  Grid grid{{{"failed call", kCodeColumn},
             {"error", kCodeColumn},
             {"count", kNumberColumn},
             {"asked", kNumberColumn},
             {"refused", kNumberColumn},
             {"owner", kCodeColumn},
             {"site", kCodeColumn},
             {"kernel", kCodeColumn}}};
  for (const FailedCall& failure : failures) {
    grid.rows.push_back({failure.origin.name_as_written(), failure.error, grouped(failure.count),
                         size_cell(failure.requested_bytes), size_cell(failure.refused_bytes),
                         failure.origin.owner.value_or(""), failure.origin.site.value_or(""),
                         kernel_cell(failure.kernel)});
  }
  return grid;
}

}  // namespace gmt::reports
