//! Disks, host and target figures, and settings.
