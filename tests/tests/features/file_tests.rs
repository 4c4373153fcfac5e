//! The file tests show what is selected, but need no LLVM. Here `llc` verifies and finishes it.

use crate::*;

#[test]
fn llvm_finishes_what_the_file_tests_select() {
    let files: [(&str, &[&str]); 3] = [
        (include_str!("../../files/instruction-select/buffer_pieces.ll"), &FAMILIES),
        (include_str!("../../files/instruction-select/scalar_buffer_offsets.ll"), &FAMILIES),
        (include_str!("../../files/instruction-select/image_masks.ll"), &images::WITH_IMAGES),
    ];
    for (text, processors) in files {
        for processor in processors {
            select(processor, text);
        }
    }
}
