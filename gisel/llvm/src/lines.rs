//! Source lines, from `!dbg`. They are hints, so debug information that makes no sense gives none.

use crate::cursor::Cursor;
use crate::metadata::Node;
use crate::names::unescape;
use crate::parser::Parser;
use gisel::Loc;
use gisel::ir::{SourceFile, SourceLine, SourceLines};
use hashbrown::HashMap;
use std::ops::RangeInclusive;

/// The `!dbg` of each function and statement, with its text up to there.
pub type DebugUses = Vec<(RangeInclusive<Loc>, Node)>;

/// What lines need of a node such as `!DILocation(line: 3, column: 5, scope: !7)`.
#[derive(Clone, Copy, Default)]
struct Fields<'a> {
    kind: &'a [u8],
    line: u32,
    column: u32,
    scope: Option<Node>,
    file: Option<Node>,
    filename: &'a [u8],
    directory: &'a [u8],
}

fn fields(mut lex: Cursor<'_>) -> Option<Fields<'_>> {
    lex.expect(b'!').ok()?;
    let mut fields = Fields { kind: lex.word(), ..Fields::default() };
    lex.expect(b'(').ok()?;
    while !lex.eat(b')') {
        let name = lex.word();
        lex.expect(b':').ok()?;
        let mut value = lex;
        let node = (lex.peek() == b'!').then(|| Node::at(lex));
        match name {
            b"line" => fields.line = value.number().ok()?.try_into().ok()?,
            b"column" => fields.column = value.number().ok()?.try_into().ok()?,
            b"scope" => fields.scope = node,
            b"file" => fields.file = node,
            b"filename" => fields.filename = value.string().unwrap_or_default(),
            b"directory" => fields.directory = value.string().unwrap_or_default(),
            _ => {}
        }
        while !matches!(lex.peek(), b',' | b')') {
            if matches!(lex.peek(), b'(' | b'{') { lex.skip_group() } else { lex.skip_token() }
                .ok()?;
        }
        lex.eat(b',');
    }
    Some(fields)
}

/// Each node is read once. The keys are where nodes start.
#[derive(Default)]
struct Resolver<'a> {
    nodes: HashMap<usize, Option<Fields<'a>>>,
    file_nodes: HashMap<usize, u32>,
    file_numbers: HashMap<SourceFile, u32>,
    lines: SourceLines,
}

impl<'a> Resolver<'a> {
    fn node(&mut self, parser: &Parser<'a>, node: Node) -> Option<(usize, Fields<'a>)> {
        let pos = parser.node_start(node).ok()?;
        Some((pos, (*self.nodes.entry(pos).or_insert_with(|| fields(parser.lex.at(pos))))?))
    }

    /// The line of a location or a subprogram, and whether it is the latter.
    fn line(&mut self, parser: &Parser<'a>, node: Node) -> Option<(SourceLine, bool)> {
        let (_, own) = self.node(parser, node)?;
        let is_function = own.kind == b"DISubprogram";
        let scope = match own.kind {
            b"DILocation" => self.node(parser, own.scope?)?.1,
            _ => is_function.then_some(own)?,
        };
        let (pos, file) = self.node(parser, scope.file?).filter(|it| it.1.kind == b"DIFile")?;
        let file = *self.file_nodes.entry(pos).or_insert_with(|| {
            let text = |it| String::from_utf8_lossy(&unescape(it)).replace('\0', "\u{fffd}");
            let name = text(if file.filename.is_empty() { b"<unknown>" } else { file.filename });
            let file = SourceFile { directory: text(file.directory), name };
            *self.file_numbers.entry(file).or_insert_with_key(|file| {
                self.lines.files.push(file.clone());
                self.lines.files.len() as u32 - 1
            })
        });
        Some((SourceLine { file, line: own.line, column: own.column }, is_function))
    }
}

impl Parser<'_> {
    /// Gives the module its lines, if it has any. The nodes must have been sorted.
    pub fn apply_lines(&mut self) {
        let mut resolver = Resolver::default();
        for (range, node) in self.debug_uses.take().unwrap_or_default() {
            match resolver.line(self, node) {
                Some((line, true)) => resolver.lines.functions.push((*range.start(), line)),
                Some((line, false)) => resolver.lines.statements.push((range, line)),
                None => {}
            }
        }
        if !resolver.lines.functions.is_empty() {
            self.module.lines = Some(resolver.lines.into());
        }
    }
}
