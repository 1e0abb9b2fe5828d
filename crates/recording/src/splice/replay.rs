//! The entries of a file, held packed until it is known which of them are to be copied.

use crate::pack::pack_fields;
use crate::packed::Packed;
use crate::{Entry, Poll, Spill, Tick};

/// Ticks and polls are packed, under their position among all entries.
pub struct Replay {
    ticks: Packed<Tick>,
    polls: Packed<Poll>,
    others: Vec<(usize, Entry)>,
    count: usize,
}

pack_fields!(Tick { end_us, values, histograms, threads });
pack_fields!(Poll { at_us, follows_gap, changes });

impl Replay {
    pub fn new(spill: &Spill) -> Self {
        Self { ticks: Packed::new(spill), polls: Packed::new(spill), others: Vec::new(), count: 0 }
    }

    pub fn push(&mut self, entry: Entry) {
        match entry {
            Entry::Tick(tick) => self.ticks.push(self.count, &tick),
            Entry::Poll(poll) => self.polls.push(self.count, &poll),
            other => self.others.push((self.count, other)),
        }
        self.count += 1;
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        let (mut ticks, mut polls) = (self.ticks.near(0), self.polls.near(0).peekable());
        let mut others = self.others.iter().peekable();
        (0..self.count).map_while(move |place| {
            let other = others.next_if(|(at, _)| *at == place).map(|(_, other)| other.clone());
            let poll = || polls.next_if(|(at, _)| *at == place).map(|(_, poll)| Entry::Poll(poll));
            other.or_else(poll).or_else(|| Some(Entry::Tick(ticks.next()?.1)))
        })
    }
}
