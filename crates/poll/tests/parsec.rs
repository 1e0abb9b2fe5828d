//! PARSEC came with MariaDB 11.6, so the server's side of that login is played here.

use hostprof_feed::Event;
use hostprof_poll::{Address, Options, Sink, poll};
use ring::pbkdf2::{PBKDF2_HMAC_SHA512, derive};
use ring::signature::Ed25519KeyPair;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

const SCRAMBLE: [u8; 32] = [b's'; 32];
const SALT: [u8; 18] = [b't'; 18];

struct Nowhere;

impl Sink for Nowhere {
    fn now_us(&self) -> i64 {
        0
    }
    fn send(&mut self, _: Vec<Event>) {}
    fn has_newcomer(&mut self) -> bool {
        false
    }
    fn say(&self, _: &str) {}
}

/// Sends a packet and returns the answer.
fn exchange(client: &mut TcpStream, sequence: u8, parts: &[&[u8]]) -> Vec<u8> {
    let packet = parts.concat();
    client.write_all(&[&[packet.len() as u8, 0, 0, sequence], &packet[..]].concat()).unwrap();
    let mut header = [0; 4];
    client.read_exact(&mut header).unwrap();
    let mut answer = vec![0; u16::from_le_bytes([header[0], header[1]]).into()];
    client.read_exact(&mut answer).unwrap();
    answer
}

#[test]
fn a_parsec_login_is_signed_with_the_key_of_the_password() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "mysql://me:hunter2@{}?sslmode=disable&defaults-file=/dev/null",
        listener.local_addr().unwrap()
    );
    let server = std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        // Protocol 4.1 with secure connections and plugins, and 20 bytes of scramble.
        let flags = [0x01, 0x82, 45, 2, 0, 0x08, 0, 21];
        let greeting: [&[u8]; _] = [
            b"\x0a11.8.2-MariaDB\0\x01\0\0\x0012345678\0",
            &flags,
            &[0; 10],
            b"123456789012\0mysql_native_password\0",
        ];
        exchange(&mut client, 0, &greeting);
        exchange(&mut client, 2, &[b"\xfeparsec\0", &SCRAMBLE]);
        exchange(&mut client, 4, &[b"\x01P\0", &SALT])
    });
    let options =
        Options { interval: Duration::ZERO, duration: None, settings_only: true, transactions: false };
    poll(&Address::parse(&url).unwrap(), &options, &mut Nowhere).unwrap_err();

    let answer = server.join().unwrap();
    let (nonce, signature) = answer.split_at(32);
    let mut seed = [0; 32];
    derive(PBKDF2_HMAC_SHA512, 1024.try_into().unwrap(), &SALT, b"hunter2", &mut seed);
    let expected = Ed25519KeyPair::from_seed_unchecked(&seed).unwrap().sign(&[&SCRAMBLE, nonce].concat());
    assert_eq!(signature, expected.as_ref());
}
