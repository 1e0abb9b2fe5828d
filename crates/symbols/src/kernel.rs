//! Names of kernel functions, from `/proc/kallsyms`.

use crate::names::without_clone_suffix;
use std::io::BufRead;

/// kallsyms has no sizes. Further than this from a symbol lies code that was loaded since.
const MAX_FUNCTION_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct KernelSymbols {
    /// Address, and where the name starts in `names`. Symbols that are not code have an empty name.
    symbols: Vec<(u64, u32)>,
    /// Each name ends with a line feed.
    names: String,
}

impl KernelSymbols {
    /// Knows no names if the addresses are hidden from us.
    pub fn parse(kallsyms: impl BufRead) -> Self {
        let mut table = Self { symbols: Vec::new(), names: "\n".into() };
        for line in kallsyms.lines().map_while(Result::ok) {
            let mut fields = line.split_ascii_whitespace();
            let address = fields.next().and_then(|hex| u64::from_str_radix(hex, 16).ok());
            let (Some(address @ 1..), Some(kind), Some(name)) = (address, fields.next(), fields.next())
            else {
                continue;
            };
            let is_code = matches!(kind, "t" | "T" | "w" | "W") && !matches!(name, "_etext" | "_einittext");
            if name.starts_with("__pfx_") {
                continue;
            } else if is_code {
                table.symbols.push((address, table.names.len() as u32));
                table.names.extend([without_clone_suffix(name), "\n"]);
            } else if table.symbols.last().is_some_and(|(_, name)| *name != 0) {
                table.symbols.push((address, 0));
            }
        }
        table.symbols.sort_unstable();
        table.symbols.shrink_to_fit();
        table.names.shrink_to_fit();
        table
    }

    pub fn name(&self, address: u64) -> Option<&str> {
        let after = self.symbols.partition_point(|(start, _)| *start <= address);
        let (start, name) = self.symbols[after.checked_sub(1)?];
        let name = self.names[name as usize..].lines().next()?;
        (address - start < MAX_FUNCTION_BYTES && !name.is_empty()).then_some(name)
    }
}

/// Whether a function is only on the stack because we are watching.
pub fn is_tracing(name: &str) -> bool {
    ["bpf_prog_", "bpf_trace_run", "bpf_get_stack", "__bpf_trace_", "__traceiter_", "__probestub_"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_outside_functions_have_no_name() {
        let text = "1000 T schedule\n1100 t futex_wait.isra.0\n1200 T _etext\n9000 t xfs_log_force\t[xfs]\n";
        let table = KernelSymbols::parse(text.as_bytes());
        let names = [0xfff, 0x10ff, 0x1100, 0x1200, 0x9010, 0x90000].map(|address| table.name(address));
        assert_eq!(names, [None, Some("schedule"), Some("futex_wait"), None, Some("xfs_log_force"), None]);
    }

    #[test]
    fn hidden_addresses_name_nothing() {
        assert_eq!(KernelSymbols::parse("0000000000000000 T schedule\n".as_bytes()).name(16), None);
    }
}
