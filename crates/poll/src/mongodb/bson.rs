//! As much of BSON as commands and their replies need: <https://bsonspec.org/spec.html>.

const DEEPEST: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Bson {
    Number(f64),
    Bool(bool),
    Text(String),
    Binary(Vec<u8>),
    /// An array is one too, with its indexes as names.
    Document(Vec<(String, Bson)>),
    /// Dates, identifiers and the like.
    Other,
}

impl Bson {
    pub fn document<const N: usize>(fields: [(&str, Bson); N]) -> Self {
        Self::Document(fields.map(|(name, value)| (name.to_owned(), value)).into())
    }

    pub fn fields(&self) -> &[(String, Bson)] {
        if let Self::Document(fields) = self { fields } else { &[] }
    }

    /// By names that are joined with dots.
    pub fn get(&self, path: &str) -> &Self {
        path.split('.').fold(self, |value, name| {
            value.fields().iter().find(|(field, _)| field == name).map_or(&Self::Other, |(_, value)| value)
        })
    }

    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Visits all that is no document, with its path.
    pub fn walk(&self, path: &str, visit: &mut impl FnMut(String, &Bson)) {
        for (name, value) in self.fields() {
            let path = format!("{path}{}", name.replace(' ', "_"));
            match value {
                Self::Document(_) => value.walk(&(path + "."), visit),
                _ => visit(path, value),
            }
        }
    }

    /// Numbers are written as 32-bit integers, which is all that commands need.
    pub fn encode(&self) -> (u8, Vec<u8>) {
        let sized =
            |length: usize, parts: &[&[u8]]| [&(length as i32).to_le_bytes(), &parts.concat()[..]].concat();
        match self {
            Self::Number(number) => (0x10, (*number as i32).to_le_bytes().into()),
            Self::Bool(is_set) => (0x08, vec![u8::from(*is_set)]),
            Self::Text(text) => (0x02, sized(text.len() + 1, &[text.as_bytes(), &[0]])),
            Self::Binary(bytes) => (0x05, sized(bytes.len(), &[&[0], bytes])),
            Self::Other => (0x0a, Vec::new()),
            Self::Document(fields) => {
                let element = |(name, value): &(String, Bson)| {
                    let (kind, bytes) = value.encode();
                    [&[kind], name.as_bytes(), &[0], &bytes].concat()
                };
                let elements = Vec::from_iter(fields.iter().flat_map(element));
                (0x03, sized(elements.len() + 5, &[&elements, &[0]]))
            }
        }
    }

    /// None unless the bytes start with a whole document.
    pub fn decode(mut bytes: &[u8]) -> Option<Self> {
        value(0x03, &mut bytes, 0)
    }
}

fn take<'a>(bytes: &mut &'a [u8], count: usize) -> Option<&'a [u8]> {
    bytes.split_off(..count)
}

fn length(bytes: &mut &[u8]) -> Option<usize> {
    i32::from_le_bytes(take(bytes, 4)?.try_into().ok()?).try_into().ok()
}

fn name(bytes: &mut &[u8]) -> Option<String> {
    let text = take(bytes, bytes.iter().position(|byte| *byte == 0)? + 1)?;
    Some(String::from_utf8_lossy(&text[..text.len() - 1]).into_owned())
}

fn value(kind: u8, bytes: &mut &[u8], depth: usize) -> Option<Bson> {
    Some(match kind {
        0x01 => Bson::Number(f64::from_le_bytes(take(bytes, 8)?.try_into().ok()?)),
        0x10 => Bson::Number(i32::from_le_bytes(take(bytes, 4)?.try_into().ok()?).into()),
        0x12 => Bson::Number(i64::from_le_bytes(take(bytes, 8)?.try_into().ok()?) as f64),
        0x08 => Bson::Bool(take(bytes, 1)? != [0]),
        0x02 | 0x0d | 0x0e => {
            let count = length(bytes)?;
            Bson::Text(String::from_utf8_lossy(take(bytes, count)?.split_last()?.1).into_owned())
        }
        0x05 => {
            let count = length(bytes)?;
            Bson::Binary(take(bytes, count + 1)?[1..].into())
        }
        0x03 | 0x04 if depth < DEEPEST => {
            let count = length(bytes)?.checked_sub(4)?;
            let (mut inner, mut fields) = (take(bytes, count)?, Vec::new());
            while let &[kind @ 1..=u8::MAX] = take(&mut inner, 1)? {
                fields.push((name(&mut inner)?, value(kind, &mut inner, depth + 1)?));
            }
            Bson::Document(fields)
        }
        0x0b => name(bytes).and_then(|_| name(bytes)).map(|_| Bson::Other)?,
        0x06 | 0x0a | 0x7f | 0xff => Bson::Other,
        0x09 | 0x11 => take(bytes, 8).map(|_| Bson::Other)?,
        0x07 => take(bytes, 12).map(|_| Bson::Other)?,
        0x13 => take(bytes, 16).map(|_| Bson::Other)?,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_comes_back_whole_and_damage_is_no_panic() {
        let hello = Bson::document([("hello", Bson::Text("world".into()))]);
        assert_eq!(hello.encode().1, b"\x16\0\0\0\x02hello\0\x06\0\0\0world\0\0");
        let document =
            Bson::document([("a", hello), ("b", Bson::Binary(vec![1, 2])), ("c", Bson::Number(-3.0))]);
        let bytes = document.encode().1;
        assert_eq!(Bson::decode(&bytes), Some(document));
        for at in 0..bytes.len() {
            assert_eq!(Bson::decode(&bytes[..at]), None);
            for byte in 0..=u8::MAX {
                Bson::decode(&[&bytes[..at], &[byte], &bytes[at + 1..]].concat());
            }
        }
    }
}
