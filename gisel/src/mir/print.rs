//! Prints each function's document. This is on the path of every compile, so it formats nothing.

use super::machine::spelling;
use super::print_stub::push_stub;
use super::text::*;
use super::{Machine, assembly};
use crate::ir::{
    Align, Body, Entity, Flags, Function, InlineAsm, Inst, MemFlags, MemOperand, Module, Operand,
    Ordering, PhysReg, Reg, Scope, SideTable, Stage, op,
};

const UNNUMBERED: u32 = u32::MAX;

/// Prints modules, and keeps its memory between them.
#[derive(Debug, Default)]
pub struct Printer {
    numbers: SideTable<Reg, u32>,
}

impl Printer {
    /// Appends a whole file to `out`.
    pub fn module(&mut self, module: &Module, machine: &impl Machine, out: &mut String) {
        push_stub(module, machine, out);
        for function in module.function_ids().iter().map(|&id| &module.functions[id]) {
            if !function.is_declaration() {
                push_header(module.stage, function, machine, out);
                let body = &function.body;
                self.number_registers(body);
                let numbers = &self.numbers;
                let is_selected = module.stage == Stage::Selected;
                Writer { module: Some(module), body, machine, numbers, is_selected, out }
                    .blocks(&function.live_ins, true);
                out.push_str("...\n");
            }
        }
    }

    /// Appends one function to `out`, for people to read: its stack slots, then its blocks.
    pub fn function(
        &mut self,
        module: &Module,
        function: &Function,
        machine: &impl Machine,
        out: &mut String,
    ) {
        let body = &function.body;
        push_slots(body, 0, out);
        self.number_registers(body);
        let numbers = &self.numbers;
        Writer { module: Some(module), body, machine, numbers, is_selected: false, out }
            .blocks(&function.live_ins, false);
    }

    /// The blocks of one function, flush left. Symbols are named only if there is a module.
    pub(super) fn bare_body(
        &mut self,
        module: Option<&Module>,
        body: &Body,
        machine: &impl Machine,
    ) -> String {
        self.number_registers(body);
        let mut text = String::new();
        let numbers = &self.numbers;
        Writer { module, body, machine, numbers, is_selected: false, out: &mut text }
            .blocks(&[], false);
        text
    }

    fn number_registers(&mut self, body: &Body) {
        self.numbers.reset(body.reg_count(), UNNUMBERED);
        let mut next = 0;
        for block in body.blocks() {
            for reg in body.insts(block).iter().flat_map(|&inst| body.defined_regs(inst)) {
                if self.numbers[reg] == UNNUMBERED {
                    self.numbers[reg] = next;
                    next += 1;
                }
            }
        }
    }
}

pub(super) fn one_instruction(
    module: Option<&Module>,
    body: &Body,
    inst: Inst,
    machine: &impl Machine,
) -> String {
    let mut text = String::new();
    let numbers = &SideTable::default();
    Writer { module, body, machine, numbers, is_selected: false, out: &mut text }
        .instruction(inst, &[]);
    text
}

fn push_header(stage: Stage, function: &Function, machine: &impl Machine, out: &mut String) {
    out.push_str("---\nname: ");
    push_yaml_name(out, &function.name);
    out.push('\n');
    if stage == Stage::Selected {
        out.push_str("legalized: true\nregBankSelected: true\nselected: true\n");
        out.push_str("tracksRegLiveness: true\n");
        machine.push_function_info(function, out);
    }
    // LLVM has no stack object of no size.
    push_slots(&function.body, (stage == Stage::Selected).into(), out);
    if stage == Stage::Selected && machine.has_dynamic_stack(function) {
        let slots = function.body.slots.len();
        out.push_str(if slots == 0 { "stack:\n  - { id: " } else { "  - { id: " });
        push_number(out, slots as u64);
        out.push_str(", type: variable-sized }\n");
    }
    out.push_str("body: |\n");
}

fn push_slots(body: &Body, least_bytes: u64, out: &mut String) {
    let slots = &body.slots;
    if !slots.is_empty() {
        out.push_str("stack:\n");
    }
    for slot in slots.keys() {
        out.push_str("  - { id: ");
        push_number(out, slot.index() as u64);
        out.push_str(", size: ");
        push_number(out, slots[slot].bytes.max(least_bytes));
        out.push_str(", alignment: ");
        push_number(out, slots[slot].align.bytes());
        out.push_str(" }\n");
    }
}

struct Writer<'a, M> {
    module: Option<&'a Module>,
    body: &'a Body,
    machine: &'a M,
    /// Registers past its end keep their own numbers.
    numbers: &'a SideTable<Reg, u32>,
    /// Whether LLVM must be able to read it.
    is_selected: bool,
    out: &'a mut String,
}

impl<M: Machine> Writer<'_, M> {
    fn blocks(&mut self, live_ins: &[PhysReg], in_document: bool) {
        for block in self.body.blocks() {
            self.out.push_str(if in_document { "  bb." } else { "bb." });
            push_number(self.out, block.index() as u64);
            self.out.push_str(":\n");
            if block.index() == 0 && !live_ins.is_empty() {
                for (index, &register) in live_ins.iter().enumerate() {
                    self.out.push_str(if index == 0 { "    liveins: " } else { ", " });
                    self.machine.push_register(register, self.out);
                }
                self.out.push('\n');
            }
            let mut rest = self.body.insts(block);
            while let Some(&inst) = rest.split_off_first() {
                if in_document {
                    self.out.push_str("    ")
                } else {
                    self.out.push_str("  ")
                }
                self.instruction(inst, rest);
                self.out.push('\n');
            }
        }
    }

    fn instruction(&mut self, inst: Inst, rest: &[Inst]) {
        let body = self.body;
        let opcode = body.opcode(inst);
        if opcode.is_inline_asm() {
            return self.inline_assembly(inst);
        }
        let spelling = spelling(self.machine, opcode);
        let defs = body.defs(inst);
        let (defs, extra_defs) = defs.split_at(spelling.explicit_defs.min(defs.len()));
        self.results(defs);
        self.flags(body.flags(inst));
        if spelling.is_float {
            self.out.push_str("nofpexcept ");
        }
        self.out.push_str(body.info(inst).name);

        let uses = body.uses(inst);
        if matches!(opcode, op::G_CONSTANT | op::G_FCONSTANT)
            && let ([Operand::Reg(result)], &[Operand::Imm(bits)]) = (body.defs(inst), uses)
        {
            return self.constant(*result, bits);
        }
        let mems = uses.iter().rev().take_while(|operand| operand.as_mem().is_some()).count();
        let (operands, mems) = uses.split_at(uses.len() - mems);
        let (explicit, extra) = operands.split_at(spelling.explicit_uses.min(operands.len()));
        let mut is_first = true;
        let mut separate = |out: &mut String| {
            if std::mem::take(&mut is_first) { out.push(' ') } else { out.push_str(", ") }
        };
        for &operand in explicit {
            separate(self.out);
            self.operand(operand);
        }
        if opcode.machine_index().is_some() {
            for implicit in self.machine.implicit_operands(opcode, body, rest) {
                separate(self.out);
                self.out.push_str(implicit);
            }
        }
        for &operand in extra {
            separate(self.out);
            self.out.push_str("implicit ");
            self.operand(operand);
        }
        for &def in extra_defs {
            separate(self.out);
            self.out.push_str("implicit-def ");
            self.operand(def);
        }
        for (index, &mem) in mems.iter().enumerate() {
            self.out.push_str(if index == 0 { " :: " } else { ", " });
            self.operand(mem);
        }
    }

    #[cold]
    fn inline_assembly(&mut self, inst: Inst) {
        let Writer { module, body, machine, numbers, is_selected, .. } = *self;
        if is_selected {
            return assembly::push_selected(self.out, (body, inst), machine, |out, it, is_def| {
                let mut writer = Writer { module, body, machine, numbers, is_selected, out };
                if is_def { writer.result(it) } else { writer.operand(it) }
            });
        }
        self.results(body.defs(inst));
        self.out.extend([body.info(inst).name, " "]);
        for &input in InlineAsm::inputs(body.uses(inst)) {
            self.operand(input);
            self.out.push_str(", ");
        }
        assembly::push_text(self.out, &InlineAsm::of(body.uses(inst)));
    }

    fn results(&mut self, defs: &[Operand]) {
        for (index, &def) in defs.iter().enumerate() {
            if index > 0 {
                self.out.push_str(", ");
            }
            self.result(def);
        }
        if !defs.is_empty() {
            self.out.push_str(" = ");
        }
    }

    #[inline]
    fn result(&mut self, def: Operand) {
        self.operand(def);
        let Some(reg) = def.as_reg() else { return };
        self.out.push(':');
        if let Some(class) = self.body.class(reg) {
            self.machine.push_class(class, self.out);
        } else {
            let bank = self.body.bank(reg).and_then(|bank| self.body.dialect.bank_name(bank));
            self.out.push_str(bank.unwrap_or("_"));
            self.out.push('(');
            push_type(self.out, self.body.ty(reg));
            self.out.push(')');
        }
    }

    #[inline]
    fn flags(&mut self, mut flags: Flags) {
        if flags.is_empty() {
            return;
        }
        if let Some(hint) = crate::ir::UnrollHint::of(flags) {
            if !self.is_selected {
                self.out.push_str(&format!("unroll({}) ", hint.count()));
            }
            return;
        }
        if self.is_selected {
            flags -= Flags::ULP1 | Flags::ULP2_5;
        }
        for (_, name) in FLAGS.iter().filter(|(flag, _)| flags.contains(*flag)) {
            self.out.push_str(name);
            self.out.push(' ');
        }
    }

    fn constant(&mut self, result: Reg, bits: i64) {
        let ty = self.body.ty(result);
        let spare = 64 - ty.bits().clamp(1, 64);
        self.out.push(' ');
        if (bits as u64).leading_zeros() < spare || ty.bits() == 1 {
            push_number(self.out, bits as u64);
        } else if ty.is_float() {
            self.out.push_str("0x");
            push_hex(self.out, bits as u64, (64 - spare) / 4);
        } else {
            push_signed(self.out, bits << spare >> spare);
        }
    }

    #[inline]
    fn register(&mut self, reg: Reg) {
        self.out.push('%');
        match self.numbers.get(reg) {
            Some(&UNNUMBERED) => {
                self.out.push_str("undefined");
                push_number(self.out, reg.index() as u64);
            }
            Some(&number) => push_number(self.out, number.into()),
            None => push_number(self.out, reg.index() as u64),
        }
    }

    #[inline]
    fn operand(&mut self, operand: Operand) {
        match operand {
            Operand::Reg(reg) => self.register(reg),
            Operand::Imm(value) => push_signed(self.out, value),
            _ => self.rarer_operand(operand),
        }
    }

    fn rarer_operand(&mut self, operand: Operand) {
        let module = self.module;
        let global_name = |id| module.and_then(|module| module.globals.get(id)).map(|it| &it.name);
        match operand {
            Operand::Reg(_) | Operand::Imm(_) => self.operand(operand),
            Operand::Block(block) => {
                self.out.push_str("%bb.");
                push_number(self.out, block.index() as u64);
            }
            Operand::IntPredicate(predicate) => self.call("intpred", predicate.name()),
            Operand::FloatPredicate(predicate) => self.call("floatpred", predicate.name()),
            Operand::Mem(mem) => self.memory(mem),
            Operand::Global(id) => self.symbol(global_name(id)),
            Operand::Function(id) => {
                self.symbol(module.and_then(|module| module.functions.get(id)).map(|it| &it.name));
            }
            Operand::Slot(slot) => {
                self.out.push_str("%stack.");
                push_number(self.out, slot.index() as u64);
            }
            Operand::Text(_) => self.out.push_str("text"),
            Operand::Part(reg, part) => {
                self.register(reg);
                self.out.push('.');
                push_sub_register(self.out, part);
            }
            Operand::SubReg(part) => {
                self.out.push_str("%subreg.");
                push_sub_register(self.out, part);
            }
            Operand::Phys(register) => self.machine.push_register(register, self.out),
            Operand::RelocatedFunction { function, kind } => {
                self.relocation(kind);
                self.operand(function.into());
            }
            Operand::Relocated { global, offset, kind } => {
                self.relocation(kind);
                self.symbol(global_name(global));
                if offset != 0 {
                    self.out.push_str(if offset < 0 { " - " } else { " + " });
                    push_number(self.out, offset.unsigned_abs().into());
                }
            }
        }
    }

    fn relocation(&mut self, kind: u8) {
        let flags = self.machine.relocations().get(usize::from(kind));
        if let Some(flags) = flags.filter(|flags| !flags.is_empty()) {
            self.call("target-flags", flags);
            self.out.push(' ');
        }
    }

    fn call(&mut self, name: &str, argument: &str) {
        self.out.push_str(name);
        self.out.push('(');
        self.out.push_str(argument);
        self.out.push(')');
    }

    fn symbol(&mut self, name: Option<&String>) {
        push_name(self.out, '@', name.map_or("symbol", String::as_str));
    }

    fn memory(&mut self, mem: MemOperand) {
        let out = &mut *self.out;
        out.push('(');
        for (_, name) in MEM_FLAGS.iter().filter(|(flag, _)| mem.flags.contains(*flag)) {
            out.push_str(name);
            out.push(' ');
        }
        if mem.flags.contains(MemFlags::UNCLOBBERED) {
            let machine = self.machine;
            out.push_str(if self.is_selected { machine.unclobbered_flag() } else { "unclobbered" });
            out.push(' ');
        }
        if mem.flags.contains(MemFlags::LOAD) {
            out.push_str("load ");
        }
        if mem.flags.contains(MemFlags::STORE) {
            out.push_str("store ");
        }
        if mem.scope != Scope::SYSTEM {
            out.push_str("syncscope(");
            push_string(
                out,
                self.body.dialect.scopes.get(usize::from(mem.scope.0)).unwrap_or(&"?"),
            );
            out.push_str(") ");
        }
        for ordering in [mem.ordering, mem.failure_ordering] {
            if ordering != Ordering::NotAtomic {
                out.push_str(ordering.name());
                out.push(' ');
            }
        }
        if self.is_selected {
            // LLVM 22's types have a size and no kind.
            out.push_str("(s");
            push_number(out, mem.ty.bits().into());
        } else {
            out.push('(');
            push_type(out, mem.ty);
        }
        out.push(')');
        if !self.is_selected || mem.align != Align::natural(mem.ty) {
            out.push_str(", align ");
            push_number(out, mem.align.bytes());
        }
        if mem.space != 0 {
            out.push_str(", addrspace ");
            push_number(out, mem.space.into());
        }
        out.push(')');
    }
}
