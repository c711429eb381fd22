// Pages that are one file, run no script and ask nothing of the network.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include <fmt/format.h>

#include "kerf/eval/table.h"

namespace kerf {

/// A piece of a page. Only markup() and escape() make one, so text from the data cannot turn into tags.
class Html {
 public:
  Html() = default;

  static Html escape(std::string_view text);

  /// Fills a literal pattern with numbers, with other Html as it is, and with text, which is escaped.
  template <size_t Length, class... Values>
  friend Html markup(const char (&pattern)[Length], const Values&... values);

  Html& operator+=(const Html& more) {
    source_ += more.source_;
    return *this;
  }
  const std::string& source() const { return source_; }

 private:
  explicit Html(std::string source) : source_(std::move(source)) {}

  template <class Value>
  static auto argument(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      return value;
    } else if constexpr (std::is_same_v<Value, Html>) {
      return value.source_;
    } else {
      return escape(value).source_;
    }
  }

  std::string source_;
};

template <size_t Length, class... Values>
Html markup(const char (&pattern)[Length], const Values&... values) {
  return Html(fmt::format(fmt::runtime(pattern), Html::argument(values)...));
}

Html html_table(const Table& table);
Html section(std::string_view title, std::string_view explanation, const Html& body);
/// Side by side where there is room.
Html columns(const Html& items);
/// One figure, for an element of the class "cards".
Html card(std::string_view figure, std::string_view meaning);
Html embedded_jpeg(std::string_view jpeg, std::string_view description);
Html embedded_png(std::string_view png, std::string_view description);

/// The whole file. `style` is CSS of this page's own.
std::string html_page(std::string_view title, const Html& body, std::string_view style = "");

}  // namespace kerf
