//! Turns a statement, as copied from a server's memory, into its shape: the statement without any literal.
//!
//! ```
//! use hostprof_statements::{Dialect, Kind, kind, shape, tables};
//!
//! let shape = shape(Dialect::MySql, b"select c from sbtest7 where id in (4, 'five')", false).unwrap();
//! assert_eq!(shape, "SELECT c FROM sbtest? WHERE id IN (...)");
//! assert_eq!(tables(&shape), ["sbtest?"]);
//! assert_eq!(kind(&shape), Kind::Read);
//! ```
//!
//! `normalize` makes shapes, `read` answers questions about a stored one, and [`Shapes`] numbers them.

mod heavy_hitters;
mod normalize;
mod numbering;
mod ration;
mod read;
mod vocabulary;

pub use normalize::{Dialect, MAX_SHAPE_BYTES, shape};
pub use numbering::{Numbered, Shapes};
pub use ration::{Bucket, Ration};
pub use read::{Kind, is_same_table, kind, rename, tables};
