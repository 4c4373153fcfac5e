//! Whether compiled code has kept the meaning of a generated program.

use super::program::{Accuracy, Output};
use super::{Finding, Program, interpret};
use gisel::mir::print_inst;
use gisel_interp::{Byte, Format, Scalar, Strictness, Value};

impl Program {
    /// The output, with only those bits defined that every correct compilation agrees on.
    pub fn expected(&self) -> Result<Vec<Byte>, Finding> {
        let output = interpret(&self.module, self.processor, &self.launch, Strictness::Cautious);
        output.map_err(|fault| format!("the generated program stops: {fault}"))
    }

    pub(super) fn compare(&self, expected: &[Byte], found: &[Byte]) -> Result<(), Finding> {
        let stride = expected.len() / self.launch.grid[0] as usize;
        for offset in (0..expected.len()).filter(|&offset| !found[offset].refines(expected[offset]))
        {
            let (lane, within) = (offset / stride, offset % stride);
            let holds = |output: &&Output| {
                (output.offset..output.offset + output.ty.bytes() as usize).contains(&within)
            };
            let Some(output) = self.outputs.iter().find(holds) else {
                let (found, expected) = (found[offset], expected[offset]);
                return Err(format!(
                    "memory differs\nbyte {within} of lane {lane} is {found:x?}, not {expected:x?}"
                ));
            };
            let value = |bytes: &[Byte]| {
                Value::from_bytes(output.ty, &bytes[lane * stride + output.offset..])
            };
            let (expected, found) = (value(expected), value(found));
            let mut pairs = expected.elements().iter().zip(found.elements());
            let is_close = match output.accuracy {
                Accuracy::Exact => false,
                Accuracy::Ulps(ulps) => {
                    pairs.all(|(a, b)| is_within(Format::of(output.ty), a, b, ulps))
                }
                Accuracy::Any => true,
            };
            if !is_close {
                let body = &self.kernel().body;
                let definition = body.def(output.value);
                return Err(format!(
                    "{} gives a wrong value\n`{}` is {found} at byte {} of lane {lane}, not {expected}",
                    body.info(definition).name,
                    print_inst(body, definition),
                    output.offset,
                ));
            }
        }
        Ok(())
    }
}

fn is_within(format: Format, expected: &Scalar, found: &Scalar, ulps: u64) -> bool {
    let rank = |bits: u64| {
        let magnitude = i128::from(bits & !format.sign_bit());
        if bits & format.sign_bit() == 0 { magnitude } else { -magnitude }
    };
    let is_near = |(a, b)| !format.is_nan(b) && rank(a).abs_diff(rank(b)) <= ulps.into();
    found.refines(expected) || expected.to_u64().zip(found.to_u64()).is_some_and(is_near)
}
