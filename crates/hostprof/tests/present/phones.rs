//! The pages on a phone, a tablet and a laptop, by mouse, touch and keyboard.

use crate::browser::Browser;
use crate::browser::Mouse::{Below, Down, To, Up};
use crate::html::{THROUGHPUT, button, open, show_charts};
use crate::made::{Desk, Made, assert_near, assert_says};
use crate::shop::shop;
use crate::traced::server;
use serde_json::json;

const WIDTHS: [u32; 3] = [390, 768, 1280];
const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";
const RIGHT: &str = "\u{e014}";
const DOWN: &str = "\u{e015}";

/// What reaches past the screen's edge or scrolls sideways. Charts and frames clip their own content.
const CUT_OFF: &str = "$$('nav, nav *, main *').filter((it) => it.checkVisibility() && !it.closest('.plot, .frames, .status, #curves'))
    .filter((it) => it.getBoundingClientRect().right > WIDTH + 1
        || (getComputedStyle(it).overflowX === 'auto' && it.scrollWidth > it.clientWidth + 1))
    .map((it) => it.outerHTML.slice(0, 150)).slice(0, 3)";

#[track_caller]
fn assert_span(browser: &Browser, expected: [f64; 2]) {
    let span = browser.value("$('figure').dataset.span.split(' ').map(Number)");
    (0..2).for_each(|edge| assert_near(&span[edge], expected[edge], 0.4));
}

#[test]
#[ignore = "needs Chromium, chromedriver and curl"]
fn nothing_is_cut_off_at_any_width() {
    let real = ["mariadb-outage.before.json.gz", "mariadb-outage.after.json.gz"];
    let (desk, browser) = (Desk::with_data("recordings", &real), Browser::start());
    desk.save("a", shop(1000.0, 1.0)).save("b", shop(500.0, 2.0));
    for line in [&format!("diff {} --full", real.join(" ")), "report b", "table --before a --after b"] {
        desk.text(&format!("{line} -o page.html"));
        for width in WIDTHS {
            browser.set_width(width);
            browser.open(&desk.0.path().join("page.html"));
            browser.value("$$('details').forEach((it) => { it.open = true; })");
            if !line.starts_with("table") {
                let answer = "$('main p.strong:not(:first-child)').getBoundingClientRect().bottom";
                assert_eq!(browser.value(&format!("scrollY + {answer} < innerHeight")), true);
                show_charts(&browser);
                let height = browser.value("$('#timeline').offsetHeight");
                browser.mouse(THROUGHPUT, &[To(0.3)]);
                assert_eq!(browser.value("$('#timeline').offsetHeight"), height, "pointing moved the page");
                assert!(browser.value("$('#causes .track').offsetWidth").as_u64() > Some(300));
            }
            let measured = |expression: &str| browser.value(&expression.replace("WIDTH", &width.to_string()));
            assert_eq!(measured(CUT_OFF), json!([]), "{line} at {width}");
            assert_eq!(measured("document.documentElement.scrollWidth <= WIDTH"), true);
        }
    }
}

#[test]
#[ignore = "needs Chromium, chromedriver and curl"]
fn a_chart_zooms_and_opens_a_dip_by_mouse_touch_and_keyboard() {
    let (desk, browser) = (Desk::new(), Browser::start());
    desk.save("a", server(1000.0, 30, Some(20)));
    for width in WIDTHS {
        browser.set_width(width);
        open(&browser, &desk, "report a");
        show_charts(&browser);
        let pointers = [Browser::mouse, Browser::touch];
        for point in &pointers[..if width < 1000 { 2 } else { 1 }] {
            point(&browser, THROUGHPUT, &[To(0.5), Down, To(0.6), To(0.7), Below(0.7), Below(0.8), Up]);
            assert_span(&browser, [15.0, 24.0]);
            // The second click is on the dip too, which stays shut.
            point(&browser, THROUGHPUT, &[To(5.5 / 9.0), Down, Up, Down, Up]);
            assert_span(&browser, [0.0, 30.0]);
            browser.value("new Promise((done) => setTimeout(done, 400))");
            assert_eq!(browser.value("$('#open-dip').hidden"), true);
            point(&browser, THROUGHPUT, &[To(20.5 / 30.0), Down, Up]);
            browser.wait_for("!$('#open-dip').hidden");
            point(&browser, &button("Close"), &[To(0.5), Down, Up]);
            browser.wait_for("$('#open-dip').hidden");
        }

        browser.mouse(THROUGHPUT, &[To(18.5 / 30.0)]);
        browser.value(&format!("{THROUGHPUT}.focus()"));
        browser.press(&format!("{RIGHT}{RIGHT}+"));
        assert_span(&browser, [13.0, 28.0]);
        assert_eq!([browser.text("figure .time"), browser.text("figure .value")], ["20.5 s", "0"]);
        browser.press(&format!("{ESCAPE}{ENTER}"));
        assert_span(&browser, [0.0, 30.0]);
        assert_says(&browser.text("#open-dip"), "checkpoint_stall");

        browser.click("$('#dip-0 summary button')");
        browser.wait_for("$('figure').dataset.span !== '0 30'");
        assert_span(&browser, [15.2, 25.8]);

        browser.value("$('#flames .frames').focus()");
        browser.press(&format!("{DOWN}{ENTER}"));
        assert!(!browser.text("#flames .frames").contains("parse_query"));
        browser.click("$$('#flames button').at(-1)");
        assert_says(&browser.text("#flames .frames"), "parse_query");
        browser.assert_quiet();
    }
}

#[test]
#[ignore = "needs Chromium, chromedriver and curl"]
fn holes_means_and_narrow_matches_are_shown_for_what_they_are() {
    let (desk, browser) = (Desk::new(), Browser::start());
    let with_hole = Made::of(&[1000.0; 10]).with_windows(|window| {
        window.percentile_latency_us = (window.start_us != 5_000_000).then_some(8000.0);
    });
    open(&browser, desk.save("hole", with_hole), "report hole");
    assert_eq!(browser.value("$$('figcaption b')[1].innerText"), "Latency, percentile");
    browser.mouse("$$('figure')[1]", &[To(0.5)]);
    browser.wait_for("$$('figure')[1].querySelector('canvas')");
    // Whether the line, which is the chart's only blue, crosses a moment.
    let is_drawn = |at_s: f64| {
        browser.value(&format!(
            "(() => {{ const figure = $$('figure')[1], over = figure.querySelector('.u-over');
                const x = over.offsetLeft + over.clientWidth * {at_s} / 10;
                const pixels = figure.querySelector('canvas').getContext('2d').getImageData(x, 0, 1, 70).data;
                return pixels.some((red, at) => at % 4 === 0 && pixels[at + 2] > red + 100); }})()"
        ))
    };
    assert_eq!([4.5, 5.5, 6.5].map(is_drawn), [true, false, true]);

    open(&browser, desk.save("long", server(1000.0, 9000, Some(8000))), "report long");
    assert!(!browser.text("#chart-throughput .help").contains("mean"));
    assert_says(&browser.text("#chart-thread-time .help"), "a step is the mean of up to 3 windows");
    // One second of 9,000 is too narrow to draw.
    browser.type_into("$('#flames input')", "checkpoint");
    assert!(browser.value("$('#flames .match').offsetWidth").as_u64() >= Some(3));
    browser.value("$('#flames input').value = ''");
    browser.press("all");
    // The root is called `all`, and is no match.
    assert_says(&browser.text("#flames .matched"), "Matches: 4 s");
    browser.assert_quiet();
}
