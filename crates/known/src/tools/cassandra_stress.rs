//! cassandra-stress.

use super::tool::Tool;
use crate::Program;

pub static CASSANDRA_STRESS: Tool = Tool {
    name: "cassandra-stress",
    program: Program {
        names: "cassandra-stress",
        // Each starts a list of settings, such as `-rate threads=8`.
        switches: "-col -errors -graph -insert -log -mode -pop -port -rate -schema -transport",
        places: "-node",
        verbs: "read write mixed counter_read counter_write user no-warmup native cql3 ignore",
        ..Program::UNKNOWN
    },
    rate_options: &["fixed=", "throttle=", "limit="],
    advice: "cassandra-stress reports only after its warm-up; give it no-warmup, or more operations",
    ..Tool::UNKNOWN
};
