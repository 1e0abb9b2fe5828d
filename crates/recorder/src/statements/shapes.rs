//! Spares the work of parsing a text, or a shape, that has come before.

use super::history::Shape;
use foldhash::HashMap;
use hostprof_statements::Dialect;
use std::hash::BuildHasher;
use std::sync::Arc;

/// Both tables start again at this many texts.
const MOST_TEXTS: usize = 512;

#[derive(Default)]
pub struct ShapeCache {
    /// By a hash, since the text holds literals.
    by_text: HashMap<u64, Option<Arc<Shape>>>,
    by_shape: HashMap<String, Arc<Shape>>,
}

impl ShapeCache {
    pub fn shape(&mut self, dialect: Dialect, text: &[u8], is_cut: bool) -> Option<Arc<Shape>> {
        if self.by_text.len() >= MOST_TEXTS {
            self.by_text.clear();
            self.by_shape.clear();
        }
        let hash = self.by_text.hasher().hash_one((dialect, text, is_cut));
        let parse = || {
            let shape = hostprof_statements::shape(dialect, text, is_cut)?;
            Some(self.by_shape.entry(shape).or_insert_with_key(|shape| Shape::new(shape.clone())).clone())
        };
        self.by_text.entry(hash).or_insert_with(parse).clone()
    }
}
