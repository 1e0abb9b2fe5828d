//! `--rules`.

use crate::made::{Desk, assert_says};
use crate::traced::server;

#[test]
fn a_rule_gives_a_wait_another_class_in_every_command() {
    let desk = Desk::new();
    desk.save("a", server(1000.0, 30, None)).save("b", server(500.0, 30, None));
    // The built-in rules call this function a lock.
    desk.write(
        "mine",
        "\u{feff}# ours\r\nidle:\r\n  unheard_of\r\ndisk: pthread_mutex_*  # reads a page\r\n",
    );
    for (option, class) in [("", "lock"), (" --rules mine", "disk")] {
        assert_eq!(desk.json(&format!("report a{option}"))["waits"][0]["class"], class);
        assert_eq!(desk.json(&format!("diff a b{option}"))["causes"][0]["cause"], class);
        assert_says(&desk.text(&format!("export a --format folded{option}")), &format!("{class};"));
    }
}

#[test]
fn a_mistake_in_the_rules_is_named_with_its_line() {
    let desk = Desk::new();
    for (text, message) in [
        ("lock: a\n\nlocks: b", "mine: line 3: unknown heading `locks`"),
        ("# ours\nmy_latch", "mine: line 2: `my_latch` has no heading"),
        ("lock: a, b", "mine: line 1: `a,` is not a name"),
        ("lock:\n  Latch::wait(int, bool)", "mine: line 2: `Latch::wait(int,` is not a name"),
        ("renamed: a", "mine: line 1: `a` needs the form NAME=NAME"),
    ] {
        desk.write("mine", text);
        for command in ["report a", "diff a b", "table a", "export a", "record"] {
            assert_says(&desk.error(&format!("{command} --rules mine")), message);
        }
    }
    desk.write("config.toml", "rules = 'mine'\nname = 'no-such-server'\ndir = 'kept'\nsocket = 'socket'");
    assert_says(&desk.error("serve --config config.toml"), "mine: line 1");
    assert_says(&desk.error("report a --rules absent"), "cannot read absent");
}
