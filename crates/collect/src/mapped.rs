//! A BPF array in our own memory, so that reading it costs no syscall.

use anyhow::{Context, bail};
use aya::maps::Map;
use bytemuck::Pod;
use memmap2::{MmapOptions, MmapRaw};
use std::marker::PhantomData;
use std::os::fd::{AsFd, AsRawFd};

/// An array of `T` that BPF programs change at any moment. Access is by field, and volatile.
pub struct Mapped<T> {
    memory: MmapRaw,
    element: PhantomData<T>,
}

/// A field of type `F` within a `T`. Made by `field!`.
pub struct Field<T, F> {
    offset: usize,
    types: PhantomData<fn(T) -> F>,
}

impl<T, F> Field<T, F> {
    /// `_access` only ties `F` to the field's type.
    pub fn new(offset: usize, _access: fn(&T) -> &F) -> Self {
        Self { offset, types: PhantomData }
    }
}

impl<T, F, const N: usize> Field<T, [F; N]> {
    pub fn at(self, index: usize) -> Field<T, F> {
        assert!(index < N);
        Field { offset: self.offset + index * size_of::<F>(), types: PhantomData }
    }
}

macro_rules! field {
    ($type:ty, $($name:ident).+) => {
        $crate::mapped::Field::new(std::mem::offset_of!($type, $($name).+), |whole: &$type| &whole.$($name).+)
    };
}
pub(crate) use field;

impl<T: Pod> Mapped<T> {
    pub fn new(programs: &aya::Ebpf, name: &str, elements: usize) -> anyhow::Result<Self> {
        let Some(Map::Array(array)) = programs.map(name) else { bail!("there is no array named {name}") };
        let memory =
            MmapOptions::new().len(elements * size_of::<T>()).map_raw(array.fd().as_fd().as_raw_fd());
        Ok(Self { memory: memory.with_context(|| format!("cannot map {name}"))?, element: PhantomData })
    }

    pub fn whole(&self, index: usize) -> T {
        self.get(index, Field::new(0, |whole| whole))
    }

    pub fn get<F: Pod>(&self, index: usize, field: Field<T, F>) -> F {
        // SAFETY: `pointer` checks bounds and alignment, and any bytes are a valid `F`.
        unsafe { self.pointer(index, field).read_volatile() }
    }

    pub fn set<F: Pod>(&self, index: usize, field: Field<T, F>, value: F) {
        // SAFETY: `pointer` checks bounds and alignment, and no reference into the mapping exists.
        unsafe { self.pointer(index, field).write_volatile(value) }
    }

    fn pointer<F>(&self, index: usize, field: Field<T, F>) -> *mut F {
        let offset = index * size_of::<T>() + field.offset;
        assert!(offset + size_of::<F>() <= self.memory.len() && offset.is_multiple_of(align_of::<F>()));
        self.memory.as_mut_ptr().wrapping_add(offset).cast()
    }
}
