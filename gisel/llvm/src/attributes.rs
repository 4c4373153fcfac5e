//! Linkage, conventions, and the attributes of functions and parameters.

use crate::names::unescape;
use crate::parser::Parser;
use gisel::ir::{Annotation, Convention, Inlining, Linkage, ParamFlags, Pointee, Visibility};
use gisel::limits::MAX_IR_BYTES;
use gisel::link::Refusal;
use gisel::{Error, FuncId, Result};
use hashbrown::HashMap;

type Strings = Vec<(String, String)>;

/// Attribute groups follow the functions that use them, so they are applied at the end.
#[derive(Default)]
pub struct AttributeUses {
    /// Each group's number, and where its opening brace is.
    groups: Vec<(u64, usize)>,
    uses: Vec<(FuncId, u64)>,
}

impl AttributeUses {
    pub fn clear(&mut self) {
        self.groups.clear();
        self.uses.clear();
    }
}

/// More than any front end writes; it bounds the copies that each function gets.
const MAX_STRING_BYTES: usize = 16 << 10;

/// What the attributes of a parameter or an argument say.
#[derive(Clone, Copy, Default)]
pub struct ParamAttributes {
    pub flags: ParamFlags,
    pub pointee: Option<Pointee>,
}

/// What the keywords before a function's or a variable's type say.
#[derive(Clone, Copy)]
pub struct Binding {
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// It is only declared, so a variable has no initial value.
    pub is_external: bool,
    /// The definition is a copy of one in another module.
    pub is_available_externally: bool,
}

/// That of a word which only a module's own definition can have.
pub fn defining_linkage(word: &[u8]) -> Option<Linkage> {
    Some(match word {
        b"private" | b"internal" => Linkage::Internal,
        b"linkonce" => Linkage::LinkOnce,
        b"linkonce_odr" => Linkage::LinkOnceOdr,
        b"weak" => Linkage::Weak,
        b"weak_odr" => Linkage::WeakOdr,
        b"common" => Linkage::Common,
        _ => return None,
    })
}

fn is_function_keyword(word: &[u8]) -> bool {
    matches!(
        word,
        b"alignstack"
            | b"allockind"
            | b"allocsize"
            | b"alwaysinline"
            | b"argmemonly"
            | b"builtin"
            | b"cold"
            | b"convergent"
            | b"denormal_fpenv"
            | b"disable_sanitizer_instrumentation"
            | b"hot"
            | b"inaccessiblemem_or_argmemonly"
            | b"inaccessiblememonly"
            | b"inlinehint"
            | b"memory"
            | b"minsize"
            | b"mustprogress"
            | b"naked"
            | b"nobuiltin"
            | b"nocallback"
            | b"nocreateundeforpoison"
            | b"nodivergencesource"
            | b"noduplicate"
            | b"nofree"
            | b"noimplicitfloat"
            | b"noinline"
            | b"nomerge"
            | b"nonlazybind"
            | b"noprofile"
            | b"norecurse"
            | b"noredzone"
            | b"noreturn"
            | b"nosync"
            | b"nounwind"
            | b"null_pointer_is_valid"
            | b"optnone"
            | b"optsize"
            | b"readnone"
            | b"readonly"
            | b"returns_twice"
            | b"speculatable"
            | b"strictfp"
            | b"uwtable"
            | b"willreturn"
            | b"writeonly"
            | b"fn_ret_thunk_extern"
            | b"hybrid_patchable"
            | b"jumptable"
            | b"nocf_check"
            | b"noipa"
            | b"nooutline"
            | b"optdebug"
            | b"optforfuzzing"
            | b"presplitcoroutine"
            | b"safestack"
            | b"shadowcallstack"
            | b"skipprofile"
            | b"speculative_load_hardening"
            | b"ssp"
            | b"sspreq"
            | b"sspstrong"
            | b"vscale_range"
    ) || word.strip_prefix(b"no").unwrap_or(word).starts_with(b"sanitize_")
}

impl<'a> Parser<'a> {
    pub fn binding(&mut self) -> Result<Binding> {
        let mut binding = Binding {
            linkage: Linkage::External,
            visibility: Visibility::Default,
            is_external: false,
            is_available_externally: false,
        };
        loop {
            let word = self.lex.peek_word();
            match word {
                b"available_externally" => {
                    (binding.linkage, binding.is_available_externally) = (Linkage::Internal, true);
                }
                b"external" => binding.is_external = true,
                b"extern_weak" => {
                    (binding.linkage, binding.is_external) = (Linkage::ExternWeak, true)
                }
                b"hidden" => binding.visibility = Visibility::Hidden,
                b"protected" => binding.visibility = Visibility::Protected,
                b"appending"
                | b"default"
                | b"dso_local"
                | b"dso_preemptable"
                | b"dllimport"
                | b"dllexport"
                | b"unnamed_addr"
                | b"local_unnamed_addr" => {}
                b"thread_local" => {
                    return Err(self.unsupported(self.lex.loc(), "a thread-local variable"));
                }
                _ if let Some(linkage) = defining_linkage(word) => binding.linkage = linkage,
                _ => break,
            }
            self.lex.advance(word.len());
        }
        if binding.linkage == Linkage::Internal {
            binding.visibility = Visibility::Default;
        }
        Ok(binding)
    }

    /// The string after `section`.
    pub fn section_name(&mut self) -> Result<Box<str>> {
        Ok(String::from_utf8_lossy(&unescape(self.lex.string()?)).into())
    }

    #[inline]
    pub fn convention(&mut self) -> Result<&'static Convention> {
        let conventions = self.dialect.conventions;
        if let [b'i', b'0'..=b'9', ..]
        | [b'<' | b'v' | b'n', ..]
        | [b'f', b'l', b'o', b'a', b't', b' ', ..] = self.lex.rest()
        {
            return Ok(&conventions[0]);
        }
        let word = self.lex.peek_word();
        if let Some(convention) = conventions.iter().find(|it| it.name.as_bytes() == word) {
            self.lex.advance(word.len());
            return Ok(convention);
        }
        let families: [&[u8]; 5] = [b"cc", b"amdgpu_", b"spir_", b"ptx_", b"x86_"];
        if word.ends_with(b"cc") || families.iter().any(|family| word.starts_with(family)) {
            let what = format!("the calling convention `{}`", self.lex.token());
            return Err(self.unsupported(self.lex.loc(), &what));
        }
        Ok(&conventions[0])
    }

    /// The attributes of a parameter, an argument or a result.
    #[inline(always)]
    pub fn param_attributes(&mut self) -> Result<ParamAttributes> {
        self.lex.eat_word("noundef");
        match self.lex.rest() {
            [b'p', b'r', ..] => self.param_attribute_words(),
            [b'i', b'0'..=b'9', ..] | [b'p' | b'v' | b'f', ..] => Ok(ParamAttributes::default()),
            [b'a'..=b'z' | b'"', ..] => self.param_attribute_words(),
            _ => Ok(ParamAttributes::default()),
        }
    }

    #[inline(never)]
    fn param_attribute_words(&mut self) -> Result<ParamAttributes> {
        let mut flags = ParamFlags::empty();
        let (mut align, mut pointee) = (None, None);
        let refused = self.dialect.annotations.parameters;
        loop {
            // The commonest ones say nothing that matters here.
            self.lex.eat_word("noundef");
            self.lex.eat_exactly("captures(none)");
            let word = self.lex.peek_word();
            flags |= match word {
                b"inreg" => ParamFlags::IN_REG,
                b"noalias" => ParamFlags::NO_ALIAS,
                b"readonly" | b"readnone" => ParamFlags::READ_ONLY,
                b"writeonly" => ParamFlags::WRITE_ONLY,
                b"zeroext" => ParamFlags::ZERO_EXT,
                b"signext" => ParamFlags::SIGN_EXT,
                b"byval" => ParamFlags::BY_VAL,
                b"byref" => ParamFlags::BY_REF,
                b"noundef"
                | b"align"
                | b"captures"
                | b"nocapture"
                | b"nonnull"
                | b"dereferenceable"
                | b"dereferenceable_or_null"
                | b"range"
                | b"nofpclass"
                | b"immarg"
                | b"returned"
                | b"nofree"
                | b"sret"
                | b"initializes"
                | b"writable"
                | b"dead_on_unwind"
                | b"dead_on_return"
                | b"noext"
                | b"elementtype"
                | b"allocalign"
                | b"allocptr"
                | b"alignstack" => ParamFlags::empty(),
                b"nest" => {
                    Annotation::check(refused, word, self.lex.loc())?;
                    ParamFlags::empty()
                }
                b"" if self.lex.peek() == b'"' => {
                    let loc = self.lex.loc();
                    Annotation::check(refused, self.string_attribute()?[0], loc)?;
                    continue;
                }
                b"" => break,
                _ => break Annotation::check(refused, word, self.lex.loc())?,
            };
            self.lex.advance(word.len());
            match word {
                b"align" => align = Some(self.alignment()?),
                b"byval" | b"byref" => {
                    self.lex.expect(b'(')?;
                    let ty = self.sized_type()?;
                    crate::memory::check_object_size(self.layouts.size(ty).bytes, self.loc)?;
                    pointee = Some(self.layouts.size(ty));
                    self.lex.expect(b')')?;
                }
                _ if self.lex.peek() == b'(' => self.lex.skip_group()?,
                _ => {}
            }
        }
        let bytes = pointee.map_or(0, |size| size.bytes);
        let align = align.or(pointee.map(|size| size.align));
        Ok(ParamAttributes { flags, pointee: align.map(|align| Pointee { bytes, align }) })
    }

    /// `"key"` or `"key"="value"`, with their escapes.
    fn string_attribute(&mut self) -> Result<[&'a [u8]; 2]> {
        Ok([self.lex.string()?, if self.lex.eat(b'=') { self.lex.string()? } else { b"" }])
    }

    /// A function's string attribute, unless the target drops it.
    fn kept_attribute(&mut self) -> Result<Option<(String, String)>> {
        let loc = self.lex.loc();
        let [key, value] = self.string_attribute()?;
        let text = |bytes| String::from_utf8_lossy(&unescape(bytes)).into_owned();
        let is_kept = self.dialect.annotations.keeps_attribute(key, loc)?;
        Ok(is_kept.then(|| (text(key), text(value))))
    }

    /// Notes what the next word says of inlining. Fails if the target refuses that attribute.
    fn note_keyword(&self, word: &[u8], inlining: &mut Option<Inlining>) -> Result<()> {
        let keyword = Inlining::KEYWORDS.iter().find(|it| it.1.as_bytes() == word);
        *inlining = keyword.map(|it| it.0).or(*inlining);
        Annotation::check(self.dialect.annotations.function_keywords, word, self.lex.loc())
    }

    /// `denormal_fpenv(RESULTS|OPERANDS, float: RESULTS|OPERANDS)`, as the strings that it replaces.
    fn denormal_environment(&mut self, strings: &mut Strings) -> Result<()> {
        self.lex.word();
        self.lex.expect(b'(')?;
        loop {
            let is_single = self.lex.eat_word("float");
            if is_single {
                self.lex.expect(b':')?;
            }
            let results = self.denormal_treatment()?;
            let operands = if self.lex.eat(b'|') { self.denormal_treatment()? } else { results };
            let key = if is_single { "denormal-fp-math-f32" } else { "denormal-fp-math" };
            strings.push((key.into(), [results, operands].join(",")));
            if is_single || !self.lex.eat(b',') {
                return self.lex.expect(b')');
            }
        }
    }

    fn denormal_treatment(&mut self) -> Result<&'static str> {
        let treatment = match self.lex.peek_word() {
            b"ieee" => "ieee",
            b"dynamic" => "dynamic",
            b"preservesign" => "preserve-sign",
            b"positivezero" => "positive-zero",
            _ => return Err(self.lex.expected("a denormal mode")),
        };
        self.lex.word();
        Ok(treatment)
    }

    /// The attributes after a call's arguments. None of them changes what it does.
    #[inline]
    pub fn call_attributes(&mut self) -> Result<()> {
        loop {
            match self.lex.rest() {
                [b'#', b'0'..=b'9', ..] => drop(self.lex.number_after(1)?),
                [b'"', ..] if !self.lex.at_label() => drop(self.string_attribute()?),
                [b'a'..=b'z', ..]
                    if is_function_keyword(self.lex.peek_word()) && !self.lex.at_label() =>
                {
                    self.skip_keyword()?;
                }
                _ => return Ok(()),
            }
        }
    }

    /// A keyword and its arguments, if it has any.
    fn skip_keyword(&mut self) -> Result<()> {
        self.lex.word();
        if self.lex.peek() == b'(' { self.lex.skip_group() } else { Ok(()) }
    }

    /// All between a function's parameters and its body. A declaration's attributes are not kept.
    pub fn function_attributes(&mut self, defined: Option<FuncId>) -> Result<()> {
        let (mut strings, mut align, mut section) = (Strings::new(), None, None);
        let mut inlining = None;
        loop {
            match (self.lex.peek(), defined) {
                (b'#', _) => {
                    let group = self.lex.number_after(1)?;
                    self.tables.attributes.uses.extend(defined.map(|id| (id, group)));
                }
                (b'"', Some(_)) => strings.extend(self.kept_attribute()?),
                (b'"', None) => drop(self.string_attribute()?),
                (b'!', Some(id)) => self.function_attachment(id)?,
                _ => match self.lex.peek_word() {
                    b""
                    | b"define"
                    | b"declare"
                    | b"attributes"
                    | b"target"
                    | b"module"
                    | b"source_filename"
                    | b"uselistorder"
                    | b"uselistorder_bb"
                    | [b'$', ..] => break,
                    b"align" => {
                        align = Some(self.lex.expect_word("align").and_then(|()| self.alignment())?)
                    }
                    b"section" => {
                        section = Some(
                            self.lex.expect_word("section").and_then(|()| self.section_name())?,
                        )
                    }
                    b"partition" => {
                        self.lex.word();
                        self.lex.skip_token()?;
                    }
                    b"personality" | b"gc" | b"prefix" | b"prologue" => {
                        let what = format!("`{}` on a function", self.lex.token());
                        return Err(self.unsupported(self.lex.loc(), &what));
                    }
                    b"denormal_fpenv" => self.denormal_environment(&mut strings)?,
                    // Keywords are hints, and each release of LLVM adds some. With no body to end
                    // them, though, an unknown one is more likely a misspelt directive.
                    b"unnamed_addr" | b"local_unnamed_addr" | b"addrspace" => {
                        self.skip_keyword()?
                    }
                    word if defined.is_some() => {
                        self.note_keyword(word, &mut inlining)?;
                        self.skip_keyword()?
                    }
                    word if is_function_keyword(word) => self.skip_keyword()?,
                    _ => break,
                },
            }
        }
        if let Some(id) = defined {
            let function = &mut self.module.functions[id];
            (function.attributes, function.align, function.symbol.section) =
                (strings, align, section);
            function.inlining = inlining.unwrap_or_default();
        }
        Ok(())
    }

    /// `attributes #N = { ... }`, after its first word.
    pub fn attribute_group(&mut self) -> Result<()> {
        if self.lex.peek() != b'#' {
            return Err(self.lex.expected("`#`"));
        }
        let number = self.lex.number_after(1)?;
        self.lex.expect(b'=')?;
        let attributes = &mut self.tables.attributes;
        attributes.groups.push((number, self.lex.pos()));
        self.lex.skip_group()
    }

    fn group_contents(&mut self, start: usize) -> Result<(Strings, Option<Inlining>)> {
        self.lex = self.lex.at(start);
        self.lex.expect(b'{')?;
        let (mut strings, mut inlining) = (Strings::new(), None);
        while !self.lex.eat(b'}') {
            if self.lex.peek() == b'"' {
                strings.extend(self.kept_attribute()?);
                continue;
            }
            match self.lex.peek_word() {
                b"" => self.lex.skip_token()?,
                b"denormal_fpenv" => self.denormal_environment(&mut strings)?,
                word => {
                    self.note_keyword(word, &mut inlining)?;
                    self.lex.advance(word.len());
                }
            }
        }
        Ok((strings, inlining))
    }

    /// Gives functions the strings of their groups. As in LLVM, a missing group is empty.
    pub fn apply_attributes(&mut self) -> Result<()> {
        self.tables.attributes.groups.sort_by_key(|&(number, _)| number);
        let mut read = HashMap::new();
        let mut total = 0;
        for index in 0..self.tables.attributes.uses.len() {
            let AttributeUses { groups, uses } = &self.tables.attributes;
            let (id, number) = uses[index];
            let Ok(found) = groups.binary_search_by_key(&number, |group| group.0) else { continue };
            if !read.contains_key(&number) {
                read.insert(number, self.group_contents(groups[found].1));
            }
            let (strings, inlining) = match &read[&number] {
                Ok(contents) => contents,
                Err(error) => {
                    let (symbol, error) =
                        (Some(self.module.functions[id].name.clone()), error.clone());
                    self.tolerate(Refusal { symbol, error, linkage: None, is_variable: false })?;
                    continue;
                }
            };
            let function = &mut self.module.functions[id];
            function.attributes.extend_from_slice(strings);
            function.inlining = inlining.unwrap_or(function.inlining);
            let bytes = function.attributes.iter().map(|(key, value)| 4 + key.len() + value.len());
            let bytes: usize = bytes.sum();
            total += bytes;
            if bytes > MAX_STRING_BYTES || total > MAX_IR_BYTES {
                let message = format!(
                    "a function has at most {MAX_STRING_BYTES} bytes of attributes, \
                     and all together {MAX_IR_BYTES}"
                );
                return Err(Error::limit(function.loc, message));
            }
        }
        Ok(())
    }
}
