//! The `statement` reader on seeded text that is dense in quotes, escapes and comment marks.

const PIECES: &[u8] = b"\"~`~\\~\\'~\xbf\\~'\xbf\\\\~`\xbf`'`~z~ z ~, ~ ~\n~\r~/*~*/~/*!~/*+~*~/~-- ~-~#~$$~$a$~$~e~E'~U&~1~.~?~(~)~;~@~\
    \xbf~\x95~\xa0~\xb1~\xc3\xa9~\xe5\x90\x8d~\0";

#[test]
fn no_marked_secret_survives() {
    let pieces: Vec<_> = PIECES.split(|byte| *byte == b'~').collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30_000 {
        let mut bytes = [&[random.u8(..)], &b"SELECT "[..]].concat();
        // Few kinds of piece at a time meet in more ways than all of them do.
        let mut few = random.choose_multiple(pieces.iter().copied(), 3);
        few.extend([&b"'"[..], b"' z '"]);
        for _ in 0..random.usize(1..14) {
            bytes.extend(*random.choice(&few).unwrap());
        }
        hostprof_fuzz::statement(&bytes);
    }
}
