//! IR from a later LLVM, in the spelling that LLVM 22 reads.

use half::f16;

/// The same module, with its triple, literals, denormal modes, buffer sizes and alias scopes respelt.
pub fn for_llvm_22(text: &str) -> String {
    text.lines().flat_map(|line| [respell_line(line), "\n".into()]).collect()
}

fn respell_line(line: &str) -> String {
    if line.starts_with("target triple") {
        return "target triple = \"amdgcn-amd-amdhsa\"".into();
    }
    if line.starts_with('!') {
        // A domain of alias scopes had no flag.
        return line.replace(", i1 false, !\"", ", !\"");
    }
    if line.starts_with([';', '@']) {
        return line.into();
    }
    let flushes = "\"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\"";
    let mut line = line.replace("denormal_fpenv(float: preservesign)", flushes);
    // The size of a buffer is of either width, and was 64 bits.
    if let Some((start, rest)) = line.split_once("make.buffer.rsrc.p7.p1.i32(") {
        line = format!("{start}make.buffer.rsrc.p7.p1({}", rest.replacen(", i32", ", i64", 1));
    }
    let (mut out, mut ty) = (String::new(), "");
    for piece in line.split_inclusive([' ', ',', '(', ')', '<', '>']) {
        let word = piece.trim_end_matches([' ', ',', '(', ')', '<', '>']);
        if matches!(word, "half" | "bfloat" | "float" | "double") {
            ty = word;
        }
        out += &literal(word, ty).unwrap_or_else(|| word.into());
        out += &piece[word.len()..];
    }
    out
}

/// A literal of the type that was last named, as a double's bits.
fn literal(word: &str, ty: &str) -> Option<String> {
    let value: f64 = match (word, word.strip_prefix("f0x")) {
        (_, Some(bits)) if ty == "float" => {
            f32::from_bits(u32::from_str_radix(bits, 16).ok()?).into()
        }
        ("+qnan", _) => f64::NAN,
        ("+inf" | "-inf", _) => word.parse().ok()?,
        _ if !word.contains('.') => return None,
        _ if ty == "float" => word.parse::<f32>().ok()?.into(),
        _ if ty == "half" => f16::from_f64(word.parse().ok()?).into(),
        _ => return None,
    };
    Some(format!("0x{:016X}", value.to_bits()))
}
