//! Prints the first document: the module's symbols, in a small part of LLVM IR.

use super::text::*;
use super::{Machine, VERSION};
use crate::ir::{
    Function, Global, Initializer, Linkage, Module, Param, ParamFlags, Relocation, Scope, Stage,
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
    for &id in module.function_ids() {
        push_signature(module.stage, &module.functions[id], machine, out);
    }
    out.push_str("...\n");
}

fn push_byte_array(out: &mut String, bytes: u64) {
    out.push('[');
    push_number(out, bytes);
    out.push_str(" x i8]");
}

fn push_global(module: &Module, global: &Global, out: &mut String) {
    out.push_str("  ");
    push_name(out, '@', &global.name);
    out.push_str(match (global.initializer == Initializer::External, global.linkage) {
        (true, Linkage::External) => " = external",
        (true, Linkage::Internal) => " = external hidden",
        // Code reaches a definition by its distance, so the linker must not let another replace it.
        (false, Linkage::External) => " = protected",
        (false, Linkage::Internal) => " = internal",
    });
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
    out.push_str(", align ");
    push_number(out, global.align.bytes());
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
    let target = &module.globals[relocation.target];
    let push_pointer_type = |out: &mut String| {
        out.push_str("ptr");
        push_address_space(out, target.space);
    };
    let is_cast = !relocation.ty.is_pointer() || relocation.ty.space() != target.space;
    if is_cast {
        out.push_str(if relocation.ty.is_pointer() { " addrspacecast (" } else { " ptrtoint (" });
        push_pointer_type(out);
    }
    out.push_str(" getelementptr (i8, ");
    push_pointer_type(out);
    out.push(' ');
    push_name(out, '@', &target.name);
    out.push_str(", i64 ");
    push_signed(out, relocation.addend);
    out.push(')');
    if is_cast {
        out.push_str(" to ");
        push_ir_type(out, relocation.ty);
        out.push(')');
    }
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
    out.push_str(match (function.is_declaration(), function.linkage) {
        (true, Linkage::External) => "  declare ",
        (true, Linkage::Internal) => "  declare hidden ",
        (false, Linkage::External) => "  define ",
        (false, Linkage::Internal) => "  define internal ",
    });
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
    if stage == Stage::Selected && !function.is_declaration() {
        machine.push_attributes(function, out);
    } else {
        function.attributes.iter().for_each(|(key, value)| push_attribute(out, key, value));
    }
    if function.is_declaration() {
        return out.push('\n');
    }
    if let Some(size) = function.required_group_size {
        out.push_str(" !reqd_work_group_size !{");
        push_list(out, &size, |out, &extent| {
            out.push_str("i32 ");
            push_number(out, extent.into());
        });
        out.push('}');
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
