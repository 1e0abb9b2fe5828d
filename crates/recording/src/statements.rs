//! Which statements, of which sessions, the target's thread time went to.

use crate::Rows;
use crate::pack::pack_fields;
use serde::{Deserialize, Serialize};
use std::net::IpAddr;

/// What a session was running. Text is a statement's shape, which holds no literal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Statement {
    Shape(String),
    /// A COMMIT or a ROLLBACK, with the last statement of the transaction that it ends.
    End {
        shape: String,
        after: String,
    },
    /// One of many rare shapes, or text that was not understood.
    Unnamed,
    /// Nothing: the thread was reading a request, connecting, or waiting for its client.
    None,
}

/// Sessions that have the same client and send requests at about the same rate.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionGroup {
    pub client: Client,
    /// Its sessions have each sent about 2 to the power of this many requests in a second.
    pub pace: u8,
    /// One thread serves all sessions, as in Redis, so each waits for the others' statements.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shares_thread: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Client {
    /// A process of the command after `--`, by name.
    Command(String),
    /// Any other process of this host, by name.
    Process(String),
    Remote(IpAddr),
    /// The thread had no client, as in a vacuum, or its socket was not found.
    #[default]
    Unknown,
}

/// The samples of one tick. They are shares of the exact times in the rest of the tick.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StatementTick {
    /// Rows of stack, statement, session group and samples taken on a CPU.
    #[serde(skip_serializing_if = "Rows::is_empty")]
    pub cpu: Rows<4>,
    /// Rows of site, statement, session group and weight, which estimates the microseconds asleep.
    #[serde(skip_serializing_if = "Rows::is_empty")]
    pub waits: Rows<4>,
    /// For waits that another session ended in this tick: rows of the waiter's site, statement and
    /// group, then the statement that took the lock, the holder's group, what the holder ran
    /// during the wait, and a weight.
    #[serde(skip_serializing_if = "Rows::is_empty")]
    pub blockers: Rows<7>,
    /// Rows of session group, its sessions that were heard from, and their requests.
    #[serde(skip_serializing_if = "Rows::is_empty")]
    pub sessions: Rows<3>,
}

pack_fields!(StatementTick { cpu, waits, blockers, sessions });

/// What the numbers in a column of a [`StatementTick`] refer to.
#[derive(Clone, Copy)]
pub(crate) enum Column {
    Stack,
    Site,
    Statement,
    Group,
    Amount,
}

/// In the order of the fields.
const COLUMNS: [&[Column]; 4] = {
    use Column::{Amount, Group, Site, Stack, Statement};
    [
        &[Stack, Statement, Group, Amount],
        &[Site, Statement, Group, Amount],
        &[Site, Statement, Group, Statement, Group, Statement, Amount],
        &[Group, Amount, Amount],
    ]
};

impl StatementTick {
    pub fn is_empty(&self) -> bool {
        self.cpu.is_empty() && self.waits.is_empty() && self.blockers.is_empty() && self.sessions.is_empty()
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = (Column, u64)> {
        let tables = [
            self.cpu.as_flattened(),
            self.waits.as_flattened(),
            self.blockers.as_flattened(),
            self.sessions.as_flattened(),
        ];
        COLUMNS
            .into_iter()
            .zip(tables)
            .flat_map(|(columns, cells)| columns.iter().copied().cycle().zip(cells.iter().copied()))
    }

    pub(crate) fn cells_mut(&mut self) -> impl Iterator<Item = (Column, &mut u64)> {
        let Self { cpu, waits, blockers, sessions } = self;
        let tables = [
            cpu.as_flattened_mut(),
            waits.as_flattened_mut(),
            blockers.as_flattened_mut(),
            sessions.as_flattened_mut(),
        ];
        COLUMNS
            .into_iter()
            .zip(tables)
            .flat_map(|(columns, cells)| columns.iter().copied().cycle().zip(cells))
    }
}
