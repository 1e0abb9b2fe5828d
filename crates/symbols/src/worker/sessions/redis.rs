//! Redis and Valkey. `server.current_client` is set while a client's command runs.

use super::function::{Found, Function, variable};
use crate::session::SessionLayout;
use crate::worker::elf::Elf;
use crate::worker::evaluate::{Base, Effect, Value};
use hostprof_statements::Dialect;

pub fn layout(elf: &Elf) -> Found<SessionLayout> {
    // server.current_client = c;
    let client = Function::named(elf, &["processCommandAndResetClient"])?.only(|effect| match *effect {
        Effect::Store { address, value, bytes: 8 } if value == Some(Value::of(Base::Argument(0))) => {
            variable(address)
        }
        _ => None,
    })?;
    // return ctx->client->cmd->fullname;
    let [_, command, name, _] =
        Function::named(elf, &["RM_GetCurrentCommandName", "VM_GetCurrentCommandName"])?.result()?;
    // connSetReadHandler(c->conn, NULL);
    let connection = Function::named(elf, &["protectClient"]).and_then(|function| function.field_passed_on());
    // return anetBlock(NULL, conn->fd);
    let descriptor = Function::named(elf, &["connBlock"]).and_then(|function| function.field_read(4));
    Ok(SessionLayout {
        dialect: Dialect::Redis,
        text: client.then(&[command, name]),
        has_length: false,
        change_count: None,
        running_state: None,
        last_text: None,
        last_length: None,
        socket: connection.ok().zip(descriptor.ok()).map(|(connection, fd)| client.then(&[connection, fd])),
    })
}
