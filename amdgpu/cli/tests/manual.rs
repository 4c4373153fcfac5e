//! The manual's links lead somewhere, and the command prints what the manual quotes.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> Vec<PathBuf> {
    let guides = ["docs/user", "docs/contributor"].map(|it| root().join(it).read_dir().unwrap());
    let files = guides.into_iter().flatten().map(|entry| entry.unwrap().path());
    let files = files.chain(["README.md", "CHANGELOG.md"].map(|it| root().join(it)));
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

/// Prose and fenced blocks in turn. A block starts with its language.
fn parts(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().replace("\r\n", "\n");
    text.split("\n```").map(str::to_owned).collect()
}

fn anchors(page: &Path) -> Vec<String> {
    let mut anchors: Vec<String> = Vec::new();
    for prose in parts(page).iter().step_by(2) {
        for heading in prose.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' ')) {
            let mut plain = heading.1.to_lowercase().replace(' ', "-");
            plain.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
            let mut names =
                [plain.clone()].into_iter().chain((1..).map(|n| format!("{plain}-{n}")));
            anchors.extend(names.find(|name| !anchors.contains(name)));
        }
    }
    anchors
}

#[test]
fn links_lead_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for prose in parts(&page).iter().step_by(2) {
            let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
            for link in links.filter(|link| !link.contains("://")) {
                let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
                let file = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
                if !file.exists() || !anchor.is_empty() && !anchors(&file).contains(&anchor.into())
                {
                    broken.push(format!("{}: {link}", page.display()));
                }
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// Whether `text` is `quote`, in which `...` stands for anything.
fn is_quoted(text: &str, quote: &str) -> bool {
    let mut pieces = quote.split("...").collect::<Vec<_>>().into_iter();
    let Some(rest) = text.strip_prefix(pieces.next().unwrap()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let rest = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

/// A `console` block has a command and its output. Standard input is the last `llvm` block before it.
#[test]
fn quoted_output_is_what_the_command_prints() {
    let mut count = 0;
    for page in pages() {
        let mut input = tempfile::tempfile().unwrap();
        for block in parts(&page).iter().skip(1).step_by(2) {
            if let Some(text) = block.strip_prefix("llvm\n") {
                input = tempfile::tempfile().unwrap();
                input.write_all(text.as_bytes()).unwrap();
            } else if let Some(text) = block.strip_prefix("console\n$ gisel ") {
                let (arguments, quote) = text.split_once('\n').unwrap();
                input.rewind().unwrap();
                let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
                command.args(arguments.split(' ')).current_dir(root());
                let output = command.stdin(input.try_clone().unwrap()).output().unwrap();
                let printed = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
                let printed = printed.replace(" \n", "\n");
                assert!(is_quoted(printed.trim_end(), quote), "{}:\n{printed}", page.display());
                count += 1;
            }
        }
    }
    assert!(count >= 5);
}
