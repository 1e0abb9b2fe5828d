//! Symbol names as people want to read them.

const MAX_CHARS: usize = 200;

/// Demangled, and without arguments, template arguments and what compilers and linkers append.
pub fn readable(symbol: &str) -> String {
    let symbol = without_version(symbol);
    let name = rust_name(symbol).unwrap_or_else(|| {
        let symbol = without_clone_suffix(symbol);
        cpp_name(symbol).unwrap_or_else(|| symbol.to_owned())
    });
    name.chars().take(MAX_CHARS).collect()
}

/// Of several names for one address, the one that sorts first by this is the public one:
/// `malloc`, not `__libc_malloc`.
pub fn obscurity(symbol: &str) -> (usize, usize, &str) {
    let symbol = without_version(symbol);
    (symbol.bytes().take_while(|byte| *byte == b'_').count(), symbol.len(), symbol)
}

fn without_version(symbol: &str) -> &str {
    symbol.split_once('@').map_or(symbol, |(name, _)| name)
}

/// Other dots stay, since Go's names are full of them.
pub fn without_clone_suffix(symbol: &str) -> &str {
    const CLONES: [&str; 8] =
        ["cold", "isra", "part", "constprop", "lto_priv", "llvm", "localalias", "__uniq"];
    let starts_suffix = |dot: &usize| {
        let word = symbol[dot + 1..].split('.').next().unwrap_or_default();
        symbol.starts_with("_Z") || CLONES.contains(&word) || word.parse::<u64>().is_ok()
    };
    let dot = symbol.match_indices('.').map(|(dot, _)| dot).filter(|dot| *dot > 0).find(starts_suffix);
    &symbol[..dot.unwrap_or(symbol.len())]
}

fn rust_name(symbol: &str) -> Option<String> {
    let demangled = rustc_demangle::try_demangle(symbol).ok()?;
    let name = format!("{demangled:#}");
    // Without a hash to drop, it is a C++ name that happens to fit Rust's older scheme.
    (name != demangled.to_string()).then(|| without_arguments(without_clone_suffix(&name)))
}

fn cpp_name(symbol: &str) -> Option<String> {
    // The demangler would take the C function `f` for the type `float`.
    symbol.starts_with("_Z").then_some(())?;
    let parsing = cpp_demangle::ParseOptions::default().recursion_limit(512);
    let printing = cpp_demangle::DemangleOptions::new().no_params().no_return_type().recursion_limit(512);
    let parsed = cpp_demangle::Symbol::new_with_options(symbol, &parsing).ok()?;
    let name = parsed.demangle_with_options(&printing).ok()?.replace("(anonymous namespace)::", "");
    // A thunk, as in `non-virtual thunk to Foo::run`, goes by the name of the method that it leads to.
    Some(without_arguments(name.split_once(" thunk to ").map_or(&name, |(_, method)| method)))
}

/// Drops each bracketed list that follows a name. Rust's `<Type as Trait>::method` follows none.
fn without_arguments(name: &str) -> String {
    const OPERATORS: [&str; 13] =
        ["()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"];
    let mut short = String::new();
    let mut depth = 0_usize;
    let mut rest = name;
    while let Some(next) = rest.chars().next() {
        let operator = rest.strip_prefix("operator").and_then(|after| {
            let signs =
                OPERATORS.iter().chain(&[" new[]", " delete[]"]).find(|sign| after.starts_with(**sign));
            signs.map(|sign| "operator".len() + sign.len())
        });
        let length = operator.unwrap_or(if rest.starts_with("->") { 2 } else { next.len_utf8() });
        let (token, after) = rest.split_at(length);
        match token {
            "<" | "(" | "[" if depth > 0 || !(short.is_empty() || short.ends_with(['<', '&'])) => depth += 1,
            ">" | ")" | "]" if depth > 0 => depth -= 1,
            _ if depth == 0 => short.push_str(token),
            _ => {}
        }
        rest = after;
    }
    let short = short.replace(" const::", "::").replace("::::", "::");
    short.trim_end_matches(" const").trim_end_matches([':', ' ']).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_shortened() {
        for (symbol, name) in [
            ("pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait"),
            ("LWLockAcquire.part.0.cold", "LWLockAcquire"),
            ("lock.3", "lock"),
            ("f", "f"),
            ("runtime.futexsleep", "runtime.futexsleep"),
            ("_Z15log_write_up_tomb.isra.0", "log_write_up_to"),
            ("_ZN14ssux_lock_implILb1EE7wr_waitEj", "ssux_lock_impl::wr_wait"),
            ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"),
            ("_ZN12_GLOBAL__N_14lockE", "lock"),
            ("_ZN3Foo4nameB5cxx11Ev", "Foo::name"),
            ("_ZZ4mainENKUliE_clEi", "main::{lambda#1}::operator()"),
            ("_ZlsIiEvR3FooT_", "operator<<"),
            ("_ZN3FooptEv", "Foo::operator->"),
            ("_Znam", "operator new[]"),
            ("_ZThn16_N3Foo3runEv", "Foo::run"),
            ("_ZTv0_n24_N3Foo3runEv", "Foo::run"),
            ("_ZTch0_h8_N3Foo5cloneEv", "Foo::clone"),
            ("_ZN3std2rt10lang_start17h0123456789abcdefE.llvm.123", "std::rt::lang_start"),
            ("_RINvNtCs1234_4core3ptr13drop_in_placemECs1234_3foo", "core::ptr::drop_in_place"),
            (
                "_ZN49_$LT$a..Foo$LT$T$GT$$u20$as$u20$core..ops..Fn$GT$4call17h0123456789abcdefE",
                "<a::Foo as core::ops::Fn>::call",
            ),
        ] {
            assert_eq!(readable(symbol), name, "{symbol}");
        }
    }

    #[test]
    fn the_public_alias_wins() {
        let aliases = ["__libc_free", "cfree@GLIBC_2.2.5", "free@@GLIBC_2.2.5", "__GI___libc_free"];
        assert_eq!(aliases.into_iter().min_by_key(|name| obscurity(name)), Some("free@@GLIBC_2.2.5"));
    }

    #[test]
    fn any_text_gives_a_short_name() {
        let pieces =
            ["_Z", "_R", "N", "E", "I", "3foo", "operator", "<", ">", "(", ".", "@", "é", "S_", "17h"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let symbol: String = (0..random.usize(..90)).map(|_| random.choice(pieces).unwrap()).collect();
            assert!(readable(&symbol).chars().count() <= MAX_CHARS);
        }
    }
}
