//! The server's count of its work, read many times a second for an experiment.

use hostprof_poll::Errands;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

#[derive(Clone, Copy, Debug)]
pub struct Count {
    pub at: Instant,
    /// Since the server started.
    pub work: f64,
    /// In the plural.
    pub unit: &'static str,
}

/// What the visiting thread shares with an experiment, once there is one.
#[derive(Clone, Default)]
pub struct Requests(Arc<Mutex<Option<Wanted>>>);

struct Wanted {
    errands: Errands,
    counts: UnboundedSender<Count>,
}

pub struct WorkCounter {
    requests: Requests,
    counts: UnboundedReceiver<Count>,
}

impl Requests {
    pub fn start_counting(&self) -> WorkCounter {
        let (sender, counts) = unbounded_channel();
        *self.lock() = Some(Wanted { errands: Errands { count_work: true, survey: false }, counts: sender });
        WorkCounter { requests: self.clone(), counts }
    }

    pub fn take_errands(&self) -> Option<Errands> {
        let mut wanted = self.lock();
        let errands = &mut wanted.as_mut()?.errands;
        Some(std::mem::replace(errands, Errands { survey: false, ..*errands }))
    }

    pub fn send(&self, count: Count) {
        self.lock().iter().for_each(|wanted| _ = wanted.counts.send(count));
    }

    fn lock(&self) -> MutexGuard<'_, Option<Wanted>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl WorkCounter {
    /// Safe to cancel. It waits for ever if nobody is logged in.
    pub async fn next(&mut self) -> Count {
        self.counts.recv().await.expect("`requests` holds a sender")
    }

    pub fn stop_counting(&self) {
        self.requests.lock().iter_mut().for_each(|wanted| wanted.errands.count_work = false);
    }

    /// Has the server's settings and indexes recorded as they are now.
    pub fn survey(&self) {
        self.requests.lock().iter_mut().for_each(|wanted| wanted.errands.survey = true);
    }
}
