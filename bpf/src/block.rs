//! The storage programs: `block.bpf.c`.

pub const OBJECT: &[u8] = object!("block");

shared! {
    /// Reads are 0 and writes 1.
    const REQUEST_FLUSH: u32 = 2;
    /// The recording's number for the first latency bucket, which starts at 1,024 ns.
    const FIRST_BUCKET: usize = 40;
    const BUCKETS: usize = 112;
    ---
    /// By name, since the paths of a multipath NVMe device have no number.
    struct Queue {
        disk: [u8; 32],
        request: u32,
    }

    /// Never reset; the counts wrap.
    struct Latencies {
        counts: [u32; BUCKETS],
    }
}
