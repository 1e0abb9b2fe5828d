//! Where a recording holds names.

use super::masks::Masks;
use hostprof_analyze::results::{Break, Source};
use hostprof_known::databases::DATABASES;
use hostprof_known::harmless::public;
use hostprof_known::rules::thread_function;
use hostprof_recording::{
    Catalog, Client, Collector, Counter, Device, Entry, Failure, Feed, FeedEnd, Header, Notice, Recording,
    Rival, SERVER_COLLECTOR, SessionGroup, Settings, Site, Statement,
};
use std::mem::take;

/// Stands for text that the kernel or a server wrote, in which any word may be a name.
const WITHHELD: &str = "(left out by --hide-names)";
/// The sources of notices whose sentences are hostprof's own.
const OWN_NOTICES: [&str; 6] =
    ["block_latency", "import", "network", "statements", "symbols", "thread_waits"];

const OPTION: &str = "target.option.";

impl Masks {
    pub fn hide(&mut self, Source { name, recording }: &mut Source) {
        *name = self.unless_public("run", name);
        self.in_recording(recording);
    }

    /// For the failure that ended an experiment. Its run is not among the sources, and its test may be named nowhere else.
    pub fn hide_break(&mut self, broken: &mut Break) {
        broken.file = broken.file.as_deref().map(|file| self.unless_public("run", file));
        broken.test = None;
    }

    /// Statements go first, so that a table is masked as one, and sentences last, when the names are known.
    fn in_recording(&mut self, recording: &mut Recording) {
        recording.statements.iter_mut().for_each(|it| self.in_statement(it));
        recording.server.catalogs.iter_mut().for_each(|it| self.in_catalog(it));
        recording.server.counters.iter_mut().for_each(|it| self.in_counter(&mut it.counter));
        self.in_header(&mut recording.header);
        recording.session_groups.iter_mut().for_each(|it| self.in_sessions(it));
        recording.sites.iter_mut().for_each(|it| self.in_site(it));
        recording.rivals.iter_mut().for_each(|it| self.in_rival(it));
        recording.modules.iter_mut().for_each(|it| it.path = self.binary(&it.path));
        recording.feeds.iter_mut().for_each(|it| self.in_feed(it));
        recording.feed_ends.iter_mut().for_each(|it| self.in_feed_end(it));
        recording.marks.iter_mut().for_each(|it| it.name = self.unless_public("mark", &it.name));
        for mut device in take(&mut recording.devices).into_values() {
            self.in_device(&mut device);
            recording.devices.insert(device.name.clone(), device);
        }
        recording.settings.iter_mut().for_each(|it| self.in_settings(it));
        for series in &mut recording.series {
            if ["disk.", "net."].iter().any(|family| series.metric.name.starts_with(family)) {
                series.instance = self.device(&series.instance);
            }
            series.reword_gaps(|reason| self.sentence(reason));
        }
        recording.collectors.values_mut().for_each(|it| self.in_collector(it));
        recording.notices.iter_mut().for_each(|it| self.in_notice(it));
    }

    /// For `top`, which has no whole recording and shows no counters of the server.
    pub fn hide_entry(&mut self, entry: &mut Entry) {
        match entry {
            Entry::Collector(collector) => self.in_collector(collector),
            Entry::Settings(settings) => self.in_settings(settings),
            Entry::Device(device) => self.in_device(device),
            Entry::Notice(notice) => self.in_notice(notice),
            Entry::Module(module) => module.path = self.binary(&module.path),
            Entry::Site(site) => self.in_site(site),
            Entry::Rival(rival) => self.in_rival(rival),
            Entry::Statement(statement) => self.in_statement(statement),
            Entry::SessionGroup(group) => self.in_sessions(group),
            Entry::Feed(feed) => self.in_feed(feed),
            Entry::FeedEnd(end) => self.in_feed_end(end),
            Entry::Mark(mark) => mark.name = self.unless_public("mark", &mark.name),
            _ => {}
        }
    }

    fn in_header(&mut self, header: &mut Header) {
        self.labels(&mut header.labels);
        header.target = header.target.as_deref().map(|target| self.program(target));
        if let Some((program, arguments)) = header.command.split_first_mut() {
            *program = self.binary(program);
            arguments.iter_mut().for_each(|word| *word = self.argument(word));
        }
    }

    fn in_statement(&mut self, statement: &mut Statement) {
        match statement {
            Statement::Shape(shape) => *shape = self.statement(shape),
            Statement::End { shape, after } => {
                (*shape, *after) = (self.statement(shape), self.statement(after))
            }
            Statement::Unnamed | Statement::None => {}
        }
    }

    fn in_catalog(&mut self, Catalog { database, indexes, relations, at_us: _ }: &mut Catalog) {
        if !database.is_empty() {
            *database = self.name("schema", database);
        }
        for index in indexes.iter_mut().flatten() {
            index.table = self.table(&index.table);
            index.name = self.unless_public("index", &index.name);
            for column in index.columns.iter_mut().filter(|column| *column != "?") {
                *column = self.name("name", column);
            }
        }
        relations.values_mut().for_each(|relation| *relation = self.table(relation));
    }

    fn in_counter(&mut self, Counter { name, subject }: &mut Counter) {
        let mut protocols = DATABASES.iter().filter_map(|database| database.protocol);
        if !subject.is_empty() && !protocols.any(|protocol| protocol.counters.has_public_subject(name)) {
            *subject = self.table(subject);
        }
        // MongoDB has counters for each `host:port` that it talks to.
        let has_port = name.split(':').skip(1).any(|rest| rest.starts_with(|it: char| it.is_ascii_digit()));
        if has_port || public::holds_address(name) {
            *name = self.name("counter", name);
        }
    }

    fn in_sessions(&mut self, group: &mut SessionGroup) {
        match &mut group.client {
            Client::Command(program) | Client::Process(program) => *program = self.program(program),
            Client::Remote(address) => *address = self.address(*address),
            Client::Unknown => {}
        }
    }

    fn in_site(&mut self, site: &mut Site) {
        site.process = self.program(&site.process);
        if thread_function(&site.thread).is_none() {
            site.thread = self.program(&site.thread);
        }
        site.file = site.file.as_deref().map(|path| self.path(path));
        site.device = site.device.as_deref().map(|name| self.device(name));
    }

    fn in_rival(&mut self, rival: &mut Rival) {
        if let Rival::Client(program) | Rival::Process(program) = rival {
            *program = self.program(program);
        }
    }

    fn in_device(&mut self, device: &mut Device) {
        device.lower.iter_mut().chain([&mut device.name]).for_each(|name| *name = self.device(name));
        device.alias = device.alias.as_deref().map(|alias| self.name("device", alias));
    }

    fn in_feed(&mut self, feed: &mut Feed) {
        if feed.tool != Feed::UNNAMED_TOOL {
            feed.tool = self.program(&feed.tool);
        }
        self.labels(&mut feed.labels);
    }

    fn in_feed_end(&mut self, end: &mut FeedEnd) {
        self.labels(&mut end.labels);
        if let Some(Failure::Described(sentence)) = &mut end.failure {
            *sentence = self.sentence(sentence);
        }
    }

    fn in_settings(&mut self, settings: &mut Settings) {
        let setting = |(name, value): (String, String)| {
            let variable = ["server.", OPTION].iter().find_map(|family| name.strip_prefix(family));
            let value = match (variable, name.rsplit('.').next().unwrap_or_default()) {
                (Some(variable), _) => self.variable(variable, &value),
                (_, "binary") => self.binary(&value),
                (_, "device") => Vec::from_iter(value.split("; ").map(|it| self.device(it))).join("; "),
                (_, "mount_options") => self.mount_options(&value),
                (_, "LD_PRELOAD") => self.path(&value),
                // These have dots and slashes, and are the same on many hosts.
                _ if name.starts_with("cpu.") || name == "kernel.release" => value,
                _ => self.sentence(&value),
            };
            match name.strip_prefix(OPTION).filter(|option| option.starts_with('-')) {
                Some(option) => (format!("{OPTION}{}", self.argument(option)), value),
                None => (name, value),
            }
        };
        settings.values = take(&mut settings.values).into_iter().map(setting).collect();
    }

    fn mount_options(&mut self, options: &str) -> String {
        let options = options.split(',').map(|option| match option.split_once('=') {
            Some((name, value)) if name != "data" => format!("{name}={}", self.variable(name, value)),
            _ => option.into(),
        });
        Vec::from_iter(options).join(",")
    }

    /// A server's refusal names its users and databases.
    fn in_collector(&mut self, Collector { name, reason, .. }: &mut Collector) {
        *reason = reason
            .as_deref()
            .map(|it| if name == SERVER_COLLECTOR { WITHHELD.into() } else { self.sentence(it) });
    }

    fn in_notice(&mut self, Notice { source, text, .. }: &mut Notice) {
        *text = match OWN_NOTICES.contains(&source.as_str()) {
            true => self.sentence(text),
            false => format!("A notice from {source} {WITHHELD}"),
        };
    }
}
