//! A description's tables, and the constants for its registers.

use super::{Writer, flags, list};
use crate::description::{Description, Kind};

fn variant(machine: &Description, kind: &Kind) -> String {
    match kind {
        Kind::Immediate(least, most) => format!("Immediate({least}, {most})"),
        Kind::Register(class) => format!("Register({})", machine.class_number(class).unwrap_or(0)),
        Kind::Block | Kind::Symbol => format!("{kind:?}"),
    }
}

impl Writer<'_> {
    pub(super) fn description(&mut self, machine: &Description) {
        let Description { rust_type, triple, classes, registers, instructions } = machine;
        self.line("/// The machine registers that code may name.\npub mod registers {");
        self.line("use gisel::generated::PhysReg;");
        for (number, name) in registers.iter().enumerate() {
            let constant = name.to_uppercase();
            self.line(format!(
                "/// `${name}`.\npub const {constant}: PhysReg = PhysReg({number});"
            ));
        }
        self.line("}");

        let opcodes = list(instructions, |it| {
            format!("described::machine_opcode({:?}, {})", it.name, flags("Props", &it.props))
        });
        let props = list(instructions, |it| flags("Props", &it.props));
        let signatures = list(instructions, |it| {
            let all = it.results.iter().chain(&it.operands);
            let operands = list(all, |(name, kind)| {
                format!("({name:?}, described::Kind::{})", variant(machine, kind))
            });
            let results = it.results.len();
            format!("described::Signature {{ results: {results}, operands: &[{operands}] }}")
        });
        let ty = |index: usize| {
            format!("Type::{}{}", if index == 0 { 'I' } else { 'F' }, classes[index].1)
        };
        let types = list(0..classes.len(), ty);
        let classes = list(classes.iter().enumerate(), |(index, (name, _))| {
            format!("described::Class {{ name: {name:?}, ty: {} }}", ty(index))
        });
        let architecture = triple.split('-').next().unwrap_or_default();
        let returns = instructions.iter().take_while(|it| !it.returns).count();
        self.line(format!(
            "static DIALECT: Dialect = described::dialect::<{rust_type}>();
impl Generated for {rust_type} {{
const TABLE: &'static described::Table = &described::Table {{
triple: {triple:?}, architecture: {architecture:?}, registers: &{registers:?},
classes: &[{classes}], register_types: &[Type::I1, {types}],
opcodes: &[{opcodes}],
props: &[{props}],
signatures: &[{signatures}],
return_opcode: Opcode::machine({returns}),
}};
const DIALECT: fn() -> &'static Dialect = || &DIALECT;
fn examples() -> &'static [Example] {{ EXAMPLES }}
}}"
        ));
    }
}
