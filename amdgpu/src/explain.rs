//! The passes' decisions, set beside the source that they are about.

use gisel::Error;
use gisel::notes::{Note, Topic};
use std::fmt::{self, Write};

/// How many bytes of an instruction's source are shown.
const SOURCE_WIDTH: usize = 200;

/// What the passes decided about each instruction. It prints as text for people to read.
#[derive(Clone, Debug)]
pub struct Explanation {
    text: String,
    error: Option<Error>,
}

impl Explanation {
    pub(crate) fn new(source: &[u8], mut notes: Vec<Note>, error: Option<Error>) -> Explanation {
        notes.sort_by_key(|note| (note.loc, note.topic));
        let mut text = String::new();
        let (mut line, mut counted) = (1, 0);
        for notes in notes.chunk_by(|a, b| a.loc == b.loc) {
            match notes[0].loc.offset().and_then(|offset| source.split_at_checked(offset)) {
                Some((before, instruction)) => {
                    line += before[counted..].iter().filter(|&&byte| byte == b'\n').count();
                    counted = before.len();
                    let _ = writeln!(text, "line {line}: {}", excerpt(instruction));
                }
                None => text.push_str("code that no line asked for:\n"),
            }
            for repeats in notes.chunk_by(|a, b| a.topic == b.topic && a.text == b.text) {
                let note = &repeats[0];
                let topic = match note.topic {
                    Topic::Combine => "combine",
                    Topic::Legalize => "legalize",
                    Topic::Bank => "bank",
                    Topic::Rule => "select",
                };
                let _ = write!(text, "  {topic:<9} {}", note.text.replace('\n', "\n            "));
                if repeats.len() > 1 {
                    let _ = write!(text, " ({} times)", repeats.len());
                }
                text.push('\n');
            }
        }
        Explanation { text, error }
    }

    /// Why the compile stopped, if it did. The decisions before that are still explained.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The start of a line, with nothing that a terminal would obey.
fn excerpt(source: &[u8]) -> String {
    let length = source.iter().take(SOURCE_WIDTH).take_while(|&&byte| byte != b'\n').count();
    String::from_utf8_lossy(source[..length].trim_ascii()).replace(char::is_control, " ")
}
