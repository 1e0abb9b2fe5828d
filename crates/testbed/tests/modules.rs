//! No modules of a crate use each other in a circle.
//!
//! A file uses the file that defines a name, whatever `pub use` the name is reached through. A module
//! uses all that the files below it use, and a `mod.rs` counts as a sibling of its own children.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Such as `["threads", "sites"]`. Empty for the root of the crate.
type ItemPath = Vec<String>;
type Modules = BTreeMap<ItemPath, Module>;

/// One file, less its tests.
#[derive(Default)]
struct Module {
    defines: BTreeSet<String>,
    imports: BTreeMap<String, ItemPath>,
    globs: Vec<ItemPath>,
    /// The paths in its code and in its private imports.
    uses: BTreeSet<ItemPath>,
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

/// Gives the text of a file, if there is one.
type Read<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// Adds the module in `file`, and those below it.
fn load(modules: &mut Modules, path: ItemPath, file: &Path, read: Read) {
    let text = read(file).unwrap_or_else(|| panic!("cannot read {}", file.display()));
    let tokens = Vec::from_iter(text.parse::<TokenStream>().unwrap());
    let owns_folder = path.is_empty() || file.ends_with("mod.rs");
    let folder = if owns_folder { file.with_file_name("") } else { file.with_extension("") };
    let mut module = Module::default();
    let mut rest = &tokens[..];
    while !rest.is_empty() {
        let is_block =
            |it: &TokenTree| matches!(it, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
        let item;
        let end = rest.iter().position(|it| is(it, ";") || is_block(it)).unwrap_or(rest.len() - 1);
        (item, rest) = rest.split_at(end + 1);
        let is_test = |it: &TokenTree| ["[test]", "[cfg(test)]"].contains(&&*it.to_string().replace(' ', ""));
        if item[..end].iter().any(is_test) {
            continue;
        }
        let kinds = ["struct", "enum", "union", "trait", "type", "fn", "const", "static"];
        let named = item.windows(2).filter(|pair| kinds.iter().any(|kind| is(&pair[0], kind)));
        module.defines.extend(named.map(|pair| pair[1].to_string()));
        match item {
            [.., keyword, name, end] if is(keyword, "mod") && is(end, ";") => {
                let given = item.iter().find_map(|it| {
                    Some(file.with_file_name(it.to_string().strip_prefix("[path")?.split('"').nth(1)?))
                });
                let flat = Some(folder.join(format!("{name}.rs"))).filter(|flat| read(flat).is_some());
                let child = given.or(flat).unwrap_or(folder.join(format!("{name}/mod.rs")));
                load(modules, [&path[..], &[name.to_string()]].concat(), &child, read)
            }
            _ => module.scan(item),
        }
    }
    modules.insert(path, module);
}

impl Module {
    fn scan(&mut self, mut tokens: &[TokenTree]) {
        let (mut is_public, mut is_member) = (false, false);
        while let [token, rest @ ..] = tokens {
            tokens = rest;
            match token {
                TokenTree::Group(group) => self.scan(&Vec::from_iter(group.stream())),
                _ if is(token, "use") && rest.first().is_some_and(|next| !is(next, "<")) => {
                    let tree;
                    (tree, tokens) =
                        rest.split_at(rest.iter().position(|it| is(it, ";")).unwrap_or(rest.len()));
                    self.import(Vec::new(), tree, is_public);
                }
                TokenTree::Ident(name) if !is_member => {
                    let mut path = vec![name.to_string()];
                    while let [one, two, TokenTree::Ident(name), rest @ ..] = tokens
                        && is(one, ":")
                        && is(two, ":")
                    {
                        path.push(name.to_string());
                        tokens = rest;
                    }
                    self.uses.insert(path);
                }
                _ => {}
            }
            is_public |= is(token, "pub");
            is_member = is(token, ".") && !is_member;
        }
    }

    fn import(&mut self, mut path: ItemPath, tree: &[TokenTree], is_public: bool) {
        let mut parts = tree.split(|token| is(token, "as"));
        for token in parts.next().unwrap() {
            match token {
                TokenTree::Group(list) => {
                    let list = Vec::from_iter(list.stream());
                    let branches = list.split(|token| is(token, ",")).filter(|branch| !branch.is_empty());
                    return branches.for_each(|branch| self.import(path.clone(), branch, is_public));
                }
                TokenTree::Ident(name) if name != "self" => path.push(name.to_string()),
                _ if is(token, "*") => return self.globs.push(path),
                _ => {}
            }
        }
        let alias = parts.next().map(|alias| alias[0].to_string());
        self.uses.extend((!is_public).then(|| path.clone()));
        self.imports.extend(alias.or(path.last().cloned()).map(|name| (name, path)));
    }
}

/// The module that a path names or that defines its item, and whether it is an item.
/// None for what lies outside the crate. `depth` ends the search where globs import each other.
fn resolve(modules: &Modules, from: &[String], path: &[String], depth: u8) -> Option<(ItemPath, bool)> {
    let [name, rest @ ..] = path else { return Some((from.to_vec(), false)) };
    let (module, depth) = (&modules[from], depth.checked_sub(1)?);
    let child = [from, &path[..1]].concat();
    // An item that a macro defines cannot be seen, but lies in the module that the path names.
    let within = |at: &[String]| resolve(modules, at, rest, depth).or(Some((at.to_vec(), true)));
    match name.as_str() {
        "crate" => within(&[]),
        "super" => within(from.split_last()?.1),
        _ if modules.contains_key(&child) => within(&child),
        _ if module.defines.contains(name) => Some((from.to_vec(), true)),
        _ => match module.imports.get(name) {
            Some(import) => match resolve(modules, from, import, depth)? {
                (at, false) => within(&at),
                item => Some(item),
            },
            None => module.globs.iter().filter(|glob| glob[0] != *name).find_map(|glob| {
                let (at, is_item) = resolve(modules, from, glob, depth.min(3))?;
                (!is_item).then(|| resolve(modules, &at, path, depth.min(4)))?
            }),
        },
    }
}

/// One line for each use that is part of a circle.
fn circles(root: &Path, read: Read) -> Vec<String> {
    let mut modules = Modules::new();
    load(&mut modules, Vec::new(), root, read);
    // By their common parent, the two siblings. The parent itself is `self`.
    let mut edges = BTreeMap::<ItemPath, BTreeMap<(String, String), String>>::new();
    for (user, module) in &modules {
        for path in &module.uses {
            let Some((used, true)) = resolve(&modules, user, path, 12) else { continue };
            let common = user.iter().zip(&used).take_while(|(one, other)| one == other).count();
            let [from, to] = [user, &used].map(|path| path.get(common).cloned().unwrap_or("self".into()));
            if from != to {
                edges.entry(user[..common].to_vec()).or_default().insert((from, to), path.join("::"));
            }
        }
    }
    let mut lines = Vec::new();
    for (parent, edges) in edges {
        for ((from, to), item) in &edges {
            let (mut reached, mut pending) = (BTreeSet::new(), vec![to]);
            while let Some(next) = pending.pop() {
                let onward = edges.keys().filter(|(user, _)| user == next).map(|(_, used)| used);
                pending.extend(onward.filter(|used| reached.insert(*used)));
            }
            if reached.contains(from) {
                lines.push(format!("in /{}, {from} uses {to} for {item}", parent.join("/")));
            }
        }
    }
    lines
}

#[test]
fn no_crate_has_a_circle_of_modules() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let crates = workspace.join("crates").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut found = Vec::new();
    for folder in crates.chain(["benches", "bpf", "examples"].map(|name| workspace.join(name))) {
        for root in
            ["src/lib.rs", "src/main.rs"].map(|root| folder.join(root)).iter().filter(|it| it.exists())
        {
            let read = |file: &Path| std::fs::read_to_string(file).ok();
            let name = folder.file_name().unwrap().display();
            found.extend(circles(root, &read).into_iter().map(|line| format!("{name}: {line}")));
        }
    }
    assert!(found.is_empty(), "move what both sides need into a module of its own:\n{}", found.join("\n"));
}

#[test]
fn circles_are_found_through_reexports_globs_and_parents() {
    let count = |root: &str, a: &str, b: &str| {
        let read = |file: &Path| match file.to_str()? {
            "lib.rs" => Some(format!("mod a; mod b; {root}")),
            "a.rs" => Some(format!("pub struct A; {a}")),
            _ => Some(format!("pub struct B; {b}")),
        };
        circles(Path::new("lib.rs"), &read).len()
    };
    assert_eq!(count("pub use a::A; pub use b::*;", "use crate::B;", ""), 0);
    assert_eq!(count("pub use a::A; pub use b::*;", "use crate::B;", "use super::{A as C};"), 2);
    assert_eq!(count("pub use a::*;", "fn f(_: crate::b::B) {}", "use crate::*; fn g(_: A) {}"), 2);
    assert_eq!(count("struct Root(a::A);", "use super::Root;", ""), 2);
    assert_eq!(count("struct Root(a::A);", "#[cfg(test)] mod tests { use crate::Root; }", ""), 0);
}
