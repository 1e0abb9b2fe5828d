//! The lines of fio's usual output.

use super::group::{Direction, Job};
use crate::scan::{after, before, leading, past};

/// A line such as `Jobs: 2 (f=2), 0-800 IOPS: [m(2)][50.0%][r=2395KiB/s][r=598,w=1.2k IOPS][eta 00m:03s]`.
pub struct Progress {
    pub is_limited: bool,
    pub is_ramping: bool,
    pub is_running: bool,
    /// None if nothing ended, or fio has no rate yet.
    pub rate: Option<f64>,
}

impl Progress {
    pub fn of(line: &str) -> Option<Self> {
        let rest = line.strip_prefix("Jobs: ").filter(|rest| rest.contains(" (f="))?;
        let (head, fields) = rest.split_once(": [").unwrap_or((rest, ""));
        let states = fields.split(']').next()?;
        let rates = fields.split_once(" IOPS]").and_then(|(rates, _)| rates.rsplit('[').next());
        Some(Self {
            is_limited: head.contains("), "),
            is_ramping: states.contains('/'),
            is_running: states.contains(['R', 'r', 'W', 'w', 'M', 'm', 'D', 'd']),
            rate: rates.map(|rates| rates.split(',').filter_map(|it| scaled(past(it, "=")?)).sum()),
        })
    }
}

/// A number such as `12.3k`.
fn scaled(text: &str) -> Option<f64> {
    let (number, unit) = leading(text)?;
    Some(
        number * [('k', 1e3), ('M', 1e6)].iter().find(|(it, _)| unit.starts_with(*it)).map_or(1.0, |it| it.1),
    )
}

/// The value of an option in a line such as `a: (g=0): rw=read, bs=(R) 4096B-4096B, ioengine=psync, iodepth=1`.
pub fn option<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let value = past(line, &format!(" {name}="))?.split(',').next()?.trim_start_matches("(R) ");
    Some(value.split_once('-').filter(|(least, most)| least == most).map_or(value, |(only, _)| only))
}

/// The statistics of one job, as they are read.
pub struct Statistics {
    pub job: Job,
    /// The unit of the percentiles that are being listed.
    percentile_unit_us: Option<f64>,
}

impl Statistics {
    /// `job: (groupid=0, jobs=2): err= 0: pid=22453: ...`
    pub fn starting_at(line: &str) -> Option<Self> {
        let (group, count) = (after(line, ": (groupid=")? as usize, after(line, ", jobs=")? as u32);
        let job = Job { group, count, has_failed: after(line, "): err=")? > 0.0, ..Job::default() };
        Some(Self { job, percentile_unit_us: None })
    }

    /// Says whether the line is one of the statistics.
    pub fn line(&mut self, line: &str) -> bool {
        let unit_us =
            [("(nsec)", 1e-3), ("(usec)", 1.0), ("(msec)", 1e3)].iter().find(|it| line.contains(it.0));
        let (unit_us, directions) = (unit_us.map(|it| it.1), &mut self.job.directions);
        let listed_unit_us = self.percentile_unit_us.take();
        if let Some((name, figures)) = line.split_once(": IOPS=") {
            let name = ["read", "write", "trim"].into_iter().find(|known| *known == name);
            let figures = scaled(figures).zip(before(figures, "msec)"));
            directions.extend(name.zip(figures).map(|(name, (rate, ms))| Direction {
                name,
                ops: rate * ms / 1e3,
                seconds: ms / 1e3,
                ..Direction::default()
            }));
        } else if let Some(counts) = line.strip_prefix("issued rwt").and_then(|it| past(it, "total=")) {
            for (name, count) in ["read", "write", "trim"].into_iter().zip(counts.split(',')) {
                // The rate has only three digits, but in some versions the count includes the ramp-up.
                if let Some((it, (count, _))) =
                    directions.iter_mut().find(|it| it.name == name).zip(leading(count))
                    && count <= 1.01 * it.ops + it.seconds + 1.0
                {
                    it.ops = count;
                }
            }
        } else if let Some(count) = line.strip_prefix("errors ").and_then(|it| after(it, "total=")) {
            self.job.errors = Some(count);
        } else if line.starts_with("clat percentiles") || line.starts_with("lat percentiles") {
            self.percentile_unit_us = unit_us;
        } else if let Some(((list, unit_us), latest)) =
            line.strip_prefix('|').zip(listed_unit_us).zip(directions.last_mut())
        {
            let pair = |item: &str| Some((leading(item)?.0, after(item, "=[")? * unit_us));
            latest
                .percentiles_us
                .extend(list.split(',').filter_map(pair).take(64 - latest.percentiles_us.len()));
            self.percentile_unit_us = listed_unit_us;
        } else if let Some((mean, unit_us)) =
            after(line, ", avg=").zip(unit_us).filter(|_| line.starts_with("lat ("))
        {
            directions
                .last_mut()
                .into_iter()
                .for_each(|latest| latest.mean_latency_us = Some(mean * unit_us));
        } else {
            return line.contains('=');
        }
        self.job.directions.truncate(3);
        true
    }
}
