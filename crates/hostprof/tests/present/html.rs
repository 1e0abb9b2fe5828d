//! The HTML pages, in a real browser.

use crate::browser::Browser;
use crate::browser::Mouse::{Down, To, Up};
use crate::made::{Desk, Made, assert_near, assert_says};
use crate::traced::{HOSTILE, SHOWN, server};

pub const THROUGHPUT: &str = "$('figure .u-over')";

pub fn open(browser: &Browser, desk: &Desk, line: &str) {
    desk.text(&format!("{line} -o page.html"));
    browser.open(&desk.0.path().join("page.html"));
}

/// Charts are made when they come into view.
pub fn show_charts(browser: &Browser) {
    browser.mouse("$('figure')", &[To(0.5)]);
    browser.wait_for(THROUGHPUT);
}

pub fn button(label: &str) -> String {
    format!("$$('button').find((it) => it.innerText === '{label}')")
}

#[test]
#[ignore = "needs Chromium, chromedriver and curl"]
fn a_report_zooms_opens_a_dip_and_searches_its_stacks() {
    let (desk, browser) = (Desk::new(), Browser::start());
    open(&browser, desk.save("a", server(1000.0, 100, Some(60))), "report a");
    assert_says(&browser.text("#causes .evidence:not([hidden])"), "lock");
    browser.click("$$('#causes button').find((it) => it.innerText.startsWith('cpu'))");
    assert_says(&browser.text("#causes .evidence:not([hidden])"), "parse_query");

    show_charts(&browser);
    browser.mouse(THROUGHPUT, &[To(0.205)]);
    browser.wait_for("$('figure .legend').innerText.includes('1,001')");
    browser.wait_for(r"/cpu\s+1\s+lock\s+3/.test($('figure.stack .legend').innerText)");

    browser.mouse(THROUGHPUT, &[To(0.5), Down, To(0.6), To(0.7), Up]);
    browser.wait_for("!$('#zoom-out').hidden");
    for figure in ["figure", "figure.stack"] {
        let span = browser.value(&format!("$('{figure}').dataset.span.split(' ').map(Number)"));
        assert_near(&span[0], 50.0, 0.3);
        assert_near(&span[1], 70.0, 0.3);
    }
    assert_eq!(browser.value("$('#open-dip').hidden"), true);
    browser.mouse(THROUGHPUT, &[To(0.525), Down, Up]);
    browser.wait_for("!$('#open-dip').hidden");
    assert_says(&browser.text("#open-dip .tools"), "at 60 s");
    assert_says(&browser.text("#open-dip .evidence"), "checkpoint_stall");
    let stacks = browser.text("#open-dip .frames");
    assert!(stacks.contains("checkpoint_stall") && !stacks.contains("parse_query"), "{stacks}");
    browser.click("$('#zoom-out')");
    browser.wait_for("$('#zoom-out').hidden");

    browser.type_into("$('#flames input')", "PARSE_q");
    assert_says(&browser.text("#flames .matched"), "99 s (24.8%)");
    browser.click("$('#flames .match')");
    assert!(!browser.text("#flames .frames").contains("pthread_mutex_lock"));
    browser.click(&button("Lock waits"));
    assert_eq!(browser.text("#flames .matched"), "No match");
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium, chromedriver and curl"]
fn a_diff_is_per_transaction_and_outside_text_stays_text() {
    let (desk, browser) = (Desk::new(), Browser::start());
    desk.save("a", server(1000.0, 60, None)).save("b", server(500.0, 30, None).label("kind", HOSTILE));
    open(&browser, &desk, "diff a b");
    assert_says(&browser.text("main p"), "slower");
    assert_says(&browser.text("#causes h2"), "4.00 ms longer");
    show_charts(&browser);
    browser.mouse(THROUGHPUT, &[To(0.175)]);
    browser.wait_for(r"/before\s+1,000\s+after\s+500/.test($('figure .legend').innerText)");
    browser.type_into("$('#flames input')", "</script>");
    assert_says(&browser.text("#flames .matched"), "3 ms → 6 ms/tx (+3 ms)");
    for part in ["#settings", "#locks", "#causes", "#flames .frames"] {
        assert_says(&browser.text(part), SHOWN);
    }
    let background = || browser.value("getComputedStyle(document.body).backgroundColor");
    let light = background();
    browser.prefer_dark();
    assert_ne!(background(), light);
    browser.assert_quiet();

    for line in ["diff a b", "report b --full", "table a b --by kind"] {
        open(&browser, &desk, line);
        browser.value("$$('details').forEach((it) => { it.open = true; })");
        // A label like that is left out of the recording.
        assert_says(&browser.text("main"), if line.starts_with("table") { "***" } else { SHOWN });
        assert_eq!(browser.value("[$$('img').length, $$('script').length]"), serde_json::json!([0, 3]));
        browser.assert_quiet();
    }
    assert_eq!(browser.value("$$('#curves canvas').length"), 1);
}

#[test]
#[ignore = "needs Chromium, chromedriver and curl"]
fn one_second_of_a_day_can_be_clicked() {
    let (desk, browser) = (Desk::new(), Browser::start());
    open(&browser, desk.save("day", server(1000.0, 86_400, Some(64_800))), "report day");
    assert!(desk.0.path().join("page.html").metadata().unwrap().len() < 5_000_000);
    show_charts(&browser);
    browser.mouse(THROUGHPUT, &[To(0.75), Down, Up]);
    browser.wait_for("$('#open-dip').innerText.includes('checkpoint_stall')");
    browser.click(&button("Zoom to it"));
    browser.mouse(THROUGHPUT, &[To(0.5)]);
    browser
        .wait_for("$('figure .time').innerText.startsWith('18h00m') && $('figure .value').innerText === '0'");
    browser.mouse("$('figure.stack .plot')", &[To(0.5)]);
    browser.mouse("$('figure.stack .u-over')", &[To(0.5)]);
    browser.wait_for(r"/lock\s*4/.test($('figure.stack .legend').textContent)");
    browser.assert_quiet();
}

#[test]
fn a_page_is_chosen_by_its_name_and_carries_its_licence() {
    let desk = Desk::new();
    desk.save("log", Made::of(&[5.0; 9])).text("report log -o page.HTML");
    let page = std::fs::read_to_string(desk.0.path().join("page.HTML")).unwrap();
    assert_eq!(page, desk.text("report log --format html"));
    for part in ["default-src 'none'", "Permission is hereby granted", "holds throughput only"] {
        assert_says(&page, part);
    }
}

#[test]
fn hostile_symbols_stay_text_in_every_format() {
    let desk = Desk::new();
    desk.save("a", server(1000.0, 30, Some(20))).save("b", server(500.0, 30, None));
    let pages = ["report a", "diff a b", "table a b"].into_iter().flat_map(|line| {
        ["text", "markdown", "json", "html"].map(|format| format!("{line} --full --format {format}"))
    });
    for line in pages.chain(["export a".into(), "export a --format folded".into()]) {
        let output = desk.text(&line);
        assert!(!output.contains(['\u{1b}', '\u{7}']) && !output.contains("\n@x"), "{line}");
        if line.ends_with("html") || line.ends_with("markdown") {
            assert!(!output.contains("<img") && !output.contains("<!--"), "{line}");
        }
    }
    assert_says(&desk.text("report a --format markdown"), "@&ZeroWidthSpace;x");
}
