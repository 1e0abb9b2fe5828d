//! The tables of iostat, vmstat, sar, mpstat and `sadf -d`, read by their headings, and sadf's list of values.

use super::columns::{Row, Subject, number};
use super::log::Log;
use crate::scan::before;
use crate::stamp::{self, Stamp};

/// Headings that only these programs print. The first that fits names the program.
const SIGNS: [(&str, &str); 4] = [
    ("vmstat", "swpd"),
    ("iostat", "avg-cpu: Device Device:"),
    ("mpstat", "%sys"),
    ("sar", "%idle DEV IFACE cswch/s kbmemfree kbswpused runq-sz bread/s pgpgin/s pswpin/s oseg/s estres/s"),
];
/// The tables of pidstat and of `mpstat -N` are not about the whole host.
const OTHER_SUBJECTS: [&str; 3] = ["PID", "TGID", "NODE"];

/// The row that sadf is listing: its time, its subject and its cells.
type ListedRow = (Stamp, String, Vec<(String, f64)>);

#[derive(Default)]
pub struct TextReader {
    /// The headings of the current table. Empty if it is of no use.
    heading: String,
    /// iostat prints the time on a line of its own.
    stamp: Option<Stamp>,
    /// Old versions of iostat put a long name on a line of its own.
    long_name: Option<String>,
    listed: Option<ListedRow>,
}

impl TextReader {
    /// Says whether the line is a part of a host log.
    pub fn line(&mut self, line: &str, log: &mut Log) -> bool {
        if let Some(cpus) = before(line, " CPU)").filter(|_| line.contains("Linux ")) {
            let mut words = line.split_whitespace().skip_while(|word| *word != "Linux").skip(1);
            let (kernel, host) = (words.next(), words.next().map(|host| host.trim_matches(['(', ')'])));
            log.banner(host, kernel, Some(cpus));
            self.heading.clear();
            return true;
        }
        if let Some(names) = line.strip_prefix("# hostname;interval;timestamp;") {
            (log.tool, self.heading) = ("sadf", names.replace(';', " "));
            return true;
        }
        if self.sadf_line(line, log).is_some() {
            return true;
        }
        let line = stamp::with_colons(line);
        let long_name = self.long_name.take();
        let words = Vec::from_iter(long_name.as_deref().into_iter().chain(line.split_whitespace()));
        // A line of sar that went through `ts` has two stamps.
        let (outer, rest) = stamp::split(&words);
        let (inner, rest) = if outer.is_some() { stamp::split(rest) } else { (None, rest) };
        let stamp = inner.or(outer);
        match rest {
            [] => self.stamp = stamp,
            [name] if log.tool == "iostat" && name.len() > 10 => self.long_name = Some((*name).into()),
            _ if rest.iter().all(|word| !word.starts_with(char::is_numeric)) => {
                return self.header(rest, stamp, log);
            }
            _ => return self.row(rest, stamp, log).is_some(),
        }
        !log.tool.is_empty()
    }

    fn header(&mut self, names: &[&str], stamp: Option<Stamp>, log: &mut Log) -> bool {
        let is_sign = |signs: &str| signs.split(' ').any(|sign| names.contains(&sign));
        let has_rates = names.iter().any(|name| {
            name.ends_with("/s") || ["%idle", "swpd", "%util"].contains(name) || name.starts_with(['k', 'r'])
        });
        let is_of_host = has_rates && !OTHER_SUBJECTS.iter().any(|name| names.contains(name));
        let Some((tool, _)) = SIGNS.iter().find(|(_, signs)| is_of_host && is_sign(signs)) else {
            // vmstat repeats both lines of its heading.
            if stamp.is_some() && log.tool != "vmstat" {
                self.heading.clear();
            }
            return false;
        };
        log.tool = tool;
        let names = names.iter().copied().filter(|name| *name != "avg-cpu:");
        // After its columns, `vmstat -t` names the time zone.
        let is_zone = |name: &&str| *tool == "vmstat" && !name.starts_with(char::is_lowercase);
        self.heading = Vec::from_iter(names.filter(|name| !is_zone(name))).join(" ");
        if *tool == "iostat" {
            log.start_report(&self.heading, self.stamp.or(stamp));
        }
        true
    }

    fn row(&mut self, words: &[&str], stamp: Option<Stamp>, log: &mut Log) -> Option<()> {
        let columns = (!self.heading.is_empty()).then(|| self.heading.split(' ').count())?;
        let (cells, more) = words.split_at(columns.min(words.len()));
        let row = parse_row(&self.heading, cells).filter(|_| more.is_empty() || log.tool == "vmstat");
        let is_dated = stamp.is_some() || ["iostat", "vmstat"].contains(&log.tool);
        // sar's averages have a word in place of the time.
        is_dated.then_some(())?;
        let Some(row) = row else {
            log.damaged_rows +=
                usize::from(words.iter().filter(|word| number("", word).is_some()).count() > columns / 2);
            return None;
        };
        match log.tool {
            "iostat" => {}
            "vmstat" => log.start_report(&self.heading, stamp::split(more).0.or(stamp)),
            _ => log.enter_report(&self.heading, stamp?),
        }
        log.add(&self.heading, &row);
        Some(())
    }

    /// The host, the interval and the time, and then a row, or else a subject, a name and a value.
    fn sadf_line(&mut self, line: &str, log: &mut Log) -> Option<()> {
        let is_list = log.tool != "sadf" || self.heading.is_empty();
        let cells = Vec::from_iter(line.split(if is_list { '\t' } else { ';' }));
        let [host, interval, time, ref cells @ ..] = cells[..] else { return None };
        let stamp = interval.parse::<u32>().ok().and(Stamp::of(time))?;
        if !is_list {
            let row = parse_row(&self.heading, cells)?;
            log.enter_report(&self.heading, stamp);
            log.add(&self.heading, &row);
        } else if let [subject, name, value] = *cells {
            let value = number(name, value).filter(|_| number("", name).is_none())?;
            let is_same = |(at, of, cells): &ListedRow| *at == stamp && of == subject && cells.len() < 100;
            if !self.listed.as_ref().is_some_and(is_same) {
                self.finish(log);
            }
            self.listed
                .get_or_insert_with(|| (stamp, subject.into(), Vec::new()))
                .2
                .push((name.into(), value));
        } else {
            return None;
        }
        (log.tool, log.host) = ("sadf", log.host.take().or_else(|| Some(host.into())));
        Some(())
    }

    /// Adds the row that sadf was listing.
    pub fn finish(&mut self, log: &mut Log) {
        let Some((stamp, name, cells)) = self.listed.take() else { return };
        let heading = &cells[0].0;
        let subject = match (&*name, &**heading) {
            ("-" | "all", _) => Subject::Host,
            (name, "tps") => Subject::Disk(name),
            (name, "rxpck/s") => Subject::Interface(name),
            (name, _) => Subject::Cpu(name),
        };
        let heading = format!("{heading} {}", name == "-");
        log.enter_report(&heading, stamp);
        log.add(
            &heading,
            &Row { subject, cells: cells.iter().map(|(name, value)| (name.as_str(), *value)).collect() },
        );
    }
}

fn parse_row<'a>(heading: &'a str, cells: &[&'a str]) -> Option<Row<'a>> {
    let mut row = Row { subject: Subject::Host, cells: Vec::with_capacity(cells.len()) };
    (heading.split(' ').count() == cells.len()).then_some(())?;
    for (column, cell) in heading.split(' ').zip(cells) {
        match Subject::named(column, cell) {
            Some(subject) => row.subject = subject,
            None => row.cells.push((column, number(column, cell)?)),
        }
    }
    Some(row)
}
