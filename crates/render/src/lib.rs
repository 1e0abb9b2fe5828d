//! Analysis results as terminal text, Markdown, HTML and exports.
