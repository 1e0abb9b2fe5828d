//! PostgreSQL. `MyBEEntry` points to the backend's row of `pg_stat_activity`.

use super::function::{Found, Function, missing, variable};
use crate::session::{Path, Root, SessionLayout};
use crate::worker::elf::Elf;
use crate::worker::evaluate::{Base, Effect, Value};
use hostprof_statements::Dialect;

pub fn layout(elf: &Elf) -> Found<SessionLayout> {
    // pgstat_report_activity(BackendState state, const char *text)
    let report = Function::named(elf, &["pgstat_report_activity"])?;
    // MyBEEntry->st_activity_raw[0] = '\0';
    let (entry, text) = report.only(|effect| match effect {
        Effect::Store { address, bytes: 1, .. } if let (Base::Zero, &[entry, text, 0]) = address.parts() => {
            Some((entry, text))
        }
        _ => None,
    })?;
    let field = |address: &Value| match address.parts() {
        (Base::Zero, &[start, field]) if start == entry => {
            Some(Path { root: Root::Absolute, offsets: vec![entry, field] })
        }
        _ => None,
    };
    // MyBEEntry->st_changecount++;
    let change_count = report.only(|effect| match effect {
        Effect::Store { address, value: Some(value), bytes: 4 } if *value == address.loaded()?.plus(1) => {
            field(address)
        }
        _ => None,
    })?;
    // MyBEEntry->st_state = state; if (state == STATE_RUNNING) MyBEEntry->st_query_id = 0;
    let new_state = Value::of(Base::Argument(0));
    let state = report.only(|effect| match effect {
        Effect::Store { address, value: Some(value), bytes: 4 } if *value == new_state => field(address),
        _ => None,
    });
    let running = report.only(|effect| match *effect {
        Effect::Compare { value, with } if value == new_state => u32::try_from(with).ok(),
        _ => None,
    });
    Ok(SessionLayout {
        dialect: Dialect::Postgres,
        text: Path { root: Root::Absolute, offsets: vec![entry, text] },
        has_length: false,
        change_count: Some(change_count),
        running_state: state.ok().zip(running.ok()),
        last_text: None,
        last_length: None,
        socket: socket(elf).ok(),
    })
}

fn socket(elf: &Elf) -> Found<Path> {
    // return send(port->sock, ...);
    let descriptor = Function::named(elf, &["secure_raw_write"])?.field_read(4)?;
    let port = elf.symbol("MyProcPort").and_then(|port| variable(Value::constant(port.start.cast_signed())));
    Ok(port.ok_or_else(|| missing("MyProcPort"))?.then(&[descriptor]))
}
