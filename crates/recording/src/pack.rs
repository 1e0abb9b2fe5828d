//! The compact form in which ticks are held once they are read: integers of as few bytes as they need.
//!
//! These bytes never leave the process that made them, so unpacking trusts them.

pub trait Pack: Sized {
    /// How many bytes of such items are stored together. Finding one item means going through that many.
    const CHUNK_BYTES: usize = 4096;

    fn pack(&self, to: &mut Vec<u8>);

    /// Takes one item off the front of `from`.
    fn unpack(from: &mut &[u8]) -> Self;
}

/// Packs a struct field by field. A field that is not listed does not compile.
macro_rules! pack_fields {
    ($name:ty { $($field:ident),+ $(,)? }) => {
        impl $crate::pack::Pack for $name {
            fn pack(&self, to: &mut Vec<u8>) {
                $($crate::pack::Pack::pack(&self.$field, to);)+
            }

            fn unpack(from: &mut &[u8]) -> Self {
                Self { $($field: $crate::pack::Pack::unpack(from)),+ }
            }
        }
    };
}
pub(crate) use pack_fields;

/// LEB128: seven bits to a byte, and the top bit says that more follow.
impl Pack for u64 {
    const CHUNK_BYTES: usize = 1024;

    #[inline]
    fn pack(&self, to: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            to.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        to.push(rest as u8);
    }

    #[inline]
    fn unpack(from: &mut &[u8]) -> Self {
        let (mut value, mut shift) = (0, 0);
        while let [byte, rest @ ..] = *from {
            *from = rest;
            value |= u64::from(byte & 0x7f) << shift;
            if *byte < 0x80 {
                break;
            }
            shift += 7;
        }
        value
    }
}

macro_rules! pack_as_integer {
    ($name:ty, $to_integer:expr, $from_integer:expr) => {
        impl Pack for $name {
            const CHUNK_BYTES: usize = u64::CHUNK_BYTES;

            #[inline]
            fn pack(&self, to: &mut Vec<u8>) {
                u64::pack(&$to_integer(*self), to);
            }

            #[inline]
            fn unpack(from: &mut &[u8]) -> Self {
                $from_integer(u64::unpack(from))
            }
        }
    };
}

pack_as_integer!(usize, |it| it as u64, |it| it as usize);
pack_as_integer!(u32, u64::from, |it| it as u32);
pack_as_integer!(i64, i64::cast_unsigned, u64::cast_signed);
pack_as_integer!(bool, u64::from, |it| it != 0);
// Round numbers end in zero bits, which take no room once they come first.
pack_as_integer!(f64, |it: f64| it.to_bits().swap_bytes(), |it: u64| f64::from_bits(it.swap_bytes()));

impl<const N: usize> Pack for [u64; N] {
    #[inline]
    fn pack(&self, to: &mut Vec<u8>) {
        self.iter().for_each(|cell| cell.pack(to));
    }

    #[inline]
    fn unpack(from: &mut &[u8]) -> Self {
        let mut row = [0; N];
        row.iter_mut().for_each(|cell| *cell = u64::unpack(from));
        row
    }
}

impl<T: Pack> Pack for Vec<T> {
    fn pack(&self, to: &mut Vec<u8>) {
        self.len().pack(to);
        self.iter().for_each(|item| item.pack(to));
    }

    fn unpack(from: &mut &[u8]) -> Self {
        (0..usize::unpack(from)).map(|_| T::unpack(from)).collect()
    }
}

impl Pack for String {
    fn pack(&self, to: &mut Vec<u8>) {
        self.len().pack(to);
        to.extend(self.as_bytes());
    }

    fn unpack(from: &mut &[u8]) -> Self {
        let length = usize::unpack(from);
        String::from_utf8_lossy(from.split_off(..length).unwrap_or_default()).into()
    }
}

impl<T: Pack> Pack for Option<T> {
    fn pack(&self, to: &mut Vec<u8>) {
        self.is_some().pack(to);
        self.iter().for_each(|item| item.pack(to));
    }

    fn unpack(from: &mut &[u8]) -> Self {
        bool::unpack(from).then(|| T::unpack(from))
    }
}

impl<A: Pack, B: Pack> Pack for (A, B) {
    fn pack(&self, to: &mut Vec<u8>) {
        self.0.pack(to);
        self.1.pack(to);
    }

    fn unpack(from: &mut &[u8]) -> Self {
        (A::unpack(from), B::unpack(from))
    }
}
