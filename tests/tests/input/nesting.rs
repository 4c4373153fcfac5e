//! Types and constants at the limit of nesting, on a small stack.

use crate::{prepare, read, run};
use gisel::ErrorKind;
use gisel::ir::Initializer;
use gisel::limits::MAX_NESTING;

/// `@f` and `@g`, which both hold 7 plus the depth of an expression at the bottom of an aggregate.
fn nested(aggregates: usize, expressions: usize) -> String {
    let mut ty = "i32".to_owned();
    let mut value = "add (i32 1, i32 ".repeat(expressions) + "7" + &")".repeat(expressions);
    for level in 0..aggregates {
        (ty, value) = match level % 3 {
            0 => (format!("[1 x {ty}]"), format!("[{ty} {value}]")),
            1 => (format!("{{ {ty} }}"), format!("{{ {ty} {value} }}")),
            _ => (format!("<{{ {ty} }}>"), format!("<{{ {ty} {value} }}>")),
        };
    }
    format!(
        "@g = global {ty} {value}
         define i32 @f() {{
           %slot = alloca {ty}, addrspace(5)
           store {ty} {value}, ptr addrspace(5) %slot
           %word = load i32, ptr addrspace(5) %slot
           ret i32 %word
         }}"
    )
}

fn read_on_small_stack(text: &str) -> gisel::Result<gisel::Module> {
    let thread = std::thread::Builder::new().stack_size(48 << 10);
    std::thread::scope(|scope| thread.spawn_scoped(scope, || read(text)).unwrap().join().unwrap())
}

#[test]
fn constants_at_the_limit_need_little_stack() {
    for (aggregates, expressions) in [(MAX_NESTING, 0), (0, MAX_NESTING - 1), (30, 30)] {
        let (text, expected) = (nested(aggregates, expressions), 7 + expressions as u32);
        let module = read_on_small_stack(&text).unwrap();
        let data =
            Initializer::Data { bytes: expected.to_le_bytes().into(), relocations: Vec::new() };
        assert_eq!(module.globals[module.global_ids()[0]].initializer, data);
        assert_eq!(run(&prepare(&text).unwrap(), &[]), u64::from(expected));
    }
    for text in [nested(MAX_NESTING + 1, 0), nested(0, 2 * MAX_NESTING)] {
        assert_eq!(read_on_small_stack(&text).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn addresses_and_named_types_at_the_limit_need_little_stack() {
    let depth = MAX_NESTING - 1;
    let types: String =
        (0..depth).map(|it| format!("%t{it} = type {{ %t{} }}\n", it + 1)).collect();
    let address = "getelementptr inrange(0, 4) (%t0, ptr addrspace(1) ".repeat(depth)
        + "@add"
        + &", i64 1)".repeat(depth);
    let text = format!(
        "{types}%t{depth} = type {{ i16 }}\n@p = global ptr addrspace(1) {address}\n@add = addrspace(1) global i8 0"
    );
    let module = read_on_small_stack(&text).unwrap();
    let Initializer::Data { relocations, .. } = &module.globals[module.global_ids()[0]].initializer
    else {
        panic!("`@p` has no initial value");
    };
    assert_eq!(relocations[0].addend, 2 * depth as i64);
}
