//! `hostprof record` on real programs and servers, against what they measured themselves.

mod allocators;
mod attribution;
mod command;
mod containers;
mod faults;
mod fixture;
mod handoffs;
mod lock_kinds;
mod login;
mod mysql;
mod other_servers;
mod planted;
mod postgres;
mod servers;
mod sessions;
mod slices;
mod statements;
