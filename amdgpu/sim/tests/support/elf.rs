//! Wraps code in a code object with one kernel, `k`, whose one argument is a buffer.

use gisel_amdgpu_isa::{Features, Generation, Processor};
use serde_json::json;

pub const ENTRY: u64 = 0x800;
const DESCRIPTOR: u64 = 0x7c0;

/// Little-endian fields, as (size, value).
fn pack(fields: &[(usize, u64)]) -> Vec<u8> {
    fields.iter().flat_map(|&(size, value)| value.to_le_bytes().into_iter().take(size)).collect()
}

/// The kernel has 8 VGPRs, 16 SGPRs before gfx10, 256 bytes of LDS, 16 bytes of scratch, and the
/// address of its arguments in s[0:1].
pub fn code_object(processor: &Processor, code: &[u8]) -> Vec<u8> {
    let metadata = json!({"amdhsa.kernels": [{
        ".name": "k",
        ".symbol": "k.kd",
        ".args": [{".value_kind": "global_buffer", ".offset": 0, ".size": 8}],
        ".kernarg_segment_size": 8,
        ".max_flat_workgroup_size": 256,
    }]});
    let metadata = rmp_serde::to_vec(&metadata).unwrap();
    let mut note = pack(&[(4, 7), (4, metadata.len() as u64), (4, 32)]);
    note.extend(b"AMDGPU\0\0".iter().chain(&metadata));
    note.resize(note.len().next_multiple_of(4), 0);

    let (counts, wave32) =
        if processor.generation < Generation::Gfx10 { (0x41, 0) } else { (0, 0x400) };
    let user_sgprs = if processor.has(Features::USER_SGPR_INIT16_BUG) { 16 } else { 2 };
    let descriptor = [
        pack(&[(4, 256), (4, 16), (8, 8), (8, ENTRY - DESCRIPTOR), (8, 0), (8, 0), (8, 0)]),
        pack(&[(4, 0xaf_0000 | counts), (4, user_sgprs << 1 | 1), (8, 8 | wave32)]),
    ];
    let segment = |kind, flags, start, size| {
        pack(&[
            (4, kind),
            (4, flags),
            (8, start),
            (8, start),
            (8, start),
            (8, size),
            (8, size),
            (8, 4),
        ])
    };
    let section = |kind, start, size, link, entry_size| {
        let head = pack(&[(4, 0), (4, kind), (8, 2), (8, start), (8, start), (8, size)]);
        [head, pack(&[(8, link), (8, 8), (8, entry_size)])].concat()
    };
    let header = [
        b"\x7fELF\x02\x01\x01\x40\x03\0\0\0\0\0\0\0".to_vec(),
        pack(&[
            (2, 3),
            (2, 224),
            (4, 1),
            (8, 0),
            (8, 0x40),
            (8, 0x100),
            (4, processor.elf_mach.into()),
        ]),
        pack(&[(2, 64), (2, 56), (2, 3), (2, 64), (2, 3), (2, 2)]),
        segment(1, 4, 0, ENTRY),
        segment(1, 5, ENTRY, code.len() as u64),
        segment(4, 4, 0x300, note.len() as u64),
    ];
    let mut file = Vec::new();
    for (offset, bytes) in [
        (0, header.concat()),
        (0x140, [section(11, 0x200, 48, 2, 24), section(3, 0x280, 6, 0, 0)].concat()),
        (0x218, pack(&[(4, 1), (2, 0x11), (2, 1), (8, DESCRIPTOR), (8, 64)])),
        (0x280, b"\0k.kd\0".to_vec()),
        (0x300, note),
        (DESCRIPTOR, descriptor.concat()),
        (ENTRY, code.to_vec()),
    ] {
        file.resize(offset as usize, 0);
        file.extend(bytes);
    }
    file
}
