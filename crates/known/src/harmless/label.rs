//! Labels. People make up their keys and mean them to be shown, so more is kept than of an option.

use super::shape::{is_made_of, is_name};
use super::{HIDDEN, variable, words};

/// A label's key and value, each as it is or [`HIDDEN`].
pub fn label(key: &str, value: &str) -> (String, String) {
    if !is_description(key, false) {
        return (HIDDEN.into(), HIDDEN.into());
    }
    let words = words::of(key);
    let has = |set: &std::collections::HashSet<&str>| words.iter().any(|word| set.contains(word.as_str()));
    let is_harmless =
        if words.iter().any(|word| words::is_credential(word)) || words::ends_in_credential(&words) {
            // A benchmark's second pass.
            key == "pass" && value.len() <= 2 && value.parse::<u8>().is_ok()
        } else if has(&words::DESCRIPTIONS) || !variable::shapes(key).is_empty() {
            is_description(value, has(&words::SLASHED))
        } else {
            is_made_of(value, " _-.,+") && value.split([' ', '_', '-', '.', ',', '+']).all(is_ordinary)
        };
    (key.into(), if is_harmless { value.into() } else { variable(key, value) })
}

/// Free text with nothing of the form of a login, an address, an option or a statement's literal.
fn is_description(text: &str, may_have_slashes: bool) -> bool {
    let is_harmless = |word: &str| match word.split_once('=') {
        Some((name, value)) => is_name(name) && variable::keep(name, value).is_some_and(|kept| kept == value),
        // A ratio, a date or a time.
        None if word.starts_with(|letter: char| letter.is_ascii_digit()) && is_made_of(word, ":/.+-") => {
            word.chars().all(|letter| !letter.is_alphabetic() || "TZ".contains(letter)) || is_name(word)
        }
        None => {
            is_made_of(word.trim_end_matches(':'), "_-.+~%#&*!?()[]<>/")
                && (may_have_slashes || !word.contains('/'))
                && (!word.starts_with('-') || word == "-" || word.starts_with("-O"))
        }
    };
    let introduces_secret =
        |word: &String| ["password", "passwd", "pwd", "pw", "secret", "token"].contains(&&**word);
    text.split([' ', ',']).all(is_harmless)
        && !(text.contains(' ') && words::of(text).iter().any(introduces_secret))
}

/// A word in lower case, a small or round number, or a short code such as `gp3` or `16G`.
fn is_ordinary(part: &str) -> bool {
    let digits: String = part.chars().filter(char::is_ascii_digit).collect();
    let letters = part.chars().count() - digits.len();
    let is_round = digits.len() <= 3
        || digits.parse::<u64>().is_ok_and(|number| {
            number.is_power_of_two() || number > 0 && digits.trim_end_matches('0').len() <= 2
        });
    if digits.is_empty() {
        letters <= 3 || letters <= 12 && !part.chars().skip(1).any(char::is_uppercase)
    } else {
        letters <= 3 && is_round && part.contains(&digits)
    }
}
