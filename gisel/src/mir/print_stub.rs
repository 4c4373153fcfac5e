//! Prints the first document: the module's symbols, in a small part of LLVM IR.

use super::text::*;
use super::{Machine, VERSION};
use crate::ir::{
    Alias, Function, Global, Initializer, Inlining, Linkage, Metadata, Module, Param, ParamFlags,
    Relocation, Scope, Stage, Symbol, SymbolOptions, Type, Visibility,
};

pub(super) fn push_stub(module: &Module, machine: &impl Machine, out: &mut String) {
    out.push_str("--- |\n  ; gisel MIR ");
    push_number(out, VERSION);
    out.push_str(", ");
    out.push_str(stage_name(module.stage));
    if module.stage >= Stage::Legalized && !machine.processor().is_empty() {
        out.push_str(", ");
        out.push_str(machine.processor());
    }
    out.push_str("\n  target triple = ");
    push_string(out, module.triple());
    out.push('\n');
    for &id in module.global_ids() {
        push_global(module, &module.globals[id], out);
    }
    machine.push_declarations(module, out);
    for &id in module.function_ids() {
        push_signature(module.stage, &module.functions[id], machine, out);
    }
    module.aliases.iter().for_each(|alias| push_alias(module, alias, out));
    push_used(module, out);
    for (number, node) in (0..).zip(&module.metadata) {
        // LLVM takes no inline node here, and appends to a name that it has seen before.
        out.extend(["  !", node.kind, " = !{!"]);
        push_number(out, number);
        out.push_str("} !");
        push_number(out, number);
        out.push_str(" = ");
        push_node(&node.operands, out);
        out.push('\n');
    }
    out.push_str("...\n");
}

/// Writes `@llvm.used`, unless it would be empty.
fn push_used(module: &Module, out: &mut String) {
    let globals = module.global_ids().iter().map(|&id| &module.globals[id]);
    let globals = globals.filter(|it| it.symbol.is_used).map(|it| (&it.name, it.space));
    let functions = module.function_ids().iter().map(|&id| &module.functions[id]);
    let functions = functions.filter(|it| it.symbol.is_used).map(|it| (&it.name, 0));
    let used: Vec<_> = globals.chain(functions).collect();
    if used.is_empty() {
        return;
    }
    out.push_str("  @llvm.used = appending global [");
    push_number(out, used.len() as u64);
    out.push_str(" x ptr] [");
    push_list(out, &used, |out, &(name, space)| {
        out.push_str(if space == 0 { "ptr" } else { "ptr addrspacecast (ptr" });
        push_address_space(out, space);
        out.push(' ');
        push_name(out, '@', name);
        out.push_str(if space == 0 { "" } else { " to ptr)" });
    });
    out.push_str("], section \"llvm.metadata\"\n");
}

fn push_node(operands: &[Metadata], out: &mut String) {
    out.push_str("!{");
    push_list(out, operands, |out, operand| match *operand {
        Metadata::Int(ty, value) => {
            push_ir_type(out, ty);
            out.push(' ');
            push_number(out, value);
        }
        Metadata::String(ref bytes) => {
            out.push('!');
            push_bytes(out, bytes);
        }
        Metadata::Poison(ty) => {
            push_ir_type(out, ty);
            out.push_str(" poison");
        }
    });
    out.push('}');
}

/// Writes the keywords for a linkage and a visibility, each after a space.
fn push_linkage(linkage: Linkage, visibility: Visibility, is_defined: bool, out: &mut String) {
    // LLVM has no internal declarations.
    let (linkage, visibility) = match linkage {
        Linkage::Internal if !is_defined => (Linkage::External, Visibility::Hidden),
        _ => (linkage, visibility),
    };
    let keyword = Linkage::KEYWORDS.iter().find(|it| it.0 == linkage && it.0 != Linkage::External);
    out.extend(keyword.into_iter().flat_map(|it| [" ", it.1]));
    out.push_str(match visibility {
        Visibility::Default => "",
        Visibility::Hidden => " hidden",
        Visibility::Protected => " protected",
    });
}

fn push_section(symbol: &SymbolOptions, separator: &str, out: &mut String) {
    if let Some(section) = &symbol.section {
        out.extend([separator, "section "]);
        push_string(out, section);
    }
}

fn push_byte_array(out: &mut String, bytes: u64) {
    out.push('[');
    push_number(out, bytes);
    out.push_str(" x i8]");
}

fn push_global(module: &Module, global: &Global, out: &mut String) {
    out.push_str("  ");
    push_name(out, '@', &global.name);
    let is_defined = global.initializer != Initializer::External;
    let says_external = !is_defined && global.linkage != Linkage::ExternWeak;
    out.push_str(if says_external { " = external" } else { " =" });
    let visibility = match global.symbol.visibility {
        // Code reaches a definition PC-relatively, so the loader must not preempt it.
        Visibility::Default if is_defined && global.linkage != Linkage::Internal => {
            Visibility::Protected
        }
        stated => stated,
    };
    push_linkage(global.linkage, visibility, is_defined, out);
    push_address_space(out, global.space);
    out.push_str(if global.is_constant { " constant " } else { " global " });
    match &global.initializer {
        Initializer::Data { bytes, relocations } => push_data(module, bytes, relocations, out),
        other => {
            push_byte_array(out, global.bytes);
            out.push_str(match other {
                Initializer::Undefined => " undef",
                Initializer::Zero => " zeroinitializer",
                _ => "",
            });
        }
    }
    push_section(&global.symbol, ", ", out);
    out.push_str(", align ");
    push_number(out, global.align.bytes());
    if let Some(address) = global.address {
        let ty = Type::int(module.dialect.space(global.space).pointer_bits.min(64));
        out.push_str(", !absolute_symbol ");
        push_node(&[address, address.wrapping_add(1)].map(|it| Metadata::Int(ty, it)), out);
    }
    out.push('\n');
}

fn push_data(module: &Module, bytes: &[u8], relocations: &[Relocation], out: &mut String) {
    let push_run = |out: &mut String, run: &[u8], with_value: bool| {
        push_byte_array(out, run.len() as u64);
        if with_value {
            out.push_str(" c");
            push_bytes(out, run);
        }
    };
    if relocations.is_empty() {
        return push_run(out, bytes, true);
    }
    // A packed structure, first as a type and then as a value: runs of bytes between the pointers.
    for with_values in [false, true] {
        out.push_str(if with_values { " <{ " } else { "<{ " });
        let mut start = 0;
        for relocation in relocations {
            push_run(out, &bytes[start..relocation.offset as usize], with_values);
            out.push_str(", ");
            push_ir_type(out, relocation.ty);
            if with_values {
                push_address(module, relocation, out);
            }
            out.push_str(", ");
            start = relocation.offset as usize + relocation.ty.bytes() as usize;
        }
        push_run(out, &bytes[start..], with_values);
        out.push_str(" }>");
    }
}

fn push_address(module: &Module, relocation: &Relocation, out: &mut String) {
    let space = module.space_of(relocation.target);
    let is_cast = !relocation.ty.is_pointer() || relocation.ty.space() != space;
    if is_cast {
        out.push_str(if relocation.ty.is_pointer() {
            " addrspacecast (ptr"
        } else {
            " ptrtoint (ptr"
        });
        push_address_space(out, space);
    }
    push_element_address(module, relocation.target, relocation.addend, out);
    if is_cast {
        out.push_str(" to ");
        push_ir_type(out, relocation.ty);
        out.push(')');
    }
}

fn push_element_address(module: &Module, target: Symbol, offset: i64, out: &mut String) {
    out.push_str(" getelementptr (i8, ptr");
    push_address_space(out, module.space_of(target));
    out.push(' ');
    push_name(out, '@', module.name_of(target).unwrap_or_default());
    out.push_str(", i64 ");
    push_signed(out, offset);
    out.push(')');
}

fn push_alias(module: &Module, alias: &Alias, out: &mut String) {
    out.push_str("  ");
    push_name(out, '@', &alias.name);
    out.push_str(" =");
    push_linkage(alias.linkage, alias.visibility, true, out);
    out.push_str(" alias i8,");
    push_element_address(module, alias.target, alias.offset, out);
    out.push('\n');
}

fn push_list<T>(out: &mut String, items: &[T], mut push_item: impl FnMut(&mut String, &T)) {
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        push_item(out, item);
    }
}

fn push_signature(stage: Stage, function: &Function, machine: &impl Machine, out: &mut String) {
    out.push_str(if function.is_declaration() { "  declare" } else { "  define" });
    push_linkage(function.linkage, function.symbol.visibility, !function.is_declaration(), out);
    out.push(' ');
    out.push_str(function.convention.name);
    out.push(' ');
    for (_, name) in PARAM_FLAGS.iter().filter(|it| function.result_flags.contains(it.0)) {
        out.extend([name, " "]);
    }
    match function.results[..] {
        [] => out.push_str("void"),
        [only] => push_ir_type(out, only),
        _ => {
            out.push_str("{ ");
            push_list(out, &function.results, |out, &ty| push_ir_type(out, ty));
            out.push_str(" }");
        }
    }
    out.push(' ');
    push_name(out, '@', &function.name);
    out.push('(');
    push_list(out, &function.params, push_param);
    out.push(')');
    if stage < Stage::Legalized {
        let keyword = Inlining::KEYWORDS.iter().find(|it| it.0 == function.inlining);
        out.extend(keyword.into_iter().flat_map(|it| [" ", it.1]));
    }
    machine.push_attributes(function, stage, out);
    if function.is_declaration() {
        return out.push('\n');
    }
    push_section(&function.symbol, " ", out);
    if let Some(align) = function.align {
        out.push_str(" align ");
        push_number(out, align.bytes());
    }
    if let Some(size) = function.required_group_size {
        out.push_str(" !reqd_work_group_size !{");
        push_list(out, &size, |out, &extent| {
            out.push_str("i32 ");
            push_number(out, extent.into());
        });
        out.push('}');
    }
    for node in &function.metadata {
        out.extend([" !", node.kind, " "]);
        push_node(&node.operands, out);
    }
    out.push_str(" {");
    if stage == Stage::Selected && machine.numbers_scopes(function) {
        // LLVM numbers a target's scopes in the order that it first meets them.
        for scope in &function.body.dialect.scopes[usize::from(Scope::SYSTEM.0) + 1..] {
            out.push_str(" fence syncscope(");
            push_string(out, scope);
            out.push_str(") acquire");
        }
    }
    out.push_str(" unreachable }\n");
}

fn push_param(out: &mut String, param: &Param) {
    push_ir_type(out, param.ty);
    for (flag, name) in PARAM_FLAGS {
        if param.flags.contains(flag) {
            out.push(' ');
            out.push_str(name);
            if flag.intersects(ParamFlags::BY_VAL | ParamFlags::BY_REF) {
                out.push('(');
                push_byte_array(out, param.pointee.map_or(0, |pointee| pointee.bytes));
                out.push(')');
            }
        }
    }
    if let Some(pointee) = param.pointee {
        out.push_str(" align ");
        push_number(out, pointee.align.bytes());
    }
    if !param.name.is_empty() {
        out.push(' ');
        push_name(out, '%', &param.name);
    }
}
