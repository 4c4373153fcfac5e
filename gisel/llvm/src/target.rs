//! The target triple and the data layout.

use crate::cursor::printable;
use crate::parser::Parser;
use gisel::ir::{Align, Annotation, Dialect, Treatment};
use gisel::{Error, Result, Type};

impl Parser<'_> {
    /// The rest of `target triple = "..."`.
    pub fn triple(&mut self) -> Result<()> {
        let (loc, triple) = self.assigned_string()?;
        let dialect = self.dialect;
        let is_ours = |architecture: &&str| triple.starts_with(architecture.as_bytes());
        if triple.is_empty() || dialect.architectures.iter().any(is_ours) {
            let ours = dialect.annotations.canonical_triple(triple).unwrap_or(dialect.triple);
            self.module.stated_triple = (!triple.is_empty()).then_some(ours);
            return Ok(());
        }
        let (theirs, ours) = (printable(triple), dialect.triple);
        let message = format!("the module's target triple is `{theirs}`; compile it for `{ours}`");
        Err(Error::unsupported(loc, message))
    }

    /// The rest of `target datalayout = "..."`. Layout follows the dialect, so one that contradicts
    /// the dialect is refused.
    pub fn data_layout(&mut self) -> Result<()> {
        let (loc, layout) = self.assigned_string()?;
        let (triple, accepted) = &mut self.tables.accepted_layout;
        let ours = self.dialect.triple;
        if *triple == ours && accepted == layout {
            return Ok(());
        }
        let mut entries = layout.split(|&byte| byte == b'-');
        if let Some(entry) = entries.find(|entry| contradicts(self.dialect, entry)) {
            let entry = printable(entry);
            let message = format!("`{entry}` in the data layout does not hold for `{ours}`");
            return Err(Error::unsupported(loc, message));
        }
        (*triple, *accepted) = (ours, layout.to_vec());
        Ok(())
    }
}

/// Whether an entry such as `p3:32:32` or `i64:64` gives a type another size or alignment.
fn contradicts(dialect: &Dialect, entry: &[u8]) -> bool {
    let Some((&letter, fields)) = entry.split_first() else { return false };
    let number = |digits: &[u8]| str::from_utf8(digits).ok()?.parse::<u32>().ok();
    let mut fields = fields.split(|&byte| byte == b':').map(number);
    let first = fields.next().flatten().unwrap_or(0);
    let align = match letter {
        b'E' => return true,
        b'p' => match u8::try_from(first).ok().and_then(|space| dialect.pointer(space)) {
            Some(ty) if fields.next() != Some(Some(ty.bits())) => return true,
            ty => ty.map(|ty| dialect.abi_align(ty)),
        },
        b'i' => Type::integer(first).map(|ty| dialect.abi_align(ty)),
        b'f' | b'v' => Align::new(u64::from(first).div_ceil(8).next_power_of_two()),
        b'a' => Some(Align::ONE),
        _ => None,
    };
    let differs = |(ours, bits): (Align, u32)| u64::from(bits.max(8)) != 8 * ours.bytes();
    align.zip(fields.next().flatten()).is_some_and(differs)
        && Annotation::find(dialect.annotations.data_layout, Treatment::Honoured, entry).is_some()
}
