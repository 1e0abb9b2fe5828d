//! A list of items by tick, held in packed chunks and unpacked as it is gone through.

use crate::pack::Pack;
use crate::spill::{Chunk, Spill};
use std::borrow::Cow;
use std::marker::PhantomData;
use std::ops::Range;

/// Each item is stored as its tick's distance from the one before, its length, and its bytes.
#[derive(Clone, Debug, Default)]
pub struct Packed<T> {
    spill: Spill,
    /// Each with the tick of its first item. The items of one tick are never split between two.
    chunks: Vec<(usize, Chunk)>,
    /// The chunk that is being filled.
    open: Vec<u8>,
    open_since: usize,
    last_tick: usize,
    item: PhantomData<T>,
}

impl<T: Pack> Packed<T> {
    pub fn new(spill: &Spill) -> Self {
        let (chunks, open, open_since, last_tick, item) = Default::default();
        Self { spill: spill.clone(), chunks, open, open_since, last_tick, item }
    }

    /// Ticks must not go back.
    pub fn push(&mut self, tick: usize, item: &T) {
        if self.open.len() >= T::CHUNK_BYTES && tick > self.last_tick {
            self.chunks.push((self.open_since, self.spill.keep(&self.open)));
            self.open.clear();
        }
        if self.open.is_empty() {
            (self.open_since, self.last_tick) = (tick, tick);
        }
        (tick - self.last_tick).pack(&mut self.open);
        self.last_tick = tick;
        let start = self.open.len();
        item.pack(&mut self.open);
        let end = self.open.len();
        (end - start).pack(&mut self.open);
        let length_bytes = self.open.len() - end;
        self.open[start..].rotate_right(length_bytes);
    }

    pub fn within(&self, ticks: Range<usize>) -> impl Iterator<Item = (usize, T)> + use<'_, T> {
        let mut items = self.near(ticks.start);
        std::iter::from_fn(move || {
            loop {
                let (tick, mut bytes) = items.next_bytes().filter(|(tick, _)| *tick < ticks.end)?;
                if tick >= ticks.start {
                    return Some((tick, T::unpack(&mut bytes)));
                }
            }
        })
    }

    /// The items from some way before `tick`. The last one that is not later than `tick` is among them.
    pub fn near(&self, tick: usize) -> Items<'_, T> {
        let next_chunk = match !self.open.is_empty() && self.open_since <= tick {
            true => self.chunks.len(),
            false => self.chunks.partition_point(|(first, _)| *first <= tick).saturating_sub(1),
        };
        Items { list: self, next_chunk, bytes: Cow::Borrowed(&[]), position: 0, tick: 0 }
    }
}

pub struct Items<'a, T> {
    list: &'a Packed<T>,
    next_chunk: usize,
    bytes: Cow<'a, [u8]>,
    position: usize,
    tick: usize,
}

impl<T> Items<'_, T> {
    #[inline]
    fn next_bytes(&mut self) -> Option<(usize, &[u8])> {
        if self.position == self.bytes.len() {
            self.enter_chunk()?;
        }
        let mut rest = &self.bytes[self.position..];
        self.tick += usize::unpack(&mut rest);
        let length = usize::unpack(&mut rest);
        self.position = self.bytes.len() - rest.len() + length;
        Some((self.tick, &rest[..length]))
    }

    fn enter_chunk(&mut self) -> Option<()> {
        let Packed { spill, chunks, open, open_since, .. } = self.list;
        (self.tick, self.bytes) = match chunks.get(self.next_chunk) {
            Some((first, chunk)) => (*first, spill.fetch(chunk)),
            None if self.next_chunk == chunks.len() && !open.is_empty() => (*open_since, open.into()),
            None => return None,
        };
        (self.next_chunk, self.position) = (self.next_chunk + 1, 0);
        Some(())
    }
}

impl<T: Pack> Iterator for Items<'_, T> {
    type Item = (usize, T);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.next_bytes().map(|(tick, mut bytes)| (tick, T::unpack(&mut bytes)))
    }
}

#[test]
fn any_range_comes_back_from_memory_from_a_file_and_when_there_can_be_no_file() {
    let mut random = fastrand::Rng::with_seed(1);
    let in_file = Spill::new(10_000, std::env::temp_dir());
    for spill in [Spill::default(), in_file, Spill::new(0, "/no/such/folder".into())] {
        let (mut list, mut plain, mut tick) = (Packed::new(&spill), Vec::new(), 5);
        for _ in 0..2000 {
            tick += random.usize(..3);
            let numbers = Vec::from_iter((0..random.usize(..40)).map(|_| random.u64(..) >> random.u32(..64)));
            let item = (numbers, random.bool().then(|| random.f64() * 1e9));
            list.push(tick, &item);
            plain.push((tick, item));
        }
        for _ in 0..200 {
            let start = random.usize(..tick + 5);
            let ticks = start..start + random.usize(..100);
            assert!(list.within(ticks.clone()).eq(plain.iter().filter(|it| ticks.contains(&it.0)).cloned()));
            let latest = plain.iter().rfind(|(tick, _)| *tick <= start);
            assert_eq!(list.near(start).take_while(|(tick, _)| *tick <= start).last().as_ref(), latest);
        }
    }
}
