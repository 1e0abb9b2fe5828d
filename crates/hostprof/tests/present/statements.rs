//! Statements in the exports and on the page.

use crate::browser::Browser;
use crate::browser::Mouse::{Down, To, Up};
use crate::html::{THROUGHPUT, open, show_charts};
use crate::made::{Desk, assert_says};
use crate::shop::{SELECT, UPDATE, shop};
use crate::traced::server;

#[test]
fn exports_split_by_statement_and_pick_one() {
    let desk = Desk::new();
    desk.save("a", shop(1000.0, 1.0)).save("none", server(1000.0, 9, None));
    let total = |options: &str| {
        let folded = desk.text(&format!("export a --format folded{options}"));
        folded.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum::<u64>()
    };
    assert_eq!([total(""), total(" --by-statement")], [29 * 1_600_000 + 4_000_000; 2]);
    assert_eq!(
        desk.text("export a --format folded --statement select"),
        "cpu;dispatch_command;scan_rows 29000000\n"
    );
    assert_says(
        &desk.text("export a --format folded --by-statement --to 10"),
        &format!("\n{UPDATE};fsync;acme_shop/acme_stock.ibd;dispatch_command;fdatasync 5000000\n"),
    );
    let csv = desk.text("export a --statement acme_stock --from 19 --to 21");
    assert_says(
        &csv,
        "time,start_s,end_s,statement,load,client,seconds,seconds.cpu,seconds.runqueue,seconds.disk,",
    );
    for row in [
        ",19,20,UPDATE,true,,0.5,0,0,0,0.5,0,",
        ",20,21,UPDATE,true,,4,0,0,0,0,4,",
        "UPDATE,false,acme-monitor,",
    ] {
        assert_says(&csv.replace(UPDATE, "UPDATE"), row);
    }
    assert_says(&desk.error("export a --statement acme_id"), "2 statements hold `acme_id`");
    assert_says(&desk.error("export a --statement delete"), SELECT);
    assert_says(&desk.error("export none --by-statement"), "holds no statements");
}

#[test]
#[ignore = "needs Chromium, chromedriver and curl"]
fn evidence_leads_to_its_statement_lock_chart_and_stacks() {
    let (desk, browser) = (Desk::new(), Browser::start());
    open(&browser, desk.save("a", shop(1000.0, 1.0)).save("b", shop(500.0, 2.0)), "diff a b --to 28");
    assert_eq!(browser.value("$$('.evidence li').filter((it) => !it.querySelector('a')).length"), 0);
    let leads_nowhere =
        "$$('a').map((it) => it.getAttribute('href')).filter((to) => !document.getElementById(to.slice(1)))";
    assert_eq!(browser.value(leads_nowhere), serde_json::json!([]));
    let link = |within: &str, text: &str| {
        format!("$$('{within} a').find((it) => it.checkVisibility() && it.innerText.includes('{text}'))")
    };

    browser.click(&link("#causes", "SELECT acme_price"));
    browser.wait_for("$(':target .frames')?.innerText.includes('scan_rows')");
    assert_says(&browser.text(":target summary"), SELECT);
    assert_says(&browser.text(":target .status"), "1 ms → 4 ms/tx (+3 ms)");
    browser.click(&link("#causes", "on a CPU"));
    browser.wait_for("location.hash === '#flames'");
    assert_eq!(browser.text("#flames [aria-pressed=true]"), "CPU");

    browser.mouse("$('#chart-statements .plot')", &[To(0.3)]);
    browser.mouse("$('#chart-statements .u-over')", &[To(0.25)]);
    browser
        .wait_for(r"/acme_id = \?\s+1.27\s+UPDATE.*\s+0.5/.test($('#chart-statements .legend').innerText)");

    show_charts(&browser);
    browser.mouse(THROUGHPUT, &[To(20.5 / 28.0), Down, Up]);
    browser.wait_for("!$('#open-dip').hidden");
    assert_says(&browser.text("#open-dip .dip > ul"), &format!("mostly lock: {UPDATE}"));
    browser.click(&link("#open-dip .evidence", "waiting on metadata lock"));
    browser.wait_for("$(':target[open] > summary.lock')?.innerText.includes('metadata lock')");
    // Its four waits were written after the range.
    assert_eq!(browser.value("$$(':target rect').length"), 2);
    browser.assert_quiet();
}
