//! Parses the first document: the module's symbols, in the part of LLVM IR that we print.

use super::cursor::Cursor;
use super::text::{PARAM_FLAGS, STAGES, stage_name};
use super::{Machine, VERSION};
use crate::ir::{
    Alias, Align, Annotation, Dialect, FuncId, Function, Global, Initializer, Inlining, Linkage,
    Metadata, MetadataNode, Module, Param, ParamFlags, Pointee, Relocation, Stage, Symbol,
    Treatment, Visibility,
};
use crate::{Error, Loc, Result};
use hashbrown::HashMap;

#[derive(Default)]
pub(super) struct Symbols(HashMap<String, Symbol>);

impl Symbols {
    fn define(&mut self, name: String, symbol: Symbol, loc: Loc) -> Result<()> {
        match self.0.insert(name, symbol) {
            Some(_) => Err(Error::invalid(loc, "another symbol has this name")),
            None => Ok(()),
        }
    }

    pub fn get(&self, name: &str) -> Option<Symbol> {
        self.0.get(name).copied()
    }

    /// Takes `@name`.
    pub fn parse(&self, cursor: &mut Cursor) -> Result<Symbol> {
        let loc = cursor.loc();
        cursor.expect("@")?;
        self.get(&cursor.name()?).ok_or_else(|| Error::invalid(loc, "no symbol has this name"))
    }
}

pub(super) struct Stub {
    pub module: Module,
    pub symbols: Symbols,
    /// The functions that need a document.
    pub definitions: Vec<FuncId>,
}

pub(super) fn parse_stub(
    mut cursor: Cursor,
    dialect: &'static Dialect,
    machine: &impl Machine,
) -> Result<Stub> {
    let mut module = Module::new(dialect);
    module.stage = parse_stamp(&mut cursor, machine)?;
    let mut symbols = Symbols::default();
    let mut definitions = Vec::new();
    // A value may point at a later variable, so values wait until all have their names.
    let mut values = Vec::new();
    while cursor.skip_blank_lines() {
        let loc = cursor.loc();
        if cursor.eat("@llvm.used =") {
            parse_used(&mut cursor, &symbols, &mut module)?;
        } else if cursor.eat("!") {
            module.metadata.push(parse_named_node(&mut cursor, dialect)?);
        } else if cursor.eat("@") {
            if let Some(alias) = parse_alias(&mut cursor, dialect, &symbols, loc)? {
                module.aliases.push(alias);
                cursor.end_line()?;
                continue;
            }
            let global = parse_global_head(&mut cursor, dialect, loc)?;
            let name = global.name.clone();
            let id = module.add_global(global);
            symbols.define(name, Symbol::Variable(id), loc)?;
            values.push((id, cursor));
            cursor.skip_line();
            continue;
        } else if cursor.eat_word("target") {
            cursor.expect("triple =")?;
            let triple = cursor.string()?;
            let ours =
                dialect.annotations.canonical_triple(triple.as_bytes()).unwrap_or(dialect.triple);
            module.stated_triple = Some(ours).filter(|&ours| ours == triple);
            if module.stated_triple.is_none() {
                return Err(Error::unsupported(
                    loc,
                    format!("the triple is not {}", dialect.triple),
                ));
            }
        } else {
            let Some(is_defined) = cursor.try_keyword(&[(true, "define"), (false, "declare")])
            else {
                return cursor.expected("a variable, `define` or `declare`");
            };
            let function = parse_signature(&mut cursor, dialect, is_defined, loc)?;
            let name = function.name.clone();
            let id = module.add_function(function);
            symbols.define(name, Symbol::Function(id), loc)?;
            definitions.extend(is_defined.then_some(id));
        }
        cursor.end_line()?;
    }
    for (id, mut cursor) in values {
        parse_global_value(&mut cursor, dialect, &symbols, &mut module.globals[id])?;
    }
    Ok(Stub { module, symbols, definitions })
}

/// The error for a file that lacks the stamp.
pub fn not_ours(loc: Loc) -> Error {
    let message = "this looks like LLVM's MIR, which gisel cannot read: give it the LLVM IR, or \
                   MIR that it printed itself, which starts with `--- |` and `; gisel MIR`";
    Error::unsupported(loc, message)
}

/// Takes `; gisel MIR 1, legalized, gfx900`.
fn parse_stamp(cursor: &mut Cursor, machine: &impl Machine) -> Result<Stage> {
    while cursor.eat("\n") {}
    let loc = cursor.loc();
    if cursor.expect("; gisel MIR").is_err() {
        return Err(not_ours(loc));
    }
    let version: u64 = cursor.number()?;
    if version != VERSION {
        let message = format!("this is version {version} of the format, and {VERSION} is known");
        return Err(Error::unsupported(loc, message));
    }
    cursor.expect(",")?;
    let stage = cursor
        .known_word("a stage", |word| STAGES.into_iter().find(|&it| stage_name(it) == word))?;
    if cursor.eat(",") {
        let (loc, processor, ours) = (cursor.loc(), cursor.word(), machine.processor());
        if !ours.is_empty() && processor != ours {
            return Err(Error::invalid(loc, format!("this code is for {processor}, not {ours}")));
        }
    }
    cursor.end_line()?;
    Ok(stage)
}

fn parse_linkage(cursor: &mut Cursor) -> (Linkage, Visibility) {
    let linkage = cursor.try_keyword(&Linkage::KEYWORDS).unwrap_or(Linkage::External);
    let words = [(Visibility::Hidden, "hidden"), (Visibility::Protected, "protected")];
    let visibility = cursor.try_keyword(&words).filter(|_| linkage != Linkage::Internal);
    (linkage, visibility.unwrap_or_default())
}

fn parse_global_head(cursor: &mut Cursor, dialect: &Dialect, loc: Loc) -> Result<Global> {
    let name = cursor.name()?.into_owned();
    cursor.expect("=")?;
    let is_external = matches!(cursor.clone().word(), "external" | "extern_weak");
    let initializer = if is_external { Initializer::External } else { Initializer::Undefined };
    let (linkage, visibility) = parse_linkage(cursor);
    let space = cursor.ir_address_space(dialect)?.space();
    let Some(is_constant) = cursor.try_keyword(&[(true, "constant"), (false, "global")]) else {
        return cursor.expected("`constant` or `global`");
    };
    let mut global = Global { loc, linkage, is_constant, initializer, ..Global::new(name, space) };
    global.symbol.visibility = visibility;
    Ok(global)
}

/// Takes an alias after its `@`, if one is there. It follows the symbol that it names.
fn parse_alias(
    cursor: &mut Cursor,
    dialect: &Dialect,
    symbols: &Symbols,
    loc: Loc,
) -> Result<Option<Alias>> {
    let mut ahead = *cursor;
    let name = ahead.name()?;
    ahead.expect("=")?;
    let (linkage, visibility) = parse_linkage(&mut ahead);
    if !ahead.eat_word("alias") {
        return Ok(None);
    }
    *cursor = ahead;
    cursor.expect("i8 ,")?;
    let (target, offset) = parse_address(cursor, dialect, symbols)?;
    Ok(Some(Alias { name: name.into_owned(), loc, linkage, visibility, target, offset }))
}

/// Takes `getelementptr (i8, ptr @name, i64 8)`.
fn parse_address(
    cursor: &mut Cursor,
    dialect: &Dialect,
    symbols: &Symbols,
) -> Result<(Symbol, i64)> {
    cursor.expect("getelementptr ( i8 ,")?;
    cursor.ty(dialect)?;
    let target = symbols.parse(cursor)?;
    cursor.expect(", i64")?;
    let offset = cursor.number()?;
    cursor.expect(")").map(|()| (target, offset))
}

/// Takes the rest of `@llvm.used = ...`, which follows the symbols that it lists.
fn parse_used(cursor: &mut Cursor, symbols: &Symbols, module: &mut Module) -> Result<()> {
    cursor.expect("appending global [")?;
    cursor.number::<u64>()?;
    cursor.expect("x ptr ] [")?;
    cursor.list(|cursor| {
        cursor.expect("ptr")?;
        let is_cast = cursor.eat("addrspacecast (");
        if is_cast {
            cursor.ty(module.dialect)?;
        }
        match symbols.parse(cursor)? {
            Symbol::Variable(id) => module.globals[id].symbol.is_used = true,
            Symbol::Function(id) => module.functions[id].symbol.is_used = true,
        }
        if is_cast { cursor.expect("to ptr )") } else { Ok(()) }
    })?;
    cursor.expect("] , section \"llvm.metadata\"")
}

/// Takes a kind of metadata that `rows` honour, after its `!`.
fn parse_kind(cursor: &mut Cursor, rows: &'static [Annotation]) -> Result<&'static str> {
    cursor.known_word("metadata that the target honours", |word| {
        Annotation::find(rows, Treatment::Honoured, word.as_bytes()).map(|(_, kind)| kind)
    })
}

/// Takes `kind = !{!0} !0 = !{...}`.
fn parse_named_node(cursor: &mut Cursor, dialect: &Dialect) -> Result<MetadataNode> {
    let loc = cursor.loc();
    let kind = parse_kind(cursor, dialect.annotations.named_metadata)?;
    cursor.expect("= !{ !")?;
    let number: u64 = cursor.number()?;
    cursor.expect(&format!("}} !{number} ="))?;
    Ok(MetadataNode { kind, loc, operands: parse_node(cursor, dialect)?.into() })
}

/// Takes `!{...}`.
fn parse_node(cursor: &mut Cursor, dialect: &Dialect) -> Result<Vec<Metadata>> {
    let mut operands = Vec::new();
    cursor.expect("!{")?;
    if cursor.eat("}") {
        return Ok(operands);
    }
    cursor.list(|cursor| {
        if cursor.eat("!") {
            operands.push(Metadata::String(cursor.bytes()?.into()));
            return Ok(());
        }
        let ty = cursor.ty(dialect)?;
        operands.push(match cursor.eat_word("poison") {
            true => Metadata::Poison(ty),
            false => Metadata::Int(ty, cursor.number()?),
        });
        Ok(())
    })?;
    cursor.expect("}")?;
    Ok(operands)
}

/// Takes `[N x i8]`.
fn parse_byte_array(cursor: &mut Cursor) -> Result<u64> {
    cursor.expect("[")?;
    let bytes = cursor.number()?;
    cursor.expect("x i8 ]")?;
    Ok(bytes)
}

/// Takes `c"..."`.
fn parse_bytes(cursor: &mut Cursor, length: u64) -> Result<Vec<u8>> {
    let loc = cursor.loc();
    cursor.expect("c")?;
    let bytes = cursor.bytes()?;
    if bytes.len() as u64 != length {
        return Err(Error::invalid(loc, format!("expected {length} bytes, not {}", bytes.len())));
    }
    Ok(bytes)
}

fn parse_global_value(
    cursor: &mut Cursor,
    dialect: &Dialect,
    symbols: &Symbols,
    global: &mut Global,
) -> Result<()> {
    let is_external = global.initializer == Initializer::External;
    if !is_external && cursor.eat("<{") {
        let (bytes, relocations) = parse_structure(cursor, dialect, symbols)?;
        global.bytes = bytes.len() as u64;
        global.initializer = Initializer::Data { bytes, relocations };
    } else {
        global.bytes = parse_byte_array(cursor)?;
        if !is_external && !cursor.eat_word("undef") {
            global.initializer = if cursor.eat_word("zeroinitializer") {
                Initializer::Zero
            } else {
                let bytes = parse_bytes(cursor, global.bytes)?;
                Initializer::Data { bytes, relocations: Vec::new() }
            };
        }
    }
    cursor.expect(",")?;
    if cursor.eat_word("section") {
        global.symbol.section = Some(cursor.string()?.into());
        cursor.expect(",")?;
    }
    cursor.expect("align")?;
    global.align = cursor.align()?;
    if cursor.eat(",") {
        cursor.expect("!absolute_symbol")?;
        global.address = parse_node(cursor, dialect)?.first().and_then(Metadata::as_int);
    }
    cursor.end_line()
}

fn parse_structure(
    cursor: &mut Cursor,
    dialect: &Dialect,
    symbols: &Symbols,
) -> Result<(Vec<u8>, Vec<Relocation>)> {
    // The value repeats all that the type says.
    cursor.list(|cursor| match cursor.peek() {
        Some(b'[') => parse_byte_array(cursor).map(drop),
        _ => cursor.ty(dialect).map(drop),
    })?;
    cursor.expect("}> <{")?;
    let (mut bytes, mut relocations) = (Vec::new(), Vec::new());
    cursor.list(|cursor| {
        if cursor.peek() == Some(b'[') {
            let length = parse_byte_array(cursor)?;
            bytes.extend(parse_bytes(cursor, length)?);
            return Ok(());
        }
        let loc = cursor.loc();
        let ty = cursor.ty(dialect)?;
        if ty.is_vector() {
            return Err(Error::invalid(loc, "an address is not a vector"));
        }
        let is_cast = cursor.eat_word("addrspacecast") || cursor.eat_word("ptrtoint");
        if is_cast {
            cursor.expect("(")?;
            cursor.ty(dialect)?;
        }
        let (target, addend) = parse_address(cursor, dialect, symbols)?;
        if is_cast {
            cursor.expect("to")?;
            cursor.ty(dialect)?;
            cursor.expect(")")?;
        }
        relocations.push(Relocation { offset: bytes.len() as u64, ty, target, addend });
        bytes.resize(bytes.len() + ty.bytes() as usize, 0);
        Ok(())
    })?;
    cursor.expect("}>")?;
    Ok((bytes, relocations))
}

fn parse_signature(
    cursor: &mut Cursor,
    dialect: &'static Dialect,
    is_defined: bool,
    loc: Loc,
) -> Result<Function> {
    let mut function = Function::new(String::new(), dialect);
    function.loc = loc;
    (function.linkage, function.symbol.visibility) = parse_linkage(cursor);
    if let Some(convention) = cursor.try_word(|word| dialect.convention(word)) {
        function.convention = convention;
    }
    let extensions = [(ParamFlags::ZERO_EXT, "zeroext"), (ParamFlags::SIGN_EXT, "signext")];
    function.result_flags.set(ParamFlags::IN_REG, cursor.eat_word("inreg"));
    function.result_flags |= cursor.try_keyword(&extensions).unwrap_or_default();
    if cursor.eat("{") {
        cursor.list(|cursor| cursor.ty(dialect).map(|ty| function.results.push(ty)))?;
        cursor.expect("}")?;
    } else if !cursor.eat_word("void") {
        function.results.push(cursor.ty(dialect)?);
    }
    cursor.expect("@")?;
    function.name = cursor.name()?.into_owned();
    cursor.expect("(")?;
    if !cursor.eat(")") {
        cursor.list(|cursor| parse_param(cursor, dialect).map(|it| function.params.push(it)))?;
        cursor.expect(")")?;
    }
    function.inlining = cursor.try_keyword(&Inlining::KEYWORDS).unwrap_or_default();
    while cursor.peek() == Some(b'"') {
        let key = cursor.string()?;
        let value = if cursor.eat("=") { cursor.string()? } else { String::new() };
        function.attributes.push((key, value));
    }
    if cursor.eat_word("section") {
        function.symbol.section = Some(cursor.string()?.into());
    }
    if cursor.eat_word("align") {
        function.align = Some(cursor.align()?);
    }
    if is_defined && cursor.eat("!reqd_work_group_size") {
        let mut size = [0; 3];
        for (extent, before) in size.iter_mut().zip(["!{ i32", ", i32", ", i32"]) {
            cursor.expect(before)?;
            *extent = cursor.number()?;
        }
        cursor.expect("}")?;
        function.required_group_size = Some(size);
    }
    if is_defined {
        while cursor.eat("!") {
            let loc = cursor.loc();
            let kind = parse_kind(cursor, dialect.annotations.function_metadata)?;
            let operands = parse_node(cursor, dialect)?.into();
            function.metadata.push(MetadataNode { kind, loc, operands });
        }
        cursor.expect("{")?;
        while cursor.eat_word("fence") {
            cursor.expect("syncscope (")?;
            cursor.string()?;
            cursor.expect(") acquire")?;
        }
        cursor.expect("unreachable }")?;
    }
    Ok(function)
}

fn parse_param(cursor: &mut Cursor, dialect: &Dialect) -> Result<Param> {
    let mut param = Param::new(cursor.ty(dialect)?);
    let unknown = Pointee { bytes: 0, align: Align::ONE };
    while let Some(flag) = cursor.try_keyword(&PARAM_FLAGS) {
        param.flags |= flag;
        if flag.intersects(ParamFlags::BY_VAL | ParamFlags::BY_REF) {
            cursor.expect("(")?;
            param.pointee = Some(Pointee { bytes: parse_byte_array(cursor)?, ..unknown });
            cursor.expect(")")?;
        }
    }
    if cursor.eat_word("align") {
        param.pointee.get_or_insert(unknown).align = cursor.align()?;
    }
    if cursor.eat("%") {
        param.name = cursor.name()?.into_owned();
    }
    Ok(param)
}
