//! MariaDB and MySQL. A thread-local variable points to the THD of the session that a thread serves.

use super::function::{Found, Function, from_argument, missing, variable};
use crate::session::{Path, Root, SessionLayout};
use crate::worker::elf::Elf;
use crate::worker::evaluate::{Effect, Value};
use hostprof_statements::Dialect;

pub fn mariadb_layout(elf: &Elf) -> Found<SessionLayout> {
    let thd = current_thd(&Function::named(elf, &["_current_thd"])?)?;
    // return &thd->query_string.string;
    let [query] = Function::named(elf, &["thd_query_string"])?.result()?;
    // return thd->net.vio->is_connected(thd->net.vio);
    let vio = Function::named(elf, &["thd_is_connected"]).and_then(|function| function.field_passed_on());
    Ok(SessionLayout { last_text: first_allocation(elf, &thd).ok(), ..layout(elf, &thd, query, vio) })
}

pub fn mysql_layout(elf: &Elf) -> Found<SessionLayout> {
    let thd = current_thd(&Function::named(elf, &["_Z19thd_get_current_thdv"])?)?;
    // return thd->query(); whose pointer and length come back in two registers
    let query = Function::named(elf, &["_Z16thd_query_unsafeP3THD", "thd_query_unsafe"])?.only(|effect| {
        let Effect::Return([Some(text), Some(length)]) = effect else { return None };
        let ([text], [length]) = (from_argument(text.source())?, from_argument(length.source())?);
        (length == text.wrapping_add(8)).then_some(text)
    })?;
    // return m_thd->net.vio;
    let vio =
        Function::named(elf, &["_ZN16Protocol_classic7get_vioEv"]).and_then(|function| function.result());
    let (last_text, last_length) = current_event(elf, &thd).ok().unzip();
    Ok(SessionLayout { last_text, last_length, ..layout(elf, &thd, query, vio.map(|[_, vio, _]| vio)) })
}

fn layout(elf: &Elf, thd: &Path, query: i64, vio: Found<i64>) -> SessionLayout {
    let descriptor =
        Function::named(elf, &["vio_fd", "_Z6vio_fdP3Vio"]).and_then(|function| function.field_read(4));
    SessionLayout {
        dialect: Dialect::MySql,
        text: thd.then(&[query]),
        has_length: true,
        change_count: None,
        running_state: None,
        last_text: None,
        last_length: None,
        socket: vio.ok().zip(descriptor.ok()).map(|(vio, descriptor)| thd.then(&[vio, descriptor])),
    }
}

fn current_thd(getter: &Function) -> Found<Path> {
    getter.only(|effect| match effect {
        Effect::Return([thd, _]) => {
            variable(thd.as_ref()?.source()?).filter(|path| path.root == Root::ThreadPointer)
        }
        _ => None,
    })
}

/// MariaDB keeps one block of a session's MEM_ROOT from statement to statement. The copy of the text is
/// the first thing to be allocated, so it lies right after that block's header.
fn first_allocation(elf: &Elf, thd: &Path) -> Found<Path> {
    // return alloc_root(thd->mem_root, size);
    let root = Function::named(elf, &["thd_alloc"])?.field_read(8)?;
    // root->pre_alloc = 0;
    let kept = Function::named(elf, &["reset_root_defaults"])?.only(|effect| match *effect {
        Effect::Store { address, value, bytes: 8 } if value == Some(Value::constant(0)) => {
            from_argument(Some(address)).map(|[field]| field)
        }
        _ => None,
    })?;
    // root->pre_alloc->left = root->pre_alloc->size - sizeof(USED_MEM);
    let header = Function::named(elf, &["free_root"])?.only(|effect| {
        let Effect::Store { value, .. } = *effect else { return None };
        let [block, _size, less] = from_argument(value)?;
        (block == kept && less < 0).then_some(less.wrapping_neg())
    })?;
    Ok(thd.then(&[root, kept, header]))
}

/// The text and length in the session's row of `events_statements_current`. MySQL's MEM_ROOT is of no
/// use: the block that it keeps is the last one, which may begin with an older statement or a literal.
fn current_event(elf: &Elf, thd: &Path) -> Found<(Path, Path)> {
    // pfs_get_thread_statement_locker_vc(&m_thd->m_statement_state, ...); whose name ends in that type's version
    const BEGIN: &str = "_Z34pfs_get_thread_statement_locker_vc";
    let begin = elf.symbol_where(|name| name.starts_with(BEGIN.as_bytes()) && !name.contains(&b'.'));
    let begin = Value::constant(begin.ok_or_else(|| missing(BEGIN))?.start.cast_signed());
    const EXECUTE: &str = "_ZN11Srv_session15execute_commandE19enum_server_commandPK8COM_DATAPK12CHARSET_INFO\
        PK22st_command_service_cbs17cs_text_or_binaryPv";
    let [_thd, state] = Function::named(elf, &[EXECUTE])?.only(|effect| match *effect {
        Effect::Call { target, arguments: [state, ..] } if target == Some(begin) => from_argument(state),
        _ => None,
    })?;
    // memcpy(state->m_statement->m_sqltext, text, length);
    let set_text = Function::named(elf, &["_Z25pfs_set_statement_text_vcP20PSI_statement_lockerPKcj"])?;
    let [event, text] = set_text.only(|effect| match effect {
        Effect::Call { arguments: [Some(destination), ..], .. } => from_argument(destination.source()),
        _ => None,
    })?;
    // state->m_statement->m_sqltext_length = length;
    let length = set_text.only(|effect| match *effect {
        Effect::Store { address, bytes: 4, .. } => from_argument(Some(address))
            .filter(|field| *field == [event, text.wrapping_add(8)])
            .map(|[_, length]| length),
        _ => None,
    })?;
    let event = thd.then(&[state.wrapping_add(event)]);
    Ok((event.then(&[text, 0]), event.then(&[length])))
}
