//! Turns argument files and option variables into words, by the rules in the `java` manual.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::error::Error;

/// The arguments, with each `@file` replaced by its words when it is reached.
pub struct Words {
    /// What is left of the last file. Files do not nest, so these words are final.
    from_file: VecDeque<OsString>,
    arguments: std::vec::IntoIter<OsString>,
    pub expands_files: bool,
}

impl Words {
    pub fn new(arguments: Vec<OsString>) -> Words {
        Words { from_file: VecDeque::new(), arguments: arguments.into_iter(), expands_files: true }
    }

    pub fn take(&mut self) -> Result<Option<OsString>, Error> {
        loop {
            if let Some(word) = self.from_file.pop_front() {
                return Ok(Some(word));
            }
            let Some(word) = self.arguments.next() else { return Ok(None) };
            match word.as_bytes().strip_prefix(b"@") {
                Some(name @ [b'@', ..]) if self.expands_files => return Ok(Some(OsStr::from_bytes(name).into())),
                Some(name @ [_, ..]) if self.expands_files => {
                    self.from_file = read_file(OsStr::from_bytes(name))?.into()
                }
                _ => return Ok(Some(word)),
            }
        }
    }

    /// The words that are left, which are the program's: an `@` means nothing in them.
    pub fn rest(self) -> Vec<OsString> {
        self.from_file.into_iter().chain(self.arguments).collect()
    }
}

/// The words of an argument file.
pub fn read_file(path: &OsStr) -> Result<Vec<OsString>, Error> {
    let text = fs::read(path).map_err(|source| Error::ArgumentFile { path: path.into(), source })?;
    if text.contains(&0) {
        return Err(Error::NotText(path.into()));
    }
    Ok(split_file(&text))
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn split_file(text: &[u8]) -> Vec<OsString> {
    let mut bytes = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).iter().copied().peekable();
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    while let Some(byte) = bytes.next() {
        match (quote, byte) {
            // The end of a line also closes a quotation.
            (_, b'\n' | b'\r') | (None, b' ' | b'\t' | b'\x0c') => {
                quote = None;
                words.extend(word.take());
            }
            (None, b'#') => while bytes.next_if(|byte| !is_line_end(byte)).is_some() {},
            (None, b'"' | b'\'') => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (Some(open), _) if open == byte => quote = None,
            (Some(_), b'\\') => match bytes.next() {
                Some(b'\n' | b'\r') => while bytes.next_if(u8::is_ascii_whitespace).is_some() {},
                escaped => word.get_or_insert_default().extend(escaped.map(|escaped| match escaped {
                    b'n' => b'\n',
                    b'r' => b'\r',
                    b't' => b'\t',
                    b'f' => b'\x0c',
                    other => other,
                })),
            },
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

/// The words of a variable such as `JAVA_TOOL_OPTIONS`, which has quotes but no escapes. None: a quote is left open.
pub fn split_variable(value: &OsStr) -> Option<Vec<OsString>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    for &byte in value.as_bytes() {
        match quote {
            None if byte.is_ascii_whitespace() => words.extend(word.take()),
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            Some(open) if open == byte => quote = None,
            _ => word.get_or_insert_default().push(byte),
        }
    }
    quote.is_none().then(|| words.into_iter().chain(word).map(OsString::from_vec).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_have_quotes_escapes_and_comments() {
        assert_eq!(split_file(b"a  'b c'\td\"e f\"g # h\ni"), ["a", "b c", "de fg", "i"]);
        assert_eq!(split_file(br##""a\tb\\c\"" d\e "#" "" "it's""##), ["a\tb\\c\"", "d\\e", "#", "", "it's"]);
        assert_eq!(split_file(b"\"open\nnext"), ["open", "next"]);
    }

    #[test]
    fn files_from_windows_read_like_others() {
        assert_eq!(split_file("\u{feff}-ea\r\n\"a:\\\r\n   b\"\r\n".as_bytes()), ["-ea", "a:b"]);
    }

    #[test]
    fn variables_have_only_quotes() {
        assert_eq!(split_variable(" -Da='x y'  \"-Db=\\n#\"".as_ref()).unwrap(), ["-Da=x y", "-Db=\\n#"]);
        assert_eq!(split_variable("-Da='x".as_ref()), None);
    }
}
