//! Private database servers.
