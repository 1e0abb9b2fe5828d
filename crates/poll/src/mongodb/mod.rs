//! MongoDB. Its own driver keeps a pool and a monitor for each server, where one connection is wanted.

mod bson;
mod client;
mod scram;
mod wire;

pub use client::MongoDb;
