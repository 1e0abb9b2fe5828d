//! The commands and names that a sentence sets between backticks.

/// The parts of a sentence, and whether each is code. A statement keeps its backticks, which are MySQL's quotes.
pub fn split_code(text: &str) -> Vec<(&str, bool)> {
    const BEFORE_NAMES: [&str; 7] = ["SELECT ", "FROM ", "UPDATE ", "INTO ", "TABLE ", "TABLES ", "CALL "];
    let is_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    if !is_paired || BEFORE_NAMES.iter().any(|keyword| text.contains(keyword)) {
        return vec![(text, false)];
    }
    text.split('`').zip([false, true].into_iter().cycle()).collect()
}

#[test]
fn a_command_is_code_and_a_quoted_table_is_not() {
    assert_eq!(
        split_code("run `hostprof doctor`."),
        [("run ", false), ("hostprof doctor", true), (".", false)]
    );
    for text in ["SELECT a FROM `order`", "a stray ` mark"] {
        assert_eq!(split_code(text), [(text, false)]);
    }
}
