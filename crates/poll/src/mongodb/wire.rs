//! Commands and their replies, as `OP_MSG` messages.

use super::bson::Bson;
use anyhow::{Context, ensure};
use std::io::{Read, Write};

const OP_MSG: i32 = 2013;
/// The message's header, its flags, and the kind of its one section.
const BEFORE_BODY: usize = 21;
const LONGEST_REPLY: usize = 48 << 20;

pub trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

pub struct Wire(pub Box<dyn Stream>);

impl Wire {
    /// The first field names the command.
    pub fn run<const N: usize>(
        &mut self,
        database: &str,
        command: [(&str, Bson); N],
    ) -> anyhow::Result<Bson> {
        let mut fields = Bson::document(command).fields().to_vec();
        fields.push(("$db".into(), Bson::Text(database.into())));
        let (_, body) = Bson::Document(fields).encode();
        let header = [(BEFORE_BODY + body.len()) as i32, 1, 0, OP_MSG, 0].map(i32::to_le_bytes);
        self.0.write_all(&[header.as_flattened(), &[0], &body].concat())?;

        let mut length = [0; 4];
        self.0.read_exact(&mut length)?;
        let length = u32::from_le_bytes(length) as usize;
        ensure!((BEFORE_BODY..LONGEST_REPLY).contains(&length), "the server does not answer as MongoDB does");
        let mut rest = vec![0; length - 4];
        self.0.read_exact(&mut rest)?;
        let reply = Bson::decode(&rest[BEFORE_BODY - 4..]).context("the server's reply is not BSON")?;
        ensure!(
            reply.get("ok").number() == Some(1.0),
            "{}",
            reply.get("errmsg").text().unwrap_or("the server refused")
        );
        Ok(reply)
    }
}
