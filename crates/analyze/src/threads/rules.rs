//! What the rules of `hostprof_known` say of a frame.

use hostprof_known::rules::{self, Meanings};
pub use hostprof_known::rules::{Meaning, lock_name, thread_function};
use hostprof_recording::{Frame, Module};

#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    meanings: Meanings,
    pub in_kernel: bool,
    /// By a symbol. The rules know stand-ins too.
    pub is_named: bool,
}

impl Traits {
    pub fn of(module: &str, function: Option<&str>) -> Self {
        let in_kernel = module == Module::KERNEL;
        Self {
            meanings: rules::meanings(in_kernel, module, function),
            in_kernel,
            is_named: Frame::is_symbol(function),
        }
    }

    pub fn means(self, meaning: Meaning) -> bool {
        self.meanings.contains(meaning)
    }
}

#[test]
fn names_match_whole_or_by_their_stars() {
    let means = |module, function, meaning| Traits::of(module, function).means(meaning);
    assert!(means("libc.so.6", Some("pthread_mutex_timedlock"), Meaning::Lock));
    assert!(means("libjemalloc.so.2", None, Meaning::Allocator));
    assert!(means("server", Some("absl::lts_2024::Mutex::LockSlow"), Meaning::Lock));
    assert!(!means("server", Some("my_malloc"), Meaning::Allocator));
    assert!(!means(Module::KERNEL, Some("free"), Meaning::Allocator));
}
