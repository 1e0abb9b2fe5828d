//! Logging in with SCRAM-SHA-256 (RFC 7677), which MongoDB has offered since 4.0.

use super::bson::Bson;
use super::wire::Wire;
use anyhow::{Context, anyhow};
use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use ring::{digest, hmac, pbkdf2, rand};
use std::num::NonZeroU32;

const MOST_ITERATIONS: u32 = 10_000_000;

pub fn log_in(wire: &mut Wire, database: &str, user: &str, password: &str) -> anyhow::Result<()> {
    let nonce =
        rand::generate::<[u8; 24]>(&rand::SystemRandom::new()).map_err(|_| anyhow!("no random numbers"))?;
    let nonce = BASE64.encode(nonce.expose());
    let first = format!("n={},r={nonce}", user.replace('=', "=3D").replace(',', "=2C"));
    let start = [
        ("saslStart", Bson::Number(1.0)),
        ("mechanism", Bson::Text("SCRAM-SHA-256".into())),
        ("payload", Bson::Binary(format!("n,,{first}").into())),
        ("options", Bson::document([("skipEmptyExchange", Bson::Bool(true))])),
    ];
    let reply = wire.run(database, start)?;
    let last = answer(&first, &nonce, reply.get("payload"), password)
        .context("the server's challenge is not SCRAM's")?;
    let conversation = ("conversationId", reply.get("conversationId").clone());
    wire.run(
        database,
        [("saslContinue", Bson::Number(1.0)), conversation, ("payload", Bson::Binary(last.into()))],
    )?;
    Ok(())
}

fn answer(first: &str, nonce: &str, challenge: &Bson, password: &str) -> Option<String> {
    let Bson::Binary(challenge) = challenge else { return None };
    let challenge = str::from_utf8(challenge).ok()?;
    let field = |name| challenge.split(',').find_map(|field| field.strip_prefix(name));
    let (nonces, salt) =
        (field("r=").filter(|both| both.starts_with(nonce))?, BASE64.decode(field("s=")?).ok()?);
    let iterations = field("i=")?.parse().ok().filter(|count: &NonZeroU32| count.get() <= MOST_ITERATIONS)?;
    let password = stringprep::saslprep(password).unwrap_or(password.into());
    let mut salted = [0; 32];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, iterations, &salt, password.as_bytes(), &mut salted);
    let sign = |key: &[u8], text: &str| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes());
    let (key, last) = (sign(&salted, "Client Key"), format!("c=biws,r={nonces}"));
    let signature =
        sign(digest::digest(&digest::SHA256, key.as_ref()).as_ref(), &format!("{first},{challenge},{last}"));
    let proof =
        Vec::from_iter(key.as_ref().iter().zip(signature.as_ref()).map(|(key, signature)| key ^ signature));
    Some(format!("{last},p={}", BASE64.encode(proof)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proof_is_that_of_the_standards_example() {
        let nonce = "rOprNGfwEbeRWgbNEkqO";
        let challenge = format!("r={nonce}%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096");
        let last =
            answer(&format!("n=user,r={nonce}"), nonce, &Bson::Binary(challenge.into()), "pencil").unwrap();
        assert!(last.ends_with(",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="), "{last}");
    }
}
