#pragma once

#include <functional>
#include <string>

#include "reports/json/json.h"
#include "reports/render/document.h"

namespace gmt::reports {

// A result as every output format takes it. It points into the result, and makes only what is asked for.
struct Printable {
  std::string title;  // Of its page.
  std::function<Document(Detail)> document;
  std::function<void(const Sink&)> json;  // Empty for a result that has no JSON form.
};

}  // namespace gmt::reports
