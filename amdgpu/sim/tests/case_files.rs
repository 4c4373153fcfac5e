//! Reading case files, and comparing results with them.

use gisel_amdgpu_sim::{Arg, CaseFile, Counts, Device, DeviceError, Launch, UndefinedBytes};

/// Writes fixed bytes to the first buffer.
struct Writes(Vec<u8>, Option<UndefinedBytes>);

impl Device for Writes {
    fn launch(&mut self, launch: &mut Launch) -> Result<Counts, DeviceError> {
        let Arg::Buffer(buffer) = &mut launch.args[0] else { return Err("no buffer".into()) };
        buffer.bytes[..self.0.len()].copy_from_slice(&self.0);
        buffer.undefined.extend(self.1.clone());
        Ok(Counts::new(9, 7))
    }
}

fn file_with(arg: &str) -> String {
    let shape = r#""name": "a \"b\"", "kernel": "k", "grid": [1,1,1], "group": [1,1,1]"#;
    format!("{{\"cases\": [{{{shape},\n\"args\": [\n{arg}]}}]}}")
}

fn verdict(element: &str, expected: &str, extra: &str, device: &mut Writes) -> String {
    let size = expected.len() / 2;
    let expect = format!(r#"{{"type": "{element}", "hex": "{expected}"{extra}}}"#);
    let text = file_with(&format!(r#"{{"kind": "buffer", "size": {size}, "expect": {expect}}}"#));
    CaseFile::parse(&text).unwrap().cases[0].run(device).to_string()
}

#[test]
fn tolerances() {
    for (element, expected, actual, extra, passes) in [
        ("f32", "0000803f", "0100803f", "", false),
        ("f32", "0000803f", "0100803f", r#", "ulp": 1"#, true),
        ("f32", "0000803f", "0200803f", r#", "ulp": 1"#, false),
        ("f32", "01000000", "01000080", r#", "ulp": 2"#, true),
        ("f32", "00000000", "00000080", "", false),
        ("f32", "00000000", "00000080", r#", "abs": 0"#, true),
        ("f32", "0000c07f", "0100c0ff", "", true),
        ("f32", "0000c07f", "0000807f", r#", "abs": 1e300"#, false),
        ("f32", "ffff7f7f", "0000807f", r#", "ulp": 1"#, false),
        ("f16", "0040", "0042", r#", "rel": 0.5"#, true),
        ("bf16", "0040", "4040", r#", "rel": 0.4"#, false),
        ("i8", "ff", "01", r#", "abs": 2"#, true),
        ("i16", "ffff", "0100", r#", "abs": 1"#, false),
        ("i8", "010203", "09020a", r#", "skip": [2, 0]"#, true),
        ("i8", "cd", "", "", true),
    ] {
        let mut device = Writes(hex::decode(actual).unwrap(), None);
        let line = verdict(element, expected, extra, &mut device);
        assert_eq!(line.starts_with("pass"), passes, "{expected} {actual} {extra}: {line}");
    }
}

#[test]
fn a_verdict_names_the_first_differing_element() {
    assert_eq!(
        verdict("i16", "010002000300", "", &mut Writes(vec![1, 0, 0xfe, 0xff], None)),
        r#"FAIL "a \"b\"" (9 instructions, 7 without waits): argument 0, element 1: expected 2 (0x0002), got -2 (0xfffe)"#
    );
}

#[test]
fn undefined_bytes_fail_only_where_they_are_compared() {
    let mut device = Writes(vec![1, 0, 2, 0], Some(UndefinedBytes::new(3..4, "why".into())));
    let line = verdict("i16", "01000200", "", &mut device);
    assert!(
        line.ends_with("element 1: expected 2 (0x0002), got an undefined value: why"),
        "{line}"
    );
    assert!(verdict("i16", "01000200", r#", "skip": [1]"#, &mut device).starts_with("pass"));
}

#[test]
fn errors_have_a_place_and_a_cause() {
    for (arg, cause) in [
        (r#"{"kind": "value", "hex": "123"}"#, "Odd number of digits"),
        (r#"{"kind": "image"}"#, "unknown variant `image`"),
        (r#"{"kind": "local", "size": 4, "sise": 4}"#, "unknown field `sise`"),
        (r#"{"kind": "buffer", "size": 4, "hex": "00"}"#, "`hex` holds 1 bytes"),
        (r#"{"kind": "buffer", "size": 4000000000}"#, "268435456 bytes in all"),
        (r#"{"kind": "buffer", "size": 1, "expect": {"type": "i16", "hex": "00"}}"#, "whole"),
    ] {
        let error = CaseFile::parse(&file_with(arg)).unwrap_err();
        assert!(error.line == 3 && error.message.contains(cause), "{arg}: {error}");
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let clean = file_with(r#"{"kind": "value", "hex": "Ff"}"#);
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(format!("{:?}", CaseFile::parse(&saved)), format!("{:?}", CaseFile::parse(&clean)));
}
