//! Runs the file tests in `tests/files`. `docs/contributor/testing.md` gives their format.

use libtest_mimic::{Arguments, Failed, Trial};
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const GISEL: &str = env!("CARGO_BIN_EXE_gisel");

fn main() -> ExitCode {
    let mut trials = vec![Trial::test("every_pass_has_a_folder", every_pass_has_a_folder)];
    for path in entries(&root()).iter().flat_map(|folder| entries(folder)) {
        let name = path.strip_prefix(root()).unwrap().display().to_string();
        trials.push(Trial::test(name, move || check(&path)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/files")
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}

fn check(path: &Path) -> Result<(), Failed> {
    let text = fs::read_to_string(path)?.replace("\r\n", "\n");
    let comment = if path.extension().is_some_and(|it| it == "mir") { "#" } else { ";" };
    let marker = format!("{comment} RUN: gisel ");
    let input = &text[..text.find(&marker).ok_or("the file has no RUN line")?];

    let mut actual = input.to_owned();
    for (index, arguments) in text.lines().filter_map(|it| it.strip_prefix(&marker)).enumerate() {
        actual += &format!("{}{marker}{arguments}\n", if index > 0 { "\n" } else { "" });
        for line in run(arguments, input)?.trim_end().lines() {
            actual += format!("{comment} {line}").trim_end();
            actual += "\n";
        }
    }
    if actual == text {
        Ok(())
    } else if std::env::var_os("GISEL_BLESS").is_some() {
        Ok(fs::write(path, actual)?)
    } else {
        let change = similar::TextDiff::from_lines(&text, &actual).unified_diff().to_string();
        Err(format!("{change}If this is right, run the test again with GISEL_BLESS=1").into())
    }
}

/// What the command shows for `input`: standard error, any text on standard output, and a status
/// that is not 0.
fn run(arguments: &str, input: &str) -> Result<String, Failed> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    let mut command = Command::new(GISEL);
    let output = command.args(arguments.split(' ')).env_remove("GISEL_LOG").stdin(file).output()?;
    let mut shown = String::from_utf8(output.stderr)?;
    if !output.stdout.starts_with(b"\x7fELF") {
        shown += str::from_utf8(&output.stdout)?;
    }
    match output.status.code() {
        Some(0) => Ok(shown),
        Some(1) => Ok(shown + "status 1"),
        _ => Err(format!("gisel {arguments}: {}\n{shown}", output.status).into()),
    }
}

fn every_pass_has_a_folder() -> Result<(), Failed> {
    for cpu in ["gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1200"] {
        for line in run(&format!("passes --mcpu {cpu}"), "")?.lines() {
            let pass = line.split(' ').next().unwrap();
            let shows = |path: &PathBuf| {
                let text = fs::read_to_string(path).unwrap();
                text.contains(&format!("# After {pass},"))
            };
            let folder = root().join(pass);
            if !folder.is_dir() || !entries(&folder).iter().any(shows) {
                return Err(format!("no file in tests/files/{pass} prints after that pass").into());
            }
        }
    }
    Ok(())
}
