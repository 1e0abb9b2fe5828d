//! The file around the sections: its style, its script and its data.

use crate::page::Topic;
use crate::page::html::{HtmlSection, escaped};
use crate::printable;
use serde::Serialize;
use serde_json::ser::{CharEscape, Formatter};
use std::io::{self, Write};

/// Browsers then refuse any request, whatever a recording holds.
const POLICY: &str =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

const STYLES: [&str; 4] = [
    include_str!("vendor/uPlot.min.css"),
    include_str!("style/page.css"),
    include_str!("style/charts.css"),
    include_str!("style/narrow.css"),
];
const UPLOT: &str = include_str!("vendor/uPlot.iife.min.js");
const UPLOT_LICENCE: &str = include_str!("vendor/LICENSE-uPlot");
/// Each comes after those that it imports.
const MODULES: [&str; 9] = [
    include_str!("script/common.js"),
    include_str!("script/flame.js"),
    include_str!("script/paint.js"),
    include_str!("script/gestures.js"),
    include_str!("script/legend.js"),
    include_str!("script/panel.js"),
    include_str!("script/timeline.js"),
    include_str!("script/curves.js"),
    include_str!("script/main.js"),
];

pub struct Document {
    title: String,
    links: String,
    body: String,
}

impl Document {
    pub fn new(title: &str) -> Self {
        Self { title: escaped(title), links: String::new(), body: String::new() }
    }

    pub fn push(&mut self, html: &str) {
        self.body += html;
    }

    pub fn section(&mut self, section: &HtmlSection) {
        let heading = section.heading.as_deref().map(|heading| format!("<h2>{}</h2>", escaped(heading)));
        self.body += &format!("<section>{}{}</section>\n", heading.unwrap_or_default(), section.body);
    }

    /// A section that the bar at the top links to.
    pub fn titled(&mut self, id: &str, link: &str, heading: &str, html: &str) {
        self.links += &format!("<a href=\"#{id}\">{link}</a>");
        self.body += &format!("<section id=\"{id}\"><h2>{}</h2>{html}</section>\n", escaped(heading));
    }

    pub fn folded(&mut self, id: &str, heading: &str, sections: &[HtmlSection]) {
        let fold = |section: &HtmlSection| {
            let summary = escaped(section.heading.as_deref().unwrap_or_default());
            let open = if section.folded { "" } else { " open" };
            let id = if section.topic == Topic::Settings { " id=\"settings\"" } else { "" };
            format!("<details{id}{open}><summary>{summary}</summary>{}</details>\n", section.body)
        };
        if !sections.is_empty() {
            self.titled(id, heading, heading, &sections.iter().map(fold).collect::<String>());
        }
    }

    pub fn finish(self, data: &impl Serialize) -> String {
        let Self { title, links, body } = self;
        // In JSON a `<` can only be in a string, and without one nothing can close the element.
        let data = printable_json(data).replace('<', "\\u003c");
        // The modules share one scope here, so that the page needs no bundler.
        let lines =
            MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
        let script =
            Vec::from_iter(lines.map(|line| line.strip_prefix("export ").unwrap_or(line))).join("\n");
        let (styles, version) = (STYLES.concat(), env!("CARGO_PKG_VERSION"));
        format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="hostprof {version}">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{styles}</style>
</head>
<body>
<nav><b>hostprof</b>{links}</nav>
<main>
{body}<noscript><p class="warning">The charts need JavaScript.</p></noscript>
</main>
<script type="application/json" id="data">{data}</script>
<script>/* uPlot
{UPLOT_LICENCE}*/
{UPLOT}</script>
<script type="module">
{script}
</script>
</body>
</html>
"#
        )
    }
}

/// JSON whose strings are [`printable`], like the page's other text.
fn printable_json(data: &impl Serialize) -> String {
    let mut json = Vec::new();
    data.serialize(&mut serde_json::Serializer::with_formatter(&mut json, Printable))
        .expect("chart data has no maps");
    String::from_utf8(json).expect("JSON is UTF-8")
}

struct Printable;

impl Formatter for Printable {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        out.write_all(printable(text).replace('\\', r"\\").replace('"', r#"\""#).as_bytes())
    }

    fn write_char_escape<W: ?Sized + Write>(&mut self, out: &mut W, escape: CharEscape) -> io::Result<()> {
        let character = match escape {
            CharEscape::Quote => '"',
            CharEscape::ReverseSolidus => '\\',
            CharEscape::Solidus => '/',
            CharEscape::Backspace => '\u{8}',
            CharEscape::FormFeed => '\u{c}',
            CharEscape::LineFeed => '\n',
            CharEscape::CarriageReturn => '\r',
            CharEscape::Tab => '\t',
            CharEscape::AsciiControl(code) => code.into(),
        };
        self.write_string_fragment(out, character.encode_utf8(&mut [0; 4]))
    }
}
