#include "cli/verbs/schema.h"

#include "cli/exit_status.h"
#include "cli/output.h"
#include "reports/json/json.h"

namespace gmt::cli {

int schema() {
  write_output({}, reports::json_schema());
  return kFine;
}

}  // namespace gmt::cli
