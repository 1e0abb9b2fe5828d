//! A recording in the forms that other tools read.

mod columns;
mod csv;
mod pprof;
mod stacks;
mod statements;

pub use crate::views::StackFilter;
pub use csv::csv;
pub use pprof::pprof;
pub use stacks::Stacks;
pub use statements::csv_by_statement;

use crate::printable;
use std::collections::BTreeMap;

/// One line a stack, from its root, and then its microseconds.
pub fn folded(stacks: &Stacks) -> String {
    let mut lines = BTreeMap::<String, f64>::new();
    for (statement, sampled) in stacks.iter() {
        let root = statement.filter(|_| stacks.rooted_in_statements);
        let frames = root
            .into_iter()
            .chain(sampled.path(stacks.filter))
            .map(|frame| printable(frame).replace(';', ":"));
        let mut stack = frames.collect::<Vec<_>>().join(";");
        // Readers take a number at the end of a name for a second count.
        if let Some((start, end)) = stack.rsplit_once(' ').filter(|(_, end)| end.parse::<f64>().is_ok()) {
            stack = format!("{start}_{end}");
        }
        *lines.entry(stack).or_default() += sampled.seconds;
    }
    let lines = lines.into_iter().map(|(stack, seconds)| (stack, (seconds * 1e6).round() as u64));
    lines
        .filter(|(_, microseconds)| *microseconds > 0)
        .map(|(stack, time)| format!("{stack} {time}\n"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use hostprof_analyze::threads::{Profile, StackSeconds};

    #[test]
    fn inferno_draws_odd_names_with_their_own_time() {
        let sampled = |(name, seconds): (&str, f64)| StackSeconds {
            stack: vec![name.into(), "main".into()],
            summary: String::new(),
            seconds,
            in_allocator: name == "malloc",
        };
        let stacks =
            [("malloc", 1.0), ("<[u8; 4]>::fill 7\n9 9", 3.0), ("# </script>", 2.0), ("step 12", 4.0)];
        let profile = Profile { cpu_stacks: stacks.map(sampled).into(), ..Profile::default() };
        let folded = |filter| {
            folded(&Stacks { parts: vec![(None, profile.clone())], filter, rooted_in_statements: false })
        };
        let mut svg = Vec::new();
        let lines = folded(StackFilter::Cpu);
        inferno::flamegraph::from_lines(&mut Default::default(), lines.lines(), &mut svg).unwrap();
        let svg = String::from_utf8(svg).unwrap();
        for title in ["main (10,000,000 ", "::fill 7\\n9", "# &lt;/script&gt; (2,000,000 ", "12 (4,000,000 "]
        {
            assert!(svg.contains(title), "{title} is not in {svg}");
        }
        assert_eq!(folded(StackFilter::Allocator), "cpu;main;malloc 1000000\n");
    }
}
