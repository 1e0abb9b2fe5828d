//! Link speeds and transmit queues, asked of the kernel through a socket in the target's namespace.

use crate::host::files::Root;
use nix::sys::socket::{AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket};
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

const MESSAGE_HEADER: usize = 16;
/// `struct tcmsg`.
const QUEUE_HEADER: usize = 20;
const ROOT_QUEUE: u32 = u32::MAX;

pub struct Links {
    socket: OwnedFd,
    buffer: Vec<u8>,
    /// By interface index: its name, and its root queue's last count of packets held back.
    known: HashMap<u32, (String, u32)>,
}

#[derive(Debug, Default)]
pub struct Queue {
    pub interface: String,
    pub backlog_bytes: u64,
    /// Since the last call.
    pub delayed: u64,
    pub bytes_per_second: Option<u64>,
}

impl Links {
    pub fn open(root: &Root, pid: Option<u32>) -> Result<Self, String> {
        if !root.is_live() {
            return Err("only the running kernel can be asked about its queues".into());
        }
        let open = || {
            socket(AddressFamily::Netlink, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::NetlinkRoute)
        };
        let socket = super::namespace::inside(root, pid, open).and_then(|socket| Ok(socket?));
        let socket = socket.map_err(|error| {
            format!("cannot ask about the target's links ({error}); run hostprof with sudo")
        })?;
        Ok(Self { socket, buffer: vec![0; 32 << 10], known: HashMap::new() })
    }

    /// The transmit queue of each interface that has one.
    pub fn queues(&mut self) -> io::Result<Vec<Queue>> {
        let mut request = [0; MESSAGE_HEADER + QUEUE_HEADER];
        request[..4].copy_from_slice(&((MESSAGE_HEADER + QUEUE_HEADER) as u32).to_ne_bytes());
        request[4..6].copy_from_slice(&libc::RTM_GETQDISC.to_ne_bytes());
        request[6..8].copy_from_slice(&((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
        send(self.socket.as_raw_fd(), &request, MsgFlags::empty())?;
        let mut roots = BTreeMap::new();
        loop {
            let length = recv(self.socket.as_raw_fd(), &mut self.buffer, MsgFlags::MSG_DONTWAIT)?;
            let mut rest = &self.buffer[..length];
            while let Some(message) =
                word(rest, 0).and_then(|length| rest.get(MESSAGE_HEADER..length as usize))
            {
                if half(rest, 4) != Some(libc::RTM_NEWQDISC) {
                    return Ok(roots
                        .into_iter()
                        .filter_map(|(index, root)| self.queue(index, root))
                        .collect());
                }
                roots.extend(parse_root(message));
                rest = rest.get((MESSAGE_HEADER + message.len()).next_multiple_of(4)..).unwrap_or_default();
            }
        }
    }

    fn queue(&mut self, index: u32, root: RootQueue) -> Option<Queue> {
        if !self.known.contains_key(&index) {
            self.known.insert(index, (self.name_of(index)?, root.overlimits));
        }
        let (name, last) = self.known.get_mut(&index)?;
        let last = std::mem::replace(last, root.overlimits);
        Some(Queue {
            interface: name.clone(),
            backlog_bytes: root.backlog.into(),
            // A queue that has been replaced counts from zero.
            delayed: root.overlimits.checked_sub(last).unwrap_or(root.overlimits).into(),
            bytes_per_second: root.rate,
        })
    }

    fn name_of(&self, index: u32) -> Option<String> {
        let request = self.ask(libc::SIOCGIFNAME, |request| request.ifr_ifru.ifru_ifindex = index as i32)?;
        Some(c_text(bytemuck::cast_slice(&request.ifr_name)))
    }

    /// Megabits a second. None for a virtual link, whose stated speed limits nothing.
    pub fn speed(&self, interface: &str) -> Option<u64> {
        const GET_SETTINGS: u32 = 1;
        const GET_DRIVER: u32 = 3;
        let driver = c_text(&self.ethtool(interface, GET_DRIVER)?[4..36]);
        let settings = self.ethtool(interface, GET_SETTINGS)?;
        let megabits = u32::from(half(&settings, 28)?) << 16 | u32::from(half(&settings, 12)?);
        let is_virtual = ["veth", "tun", "bridge", "netkit"].contains(&&*driver);
        (!is_virtual && ![0, u16::MAX.into(), u32::MAX].contains(&megabits)).then_some(megabits.into())
    }

    fn ethtool(&self, interface: &str, command: u32) -> Option<[u8; 256]> {
        // Larger than the answer to either command.
        let mut answer = [0u8; 256];
        answer[..4].copy_from_slice(&command.to_ne_bytes());
        self.ask(libc::SIOCETHTOOL, |request| {
            let name = request.ifr_name.iter_mut().take(libc::IFNAMSIZ - 1);
            name.zip(interface.bytes()).for_each(|(slot, byte)| *slot = byte as libc::c_char);
            request.ifr_ifru.ifru_data = answer.as_mut_ptr().cast();
        })?;
        Some(answer)
    }

    fn ask(&self, question: libc::c_ulong, fill: impl FnOnce(&mut libc::ifreq)) -> Option<libc::ifreq> {
        // SAFETY: all zeros is a valid `ifreq`.
        let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
        fill(&mut request);
        // SAFETY: both questions take an `ifreq`, and the data that it points to outlives the call.
        (unsafe { libc::ioctl(self.socket.as_raw_fd(), question as _, &raw mut request) } == 0)
            .then_some(request)
    }
}

struct RootQueue {
    overlimits: u32,
    backlog: u32,
    rate: Option<u64>,
}

/// A root queue's figures take in the queues below it.
fn parse_root(message: &[u8]) -> Option<(u32, RootQueue)> {
    let attributes = message.get(QUEUE_HEADER..).filter(|_| word(message, 12) == Some(ROOT_QUEUE))?;
    let stats = attribute(attributes, libc::TCA_STATS)?;
    let kind = c_text(attribute(attributes, libc::TCA_KIND)?);
    let rate = attribute(attributes, libc::TCA_OPTIONS).and_then(|options| rate(&kind, options));
    let queue = RootQueue {
        overlimits: word(stats, 16)?,
        backlog: word(stats, 32)?,
        rate: rate.filter(|rate| *rate > 0),
    };
    Some((word(message, 4)?, queue))
}

/// The attribute numbers and offsets are those of `linux/pkt_sched.h`.
fn rate(kind: &str, options: &[u8]) -> Option<u64> {
    let long = |options, number| Some(u64::from_ne_bytes(*attribute(options, number)?.first_chunk()?));
    let short = |options, number, offset| word(attribute(options, number)?, offset).map(u64::from);
    match kind {
        "tbf" => long(options, 4).or_else(|| short(options, 1, 8)),
        "netem" => options.get(24..).and_then(|options| long(options, 8).or_else(|| short(options, 6, 0))),
        "cake" => long(options, 2),
        _ => None,
    }
}

fn attribute(mut bytes: &[u8], wanted: u16) -> Option<&[u8]> {
    const FLAGS: u16 = 0xc000;
    loop {
        let length = usize::from(half(bytes, 0)?);
        let value = bytes.get(4..length)?;
        if half(bytes, 2)? & !FLAGS == wanted {
            return Some(value);
        }
        bytes = bytes.get(length.next_multiple_of(4)..)?;
    }
}

fn half(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn c_text(bytes: &[u8]) -> String {
    std::ffi::CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}
