//! The tables that a shape names.

use super::pieces::{Piece, key_at, pieces, statements};
use std::collections::HashSet;

/// Each table once, as `table` or `schema.table`: a statement's target first, then the others in order.
pub fn tables(shape: &str) -> Vec<String> {
    let mut tables: Vec<String> = statements(&pieces(shape)).flat_map(of_statement).collect();
    let mut seen = HashSet::new();
    tables.retain(|table| seen.insert(table.clone()));
    tables
}

/// Whether two names can be of one table, given that a statement may leave out the schema.
pub fn is_same_table(one: &str, other: &str) -> bool {
    one.rsplit('.').zip(other.rsplit('.')).all(|(one, other)| one.eq_ignore_ascii_case(other))
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Clause {
    #[default]
    Other,
    /// A list of common table expressions.
    With,
    Sources,
    Targets,
}

/// The state inside one pair of parentheses.
#[derive(Clone, Copy, Default)]
struct Level {
    clause: Clause,
    is_name_due: bool,
    /// False in a call such as `extract(YEAR FROM day)`.
    is_query: bool,
}

struct Mention<'a> {
    name: String,
    alias: Option<&'a str>,
    is_target: bool,
}

fn of_statement(statement: &[Piece]) -> Vec<String> {
    let verb = key_at(statement, 0);
    let is_on_table = matches!(verb, "CREATE" | "DROP")
        && statement.iter().take(4).any(|piece| matches!(piece.key, "INDEX" | "TRIGGER"));
    let mut outer = Vec::new();
    let mut level = Level { is_query: !matches!(verb, "FETCH" | "MOVE" | "SHOW"), ..Level::default() };
    let (mut mentions, mut expressions) = (Vec::new(), HashSet::new());
    let mut at = 0;
    while let Some(piece) = statement.get(at) {
        let previous = key_at(statement, at.wrapping_sub(1));
        if let Some(first) = piece.name {
            let mut name = first.to_string();
            while key_at(statement, at + 1) == "."
                && let Some(part) = statement.get(at + 2).and_then(|piece| piece.name)
            {
                name.extend([".", part]);
                at += 2;
            }
            let end = statement[at].place.end;
            at += 1;
            let is_call = statement.get(at).is_some_and(|next| {
                next.key == "(" && next.place.start <= end + usize::from(level.clause == Clause::Sources)
            });
            let alias =
                statement.get(at + usize::from(key_at(statement, at) == "AS")).and_then(|piece| piece.name);
            match level.clause {
                _ if !level.is_name_due => {}
                Clause::With => drop(expressions.insert(name)),
                Clause::Other => {}
                _ if is_call => {}
                clause => mentions.push(Mention { name, alias, is_target: clause == Clause::Targets }),
            }
            level.is_name_due = false;
            continue;
        }
        let clause = match piece.key {
            "(" => {
                let holds_sources = level.is_name_due && level.clause == Clause::Sources;
                outer.push(Level { is_name_due: level.is_name_due && at == 1 && verb != "COPY", ..level });
                level = if holds_sources { level } else { Level::default() };
                None
            }
            ")" => {
                level = outer.pop().unwrap_or_default();
                None
            }
            "," => {
                level.is_name_due = verb != "ALTER";
                None
            }
            "?" | "@" => {
                level.is_name_due = false;
                None
            }
            "SELECT" => {
                level.is_query = true;
                Some(Clause::Other)
            }
            "WITH"
                if matches!(previous, "" | "(" | ")" | "AS" | "EXPLAIN" | "ANALYZE" | "FOR")
                    && !matches!(key_at(statement, at + 1), "ORDINALITY" | "ROLLUP") =>
            {
                Some(Clause::With)
            }
            "FROM" if previous == "DELETE" => Some(Clause::Targets),
            "FROM" if level.is_query && previous != "DISTINCT" => Some(Clause::Sources),
            "JOIN" | "STRAIGHT_JOIN" if previous != "SELECT" => Some(Clause::Sources),
            "USING" if matches!(verb, "DELETE" | "MERGE") && key_at(statement, at + 1) != "(" => {
                Some(Clause::Sources)
            }
            "UPDATE" if matches!(previous, "FOR" | "KEY" | "DO" | "THEN" | "SHARE") => Some(Clause::Other),
            "INSERT" | "UPDATE" | "MERGE" | "REPLACE" if verb != "CREATE" && previous != "THEN" => {
                level.is_query = true;
                Some(Clause::Targets)
            }
            "DELETE" => {
                level.is_query = true;
                Some(Clause::Other)
            }
            "TABLE" | "TABLES" | "VIEW" => Some(Clause::Targets),
            "ANALYZE" | "CLUSTER" | "COPY" | "HANDLER" | "LOCK" | "TRUNCATE" | "VACUUM" if at == 0 => {
                Some(Clause::Targets)
            }
            "ON" if is_on_table => Some(Clause::Targets),
            "TO" if verb == "RENAME" => Some(Clause::Targets),
            "REFERENCES" => Some(Clause::Targets),
            "WHERE" | "SET" | "GROUP" | "ORDER" | "HAVING" | "LIMIT" | "WINDOW" | "RETURNING" | "VALUES"
            | "OF" | "WHEN" => Some(Clause::Other),
            "INTO" if level.clause != Clause::Targets => Some(Clause::Other),
            _ => None,
        };
        if let Some(clause) = clause {
            (level.clause, level.is_name_due) = (clause, true);
        }
        at += 1;
    }
    // MySQL's `DELETE FROM a USING accounts a` names its target by an alias.
    let aliases: HashSet<_> =
        mentions.iter().filter_map(|mention| mention.alias.filter(|alias| *alias != mention.name)).collect();
    mentions.retain(|mention| match mention.is_target {
        true => verb != "DELETE" || !aliases.contains(&*mention.name),
        false => !expressions.contains(&mention.name),
    });
    mentions.sort_by_key(|mention| !mention.is_target);
    mentions.into_iter().map(|mention| mention.name).collect()
}
