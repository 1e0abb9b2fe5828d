//! Declares constants and structs once, for Rust and for C.

pub trait CType {
    /// The C declaration of a field of this type.
    fn declare(name: &str) -> String;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl CType for $type {
            fn declare(name: &str) -> String {
                format!("{} {name}", stringify!($type))
            }
        }
    )*};
}
integers!(u8, u16, u32, u64);

impl<T: CType, const N: usize> CType for [T; N] {
    fn declare(name: &str) -> String {
        T::declare(&format!("{name}[{N}]"))
    }
}

/// Defines the items, and `c_header()`, which gives the same items as C. `Pod` forbids padding.
macro_rules! shared {
    (
        $($(#[$constant_doc:meta])* const $constant:ident: $constant_type:ty = $value:expr;)*
        ---
        $($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*
    ) => {
        $($(#[$constant_doc])* pub const $constant: $constant_type = $value;)*
        $(
            $(#[$doc])*
            #[repr(C)]
            #[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
            pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

            impl $crate::shared::CType for $name {
                fn declare(name: &str) -> String {
                    format!("struct {} {name}", stringify!($name))
                }
            }
        )*

        pub fn c_header() -> String {
            let mut text = String::from("#pragma once\n");
            $(text += &format!("#define {} {}\n", stringify!($constant), $constant);)*
            $(
                text += concat!("struct ", stringify!($name), " {\n");
                $(text += &format!("{};\n", <$type as $crate::shared::CType>::declare(stringify!($field)));)*
                text += "};\n";
            )*
            text
        }
    };
}

/// The compiled program for this architecture, aligned as an ELF parser needs.
macro_rules! object {
    ($name:literal) => {{
        #[repr(C, align(8))]
        struct Aligned<Bytes: ?Sized>(Bytes);
        #[cfg(target_arch = "x86_64")]
        const OBJECT: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!("../objects/", $name, ".x86_64.o")));
        #[cfg(target_arch = "aarch64")]
        const OBJECT: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!("../objects/", $name, ".aarch64.o")));
        &OBJECT.0
    }};
}
