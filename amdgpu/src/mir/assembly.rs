//! LLVM 22's numbers for its register classes, which the flags of an `INLINEASM` hold.

use crate::target::registers::{class_info, is_agpr_class};
use gisel::ir::{Bank, RegClass};

/// For a width in words: SGPRs, VGPRs, aligned VGPRs, AGPRs and aligned AGPRs.
const NUMBERS: [(u8, [u16; 5]); 14] = [
    (1, [27, 18, 18, 24, 24]),
    (2, [70, 42, 46, 51, 60]),
    (3, [99, 76, 80, 83, 88]),
    (4, [148, 106, 111, 120, 131]),
    (5, [186, 155, 159, 164, 172]),
    (6, [227, 192, 195, 202, 210]),
    (7, [274, 235, 239, 246, 257]),
    (8, [326, 282, 285, 294, 305]),
    (9, [382, 335, 339, 348, 362]),
    (10, [442, 391, 394, 405, 419]),
    (11, [510, 455, 459, 470, 487]),
    (12, [582, 523, 526, 539, 556]),
    (16, [671, 596, 599, 616, 639]),
    (32, [830, 692, 695, 728, 775]),
];

pub fn class_number(class: RegClass, aligns_vectors: bool) -> Option<u16> {
    let info = class_info(class);
    let column = match info.bank {
        Bank::Vector => 1 + 2 * usize::from(is_agpr_class(class)) + usize::from(aligns_vectors),
        Bank::Scalar => 0,
        _ => return None,
    };
    NUMBERS.iter().find(|row| row.0 == info.words).map(|row| row.1[column])
}
