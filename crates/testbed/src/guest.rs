//! QEMU guests.
