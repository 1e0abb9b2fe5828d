//! The table of shapes under ordinary and endless loads.

use fastrand::Rng;
use hostprof_statements::{Numbered, Shapes};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// This thread's allocated bytes, and their peak.
    static HEAP: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
#[expect(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.with(|heap| {
            heap.update(|(now, peak)| (now + layout.size() as isize, peak.max(now + layout.size() as isize)))
        });
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP.with(|heap| heap.update(|(now, peak)| (now - layout.size() as isize, peak)));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn text(index: usize) -> String {
    format!("SELECT a, b, c FROM orders JOIN customers USING (id) WHERE column_{index} = ?")
}

/// Draws from 100,000 shapes for a while, and gives the bytes of the definitions.
fn flood(shapes: &mut Shapes, seconds: std::ops::Range<usize>, per_s: usize, random: &mut Rng) -> usize {
    let mut written = 0;
    for call in seconds.start * per_s..seconds.end * per_s {
        let shape = text(random.usize(..100_000));
        if let Numbered::New(_) = shapes.number(&shape, 10_000, call as f64 / per_s as f64) {
            written += shape.len() + 48;
        }
    }
    written
}

#[test]
fn an_ordinary_load_is_named_at_first_sight() {
    let mut shapes = Shapes::default();
    for index in 0..5000 {
        assert_eq!(shapes.number(&text(index), 1, 0.0), Numbered::New(index as u32));
    }
    assert_eq!(shapes.number(&text(42), 1, f64::NAN), Numbered::Known(42));
    assert!(!shapes.is_full());
}

#[test]
fn endless_shapes_stay_within_memory_and_bytes_an_hour() {
    let (mut shapes, random) = (Shapes::default(), &mut Rng::with_seed(5));
    let hours = [0, 1, 2, 3].map(|hour| flood(&mut shapes, hour * 3600..(hour + 1) * 3600, 20, random));
    let peak = HEAP.get().1;
    println!("bytes written in each hour: {hours:?}; peak heap: {peak}");
    assert!(hours[0] < 3_100_000 && hours[1..].iter().all(|bytes| *bytes < 2_000_000), "{hours:?}");
    assert!(peak < 3_000_000, "{peak}");
    assert!(shapes.is_full());
}

#[test]
fn a_heavy_shape_that_comes_late_is_named_promptly() {
    for (per_s, start_s) in [(20, 3000), (1000, 60)] {
        let (mut shapes, random) = (Shapes::default(), &mut Rng::with_seed(6));
        flood(&mut shapes, 0..start_s, per_s, random);
        // It takes a twentieth of the time.
        let named_s = (start_s..start_s + 60).find(|&second| {
            flood(&mut shapes, second..second + 1, per_s, random);
            (0..per_s / 20).any(|_| shapes.number(&text(100_000), 10_000, second as f64) != Numbered::Unnamed)
        });
        assert!(named_s.is_some_and(|second| second < start_s + 3), "{named_s:?} at {per_s} a second");
    }
}

#[test]
fn dead_shapes_are_given_up_and_live_ones_keep_their_numbers() {
    let (mut shapes, random) = (Shapes::default(), &mut Rng::with_seed(7));
    assert_eq!(shapes.number("COMMIT", 1, 0.0), Numbered::New(0));
    flood(&mut shapes, 0..30, 1000, random);
    assert!(shapes.is_full());
    for half_hour in 1..48 {
        assert_eq!(shapes.number("COMMIT", 1, f64::from(half_hour) * 1800.0), Numbered::Known(0));
    }
    assert!((0..5000).all(|index| matches!(shapes.number(&text(index), 1, 86_400.0), Numbered::New(_))));
    assert!(!shapes.is_full());
}
