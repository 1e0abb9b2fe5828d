//! Numbers sites and rivals in the order in which a recording first uses them.

use super::sites::{SiteId, Sites};
use hostprof_recording::{Entry, Rival};
use std::collections::HashMap;

#[derive(Default)]
pub struct Numbers {
    /// By identity, so that a site that was retired and made again keeps its number.
    sites: HashMap<u64, u64>,
    rivals: HashMap<Rival, u64>,
}

impl Numbers {
    /// None for a site that was freed before the recording used it.
    pub fn site(&mut self, sites: &Sites, site: SiteId, definitions: &mut Vec<Entry>) -> Option<u64> {
        if let Some(number) = self.sites.get(&site.identity) {
            return Some(*number);
        }
        definitions.push(Entry::Site(sites.facts(site)?.site));
        let number = self.sites.len() as u64;
        self.sites.insert(site.identity, number);
        Some(number)
    }

    pub fn rival(&mut self, rival: Rival, definitions: &mut Vec<Entry>) -> u64 {
        let next = self.rivals.len() as u64;
        *self.rivals.entry(rival).or_insert_with_key(|rival| {
            definitions.push(Entry::Rival(rival.clone()));
            next
        })
    }
}
