//! Failures, as the user sees them.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use gisel_amdgpu::{Error, Loc, text_of};
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

/// Laying out a line of megabytes would take seconds.
const SHOWN_COLUMNS: usize = 4096;

/// Why the command ends with a status other than 0.
pub enum Failure {
    /// Bad or unsupported input, with all there is to say of it.
    Input(String),
    /// A wrong call.
    Usage(String),
}

impl Failure {
    /// A failure of a whole file.
    pub fn in_file(path: &Path, cause: impl Display) -> Failure {
        Failure::at(path, &[], None, cause)
    }

    /// A failure at a byte of `text`, shown under its line.
    pub fn at(path: &Path, text: &[u8], offset: Option<usize>, cause: impl Display) -> Failure {
        Failure::Input(render(describe(path, text, offset, cause)))
    }

    /// A failure of the compiler on `input`.
    pub fn compiling(path: &Path, input: &[u8], error: &Error) -> Failure {
        Failure::with_all(path, input, std::slice::from_ref(error))
    }

    /// Several of those. Bitcode is shown as the text that `gisel disassemble` gives.
    pub fn with_all(path: &Path, input: &[u8], errors: &[Error]) -> Failure {
        let text = text_of(input).unwrap_or_default();
        let report = |error: &Error| {
            let kind = Level::NOTE.with_name("kind").message(error.kind().to_string());
            render(describe(path, &text, error.loc().offset(), error).element(kind))
        };
        Failure::Input(errors.iter().map(report).collect::<Vec<_>>().join("\n"))
    }

    /// Tells the user, and gives the status.
    pub fn report(self) -> ExitCode {
        let (text, status) = match self {
            Failure::Input(text) => (text, 1),
            Failure::Usage(text) => (format!("error: {text}"), 2),
        };
        // If even this stream is closed, the status is all that is left.
        let _ = writeln!(std::io::stderr(), "{text}");
        ExitCode::from(status)
    }
}

fn describe(
    path: &Path,
    text: &[u8],
    offset: Option<usize>,
    cause: impl Display,
) -> Group<'static> {
    let place = offset.and_then(|at| Some((at, Loc::at(at).line_and_column(text)?)));
    let Some((offset, (line, column))) = place else {
        return Group::with_title(
            Level::ERROR.primary_title(format!("{}: {cause}", name_of(path))),
        );
    };
    let title = Level::ERROR.primary_title(cause.to_string());
    if column > SHOWN_COLUMNS {
        return title.element(Origin::path(name_of(path)).line(line).char_column(column));
    }
    let (before, after) = text.split_at(offset);
    let after = after.get(..SHOWN_COLUMNS).unwrap_or(after);
    let is_newline = |byte: &u8| *byte == b'\n';
    let head = String::from_utf8_lossy(before.rsplit(is_newline).next().unwrap_or_default());
    let head = head.trim_start_matches('\u{feff}');
    let tail = String::from_utf8_lossy(after.split(is_newline).next().unwrap_or_default());
    let tail = tail.trim_end();
    let token = tail.find([' ', '\t', ',', '(', ')']).unwrap_or(tail.len());
    // The space gives the end of a line something to point at.
    let snippet = Snippet::source(format!("{head}{tail} "))
        .path(name_of(path))
        .line_start(line)
        .annotation(AnnotationKind::Primary.span(head.len()..head.len() + token));
    title.element(snippet)
}

fn name_of(path: &Path) -> String {
    if crate::files::is_stream(path) { "<stdin>".into() } else { path.display().to_string() }
}

fn render(group: Group) -> String {
    Renderer::plain().render(&[group])
}
