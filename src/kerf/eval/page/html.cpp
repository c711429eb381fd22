#include "kerf/eval/page/html.h"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

namespace kerf {
namespace {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --ink: #1d2329; --faint: #5f6b76; --line: #dde2e7; --paper: #fff; --card: #f4f6f8; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6eaee; --faint: #9aa6b1; --line: #333c45; --paper: #14181c; --card: #1e242a; }
}
body { margin: 0 auto; padding: 1rem 1rem 3rem; max-width: 72rem; font: 16px/1.45 system-ui, sans-serif;
       color: var(--ink); background: var(--paper); }
h1, h2, h3, p, figcaption, pre { overflow-wrap: anywhere; }
h1 { margin: .5rem 0 0; font-size: 1.7rem; }
h2 { margin: 2.2rem 0 0; padding-top: .8rem; border-top: 1px solid var(--line); font-size: 1.25rem; }
h3 { margin: 1.4rem 0 0; font-size: 1.05rem; }
p { margin: .3rem 0 .9rem; max-width: 48rem; color: var(--faint); }
pre { padding: .8rem; border-radius: 6px; background: var(--card); font-size: .85rem; white-space: pre-wrap;
      columns: 20rem; }
figure { margin: 0; }
img, svg { display: block; width: 100%; height: auto; }
svg { max-width: 36rem; }
svg text { fill: var(--faint); font-size: 12px; }
.rule { stroke: var(--line); }
.mark { stroke: var(--faint); stroke-dasharray: 4 3; }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 21rem), 1fr)); gap: 1rem 2rem; }
.columns > * { min-width: 0; }
.cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)); gap: .6rem; }
.cards div { padding: .6rem .8rem; border-radius: 6px; background: var(--card); color: var(--faint); font-size: .85rem; }
.cards b { display: block; color: var(--ink); font-size: 1.6rem; }
.tables { display: flex; flex-wrap: wrap; gap: .4rem 2.5rem; align-items: start; }
.scroll { max-width: 100%; margin-bottom: .8rem; overflow-x: auto; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .6rem; border-bottom: 1px solid var(--line); text-align: right; }
th { color: var(--faint); font-weight: 600; }
.text { text-align: left; }
.matrix td { min-width: 1.6rem; padding: .25rem .3rem; text-align: center; }
.matrix thead th + th { padding: .4rem .3rem; text-align: left; writing-mode: vertical-rl; transform: rotate(180deg); }
.legend { display: flex; flex-wrap: wrap; gap: .1rem .9rem; font-size: .85rem; overflow-wrap: anywhere; }
.legend i { display: inline-block; width: .8em; height: .8em; margin-right: .35em; outline: 1px solid var(--line); }
@media (min-width: 48rem) { .pinned { position: sticky; top: 0; padding: .3rem 0; background: var(--paper); } }
.example > figcaption { margin: .7rem 0 .2rem; font-size: .9rem; }
.example span, .panels figcaption { color: var(--faint); font-size: .8rem; }
.panels { display: grid; grid-template-columns: repeat(auto-fill, minmax(max(9rem, 19%), 1fr)); gap: .3rem; }
.panels figcaption { margin-bottom: .4rem; }
.panels img { max-height: 24rem; object-fit: contain; object-position: left; }
.panels.wide { grid-template-columns: repeat(auto-fill, minmax(min(100%, 22rem), 1fr)); }
.samples { display: flex; flex-wrap: wrap; gap: .3rem; align-items: start; }
.samples img { width: auto; max-width: 100%; min-height: 6rem; max-height: 11rem; object-fit: contain; }
)";

std::string base64(std::string_view bytes) {
  namespace iterators = boost::archive::iterators;
  using Encoder = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  std::string text(Encoder(bytes.begin()), Encoder(bytes.end()));
  text.resize(round_up(text.size(), 4), '=');
  return text;
}

Html embedded(std::string_view format, std::string_view bytes, std::string_view description) {
  return markup(R"(<img alt="{}" src="data:image/{};base64,{}">)", description, format, base64(bytes));
}

Html table_row(const Table::Row& row, int text_columns, std::string_view tag) {
  Html cells;
  for (int column = 0; column < std::ssize(row); ++column) {
    cells += markup("<{0}{1}>{2}</{0}>", tag, column < text_columns ? " class=text" : "", row[column]);
  }
  return markup("<tr>{}</tr>\n", cells);
}

}  // namespace

Html Html::escape(std::string_view text) {
  std::string source;
  for (const char character : text) {
    const bool is_special = std::string_view("&<>\"'").find(character) != std::string_view::npos;
    source += is_special ? fmt::format("&#{};", static_cast<int>(character)) : std::string(1, character);
  }
  return Html(std::move(source));
}

Html html_table(const Table& table) {
  Html rows = table_row(table.header, table.text_columns, "th");
  for (const Table::Row& row : table.rows) rows += table_row(row, table.text_columns, "td");
  return markup("<div class=scroll><table>\n{}</table></div>\n", rows);
}

Html section(std::string_view title, std::string_view explanation, const Html& body) {
  return markup("<section><h2>{}</h2><p>{}</p>\n{}</section>\n", title, explanation, body);
}

Html columns(const Html& items) { return markup("<div class=columns>{}</div>\n", items); }

Html card(std::string_view figure, std::string_view meaning) {
  return markup("<div><b>{}</b>{}</div>", figure, meaning);
}

Html embedded_jpeg(std::string_view jpeg, std::string_view description) { return embedded("jpeg", jpeg, description); }
Html embedded_png(std::string_view png, std::string_view description) { return embedded("png", png, description); }

std::string html_page(std::string_view title, const Html& body, std::string_view style) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang=en><head><meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}{2}</style></head>
<body><h1>{0}</h1>
{3}</body></html>
)",
                     Html::escape(title).source(), kStyle, style, body.source());
}

}  // namespace kerf
