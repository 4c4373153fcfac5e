//! Reading inputs and writing outputs.

use crate::report::Failure;
use gisel::limits::MAX_INPUT_BYTES;
use gisel::{Error, Loc};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

/// Whether `path` stands for standard input or output.
pub fn is_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Replaces `bytes` by what a file or standard input holds.
pub fn read(path: &Path, bytes: &mut Vec<u8>) -> Result<(), Failure> {
    bytes.clear();
    let limit = MAX_INPUT_BYTES as u64 + 1;
    let result = if is_stream(path) {
        io::stdin().take(limit).read_to_end(bytes)
    } else {
        File::open(path).and_then(|file| file.take(limit).read_to_end(bytes))
    };
    if result.map_err(|error| Failure::in_file(path, error))? > MAX_INPUT_BYTES {
        let cause = format!("the input is longer than the limit of {MAX_INPUT_BYTES} bytes");
        return Err(Failure::compiling(path, bytes, &Error::limit(Loc::at(0), cause)));
    }
    Ok(())
}

/// Writes a file or standard output. A file that cannot be finished is removed.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Failure> {
    if is_stream(path) {
        let mut stdout = io::stdout().lock();
        return finish_stream(stdout.write_all(contents.as_ref()).and_then(|()| stdout.flush()));
    }
    // Truncating a file makes ext4 flush its new contents on close, which takes as long as a compile.
    remove_plain_file(path);
    let mut file = File::create(path).map_err(|error| Failure::in_file(path, error))?;
    file.write_all(contents.as_ref()).map_err(|error| {
        remove_plain_file(path);
        Failure::in_file(path, error)
    })
}

/// Devices, pipes and links stay, and so does a file that may not be written.
pub fn remove_plain_file(path: &Path) {
    if path.symlink_metadata().is_ok_and(|it| it.is_file() && !it.permissions().readonly()) {
        let _ = fs::remove_file(path);
    }
}

/// Judges a write to standard output. A reader that has seen enough, such as `head`, is no failure.
pub fn finish_stream(written: io::Result<()>) -> Result<(), Failure> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::in_file(Path::new("<stdout>"), error))
        }
        _ => Ok(()),
    }
}
