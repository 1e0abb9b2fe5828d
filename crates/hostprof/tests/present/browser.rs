//! Headless Chromium, driven through chromedriver.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --window-size=1280,1000";
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Browser {
    driver: Child,
    url: String,
    profile: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut browser =
            Self { driver: driver.unwrap(), url: String::new(), profile: TempDir::new().unwrap() };
        let mut lines = BufReader::new(browser.driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")));
        browser.url = format!("http://127.0.0.1:{}/session", port.unwrap());
        let mut flags = Vec::from_iter(FLAGS.split(' ').map(String::from));
        flags.push(format!("--user-data-dir={}", browser.profile.path().display()));
        flags.extend(nix::unistd::geteuid().is_root().then(|| "--no-sandbox".into()));
        let wanted = json!({
            "goog:chromeOptions": {"args": flags},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        });
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.url += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn curl(&self, path: &str) -> Command {
        let mut curl = Command::new("curl");
        curl.args(["-sS", "--noproxy", "*", "--max-time", "120", &format!("{}{path}", self.url)]);
        curl
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let output = self.curl(path).args(["--data-binary", &body.to_string()]).output().unwrap();
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert!(answer["value"]["error"].is_null(), "{body}: {}", answer["value"]["message"]);
        answer["value"].clone()
    }

    pub fn open(&self, path: &Path) {
        // The browser's own start page is none of our business.
        self.post("/url", json!({"url": "about:blank"}));
        self.log("performance");
        self.log("browser");
        self.post("/url", json!({"url": format!("file://{}", path.display())}));
    }

    /// The value of an expression, in which `$` and `$$` select one element and all.
    #[track_caller]
    pub fn value(&self, expression: &str) -> Value {
        let selectors =
            "const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];";
        self.post("/execute/sync", json!({"script": format!("{selectors} return {expression}"), "args": []}))
    }

    #[track_caller]
    pub fn wait_for(&self, condition: &str) {
        let start = Instant::now();
        while self.value(&format!("Boolean({condition})")) != true {
            assert!(start.elapsed() < PATIENCE, "never true: {condition}");
        }
    }

    /// What a reader sees of an element.
    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        self.value(&format!("$('{selector}').innerText")).as_str().unwrap().into()
    }

    #[track_caller]
    pub fn click(&self, element: &str) {
        self.mouse(element, &[Mouse::To(0.5), Mouse::Down, Mouse::Up]);
    }

    #[track_caller]
    pub fn type_into(&self, element: &str, text: &str) {
        self.click(element);
        self.press(text);
    }

    /// Presses each key in turn. WebDriver has a character for each key that types none.
    pub fn press(&self, text: &str) {
        let keys =
            text.chars().flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({"type": it, "value": key})));
        self.post(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": Vec::from_iter(keys)}]}),
        );
    }

    /// Brings the element that an expression gives into view, and uses the mouse on it.
    #[track_caller]
    pub fn mouse(&self, element: &str, steps: &[Mouse]) {
        self.point("mouse", element, steps);
    }

    #[track_caller]
    pub fn touch(&self, element: &str, steps: &[Mouse]) {
        self.point("touch", element, steps);
    }

    #[track_caller]
    fn point(&self, pointer: &str, element: &str, steps: &[Mouse]) {
        self.wait_for(element);
        self.value(&format!("{element}.scrollIntoView({{block: 'center'}})"));
        // Charts learn of a scroll with the next frame.
        self.value("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
        let area = self.value(&format!("{element}.getClientRects()[0]"));
        let [left, top, width, height] =
            ["left", "top", "width", "height"].map(|key| area[key].as_f64().unwrap());
        let actions = steps.iter().map(|step| match step {
            Mouse::To(share) => {
                json!({"type": "pointerMove", "x": (left + share * width).round() as i64, "y": (top + height / 2.0) as i64})
            }
            Mouse::Below(share) => {
                json!({"type": "pointerMove", "x": (left + share * width).round() as i64, "y": (top + height + 9.0) as i64})
            }
            Mouse::Down => json!({"type": "pointerDown", "button": 0}),
            Mouse::Up => json!({"type": "pointerUp", "button": 0}),
        });
        self.post(
            "/actions",
            json!({"actions": [{"type": "pointer", "id": pointer, "parameters": {"pointerType": pointer}, "actions": Vec::from_iter(actions)}]}),
        );
    }

    /// Narrower than a laptop, the screen is one for fingers.
    pub fn set_width(&self, width: u32) {
        let is_mobile = width < 1000;
        for (command, settings) in [
            (
                "setDeviceMetricsOverride",
                json!({"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": is_mobile}),
            ),
            ("setTouchEmulationEnabled", json!({"enabled": is_mobile})),
        ] {
            self.post(
                "/goog/cdp/execute",
                json!({"cmd": format!("Emulation.{command}"), "params": settings}),
            );
        }
    }

    pub fn prefer_dark(&self) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]});
        self.post("/goog/cdp/execute", json!({"cmd": "Emulation.setEmulatedMedia", "params": features}));
    }

    fn log(&self, kind: &str) -> Vec<String> {
        let entries = self.post("/se/log", json!({"type": kind}));
        entries.as_array().unwrap().iter().map(|entry| entry["message"].as_str().unwrap().into()).collect()
    }

    /// Since it was opened, the page has written nothing to the console and asked for nothing but itself.
    #[track_caller]
    pub fn assert_quiet(&self) {
        assert_eq!(self.log("browser"), [""; 0]);
        let events =
            self.log("performance").into_iter().map(|event| serde_json::from_str::<Value>(&event).unwrap());
        let requests = events.filter(|event| event["message"]["method"] == "Network.requestWillBeSent");
        let urls = requests.map(|event| event["message"]["params"]["request"]["url"].clone());
        assert_eq!(
            Vec::from_iter(urls.filter(|url| url != "data:,")),
            [self.value("location.href.split('#')[0]")]
        );
    }
}

pub enum Mouse {
    /// A share of the element's width.
    To(f64),
    /// The same, just below the element.
    Below(f64),
    Down,
    Up,
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.curl("").args(["-X", "DELETE"]).output();
        let _ = (self.driver.kill(), self.driver.wait());
    }
}
