//! The series of a server's heaviest statements.

use super::heaviest::Heaviest;
use super::registry::{Family, Registry};
use hostprof_analyze::threads::{OTHER_STATEMENTS, Profile};

const TIME: Family = Family::counter(
    "statement_seconds_total",
    "The time of the server's threads, by the shape of the statement that they ran. It is sampled.",
);
const MOST_STATEMENTS: usize = 20;
/// A statement gets a series of its own once it takes this much of one thread's time.
const NOTABLE: f64 = 0.01;
/// A longer shape is cut, and shares its series with those that start as it does.
const LONGEST_LABEL: usize = 300;

#[derive(Default)]
pub struct StatementSeries(Heaviest);

impl StatementSeries {
    pub fn add(&mut self, profile: &Profile, server: &str, registry: &mut Registry) {
        let label = |text: &str| text[..text.floor_char_boundary(LONGEST_LABEL)].to_owned();
        let notable = profile.statements.iter().filter(|it| it.seconds > NOTABLE * profile.seconds);
        for statement in notable.filter(|it| it.text != OTHER_STATEMENTS) {
            self.0.add(&label(&statement.text), statement.seconds);
        }
        for text in self.0.choose(MOST_STATEMENTS, profile.seconds) {
            registry.remove(&TIME, &[("server", server), ("statement", &text)]);
        }
        for statement in &profile.statements {
            let text = Some(label(&statement.text)).filter(|text| self.0.has(text));
            let labels = [("server", server), ("statement", text.as_deref().unwrap_or("other"))];
            registry.add(&TIME, &labels, statement.seconds);
        }
    }
}

#[test]
fn any_number_of_shapes_makes_few_series_and_loses_no_time() {
    let statement = |number: usize| hostprof_analyze::threads::StatementTime {
        text: format!("SELECT c{number} FROM {}", "é".repeat(400)),
        seconds: if number == 77 { 50.0 } else { 1.0 },
        classes: Default::default(),
        load: true,
        client: None,
        locks: Vec::new(),
        ends: Vec::new(),
    };
    let profile =
        Profile { seconds: 1.0, statements: (0..5000).map(statement).collect(), ..Profile::default() };
    let mut registry = Registry::default();
    StatementSeries::default().add(&profile, "postgres", &mut registry);
    let page = registry.to_string();
    let series = Vec::from_iter(page.lines().filter_map(|line| line.split_once("} ")));
    assert_eq!(series.len(), MOST_STATEMENTS + 1);
    assert_eq!(series.iter().map(|(_, value)| value.parse::<f64>().unwrap()).sum::<f64>(), 5049.0);
    assert!(series.iter().any(|(labels, value)| labels.contains("c77 ") && *value == "50"));
    assert!(series.iter().all(|(labels, _)| labels.len() < LONGEST_LABEL + 100));
}
