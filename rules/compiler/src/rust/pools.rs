//! The pools that hold a table's lists. Equal lists share their place.

use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Pool {
    items: Vec<String>,
    starts: BTreeMap<Vec<String>, usize>,
}

impl Pool {
    /// The `Span` of a list of expressions.
    pub fn span(&mut self, items: impl IntoIterator<Item = String>) -> String {
        let items: Vec<_> = items.into_iter().collect();
        let len = items.len();
        let start = *self.starts.entry(items).or_insert_with_key(|items| {
            self.items.extend_from_slice(items);
            self.items.len() - len
        });
        format!("Span({start}, {})", start + len)
    }

    pub fn slice(&self) -> String {
        format!("&[\n{}]", self.items.join(",\n"))
    }
}

#[derive(Default)]
pub(super) struct TextPool {
    pub text: String,
    starts: BTreeMap<String, usize>,
}

impl TextPool {
    pub fn span(&mut self, text: &str) -> String {
        let start = *self.starts.entry(text.into()).or_insert_with(|| {
            self.text += text;
            self.text.len() - text.len()
        });
        format!("Span({start}, {})", start + text.len())
    }
}
