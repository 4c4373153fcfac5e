//! Metadata. Nodes are skipped, and only the few that code depends on are read, at the end.

use crate::cursor::Cursor;
use crate::names::{Name, unescape};
use crate::parser::Parser;
use gisel::ir::{
    Align, Annotation, Entity, FenceScope, Flags, Function, Inst, MemFlags, Metadata, MetadataNode,
    Operand, Treatment, UnrollHint, op,
};
use gisel::limits::MAX_IR_BYTES;
use gisel::{Error, FuncId, GlobalId, Loc, Result, Type};
use hashbrown::hash_map::{Entry, HashMap};
use smallvec::SmallVec;
use std::sync::Arc;

/// A reference to a node: its number, or its place if it is written inline.
#[derive(Clone, Copy)]
pub enum Node {
    Numbered(u64, Loc),
    Inline(usize),
}

impl Node {
    /// The one that starts here.
    pub fn at(lex: Cursor) -> Node {
        match lex.digits_at(1) {
            Some((number, _)) => Node::Numbered(number, lex.loc()),
            None => Node::Inline(lex.pos()),
        }
    }
}

#[derive(Default)]
pub struct MetadataUses {
    /// Each node's number, and where its value starts.
    nodes: Vec<(u64, usize)>,
    loops: Vec<(FuncId, Inst, Node)>,
    accuracies: Vec<(FuncId, Inst, Node)>,
    /// The fences that have `!mmra`.
    fences: Vec<(FuncId, Inst, Node)>,
    group_sizes: Vec<(FuncId, Node)>,
    addresses: Vec<(GlobalId, Node)>,
    /// The other attachments of functions that the target honours.
    attached: Vec<(FuncId, &'static str, Node)>,
    /// The named metadata that it honours, and where each list starts.
    named: Vec<(&'static str, usize)>,
    /// The highest node that is attached to anything. A file that is cut short lacks it.
    highest: Option<(u64, Loc)>,
    /// The strings among the arguments of the current call, each after a `!`.
    words: Vec<u8>,
    /// Where the last metadata argument starts.
    last_argument: usize,
    /// Whether a callee's name waits for the string in a node.
    has_register_names: bool,
}

#[derive(Default)]
struct ReadNodes {
    /// By where they start: each one's operands, and the length of its text.
    nodes: HashMap<usize, (Arc<[Metadata]>, usize)>,
    /// The sum of those lengths over all uses.
    bytes: usize,
}

impl MetadataUses {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.loops.clear();
        self.accuracies.clear();
        self.fences.clear();
        self.group_sizes.clear();
        self.addresses.clear();
        self.attached.clear();
        self.named.clear();
        self.highest = None;
        self.words.clear();
        self.has_register_names = false;
        self.last_argument = 0;
    }

    /// Forgets those of a function whose reading has just failed.
    pub fn forget_instructions_of(&mut self, id: FuncId) {
        for list in [&mut self.loops, &mut self.accuracies, &mut self.fences] {
            while list.pop_if(|last| last.0 == id).is_some() {}
        }
        self.words.clear();
    }
}

impl<'a> Parser<'a> {
    /// `!name = ...` or `!N = ...`
    pub fn metadata_definition(&mut self) -> Result<()> {
        let name = self.metadata_name()?;
        self.lex.expect(b'=')?;
        self.lex.eat_word("distinct");
        let (metadata, pos) = (&mut self.tables.metadata, self.lex.pos());
        match name {
            Name::Number(number) => metadata.nodes.push((number, pos)),
            Name::Bare(name) => {
                let rows = self.dialect.annotations.named_metadata;
                let row = Annotation::find(rows, Treatment::Honoured, name);
                metadata.named.extend(row.map(|(_, kind)| (kind, pos)));
            }
            Name::Quoted(_) => {}
        }
        self.skip_node()
    }

    /// The name after a `!`.
    #[inline]
    fn metadata_name(&mut self) -> Result<Name<'a>> {
        if self.lex.peek() != b'!' {
            return Err(self.lex.expected("metadata"));
        }
        let name = self.lex.name_after(1)?;
        while self.lex.eat(b'\\') {
            self.lex.word();
        }
        Ok(name)
    }

    /// `!{...}` or `!Kind(...)`
    fn skip_node(&mut self) -> Result<()> {
        self.lex.expect(b'!')?;
        self.lex.word();
        self.lex.skip_group()
    }

    /// `!kind !node`. A kind that is known not to matter may come back empty.
    #[inline]
    fn attachment(&mut self) -> Result<(&'a [u8], Node)> {
        let kind = if self.lex.eat_word("!tbaa") {
            &[]
        } else if self.lex.eat_word("!dbg") {
            if self.debug_uses.is_some() {
                self.note_debug_use();
            }
            &[][..]
        } else if let Name::Bare(kind) = self.metadata_name()? {
            kind
        } else {
            &[]
        };
        let (pos, loc) = (self.lex.pos(), self.lex.loc());
        if self.lex.peek() == b'!'
            && let Some((number, len)) = self.lex.digits_at(1)
        {
            self.lex.advance(1 + len);
            let highest = &mut self.tables.metadata.highest;
            if highest.is_none_or(|(highest, _)| number > highest) {
                *highest = Some((number, loc));
            }
            return Ok((kind, Node::Numbered(number, loc)));
        }
        self.skip_node()?;
        Ok((kind, Node::Inline(pos)))
    }

    #[cold]
    fn note_debug_use(&mut self) {
        let text = self.loc..=self.lex.loc();
        self.debug_uses.iter_mut().for_each(|uses| uses.push((text.clone(), Node::at(self.lex))));
    }

    pub fn skip_attachment(&mut self) -> Result<()> {
        self.attachment().map(drop)
    }

    pub fn function_attachment(&mut self, id: FuncId) -> Result<()> {
        let (loc, rows) = (self.lex.loc(), self.dialect.annotations.function_metadata);
        let (kind, node) = self.attachment()?;
        if kind == b"reqd_work_group_size" {
            self.tables.metadata.group_sizes.push((id, node));
        } else if let Some((_, kind)) = Annotation::find(rows, Treatment::Honoured, kind) {
            if self.module.functions[id].convention.is_entry {
                self.tables.metadata.attached.push((id, kind, node));
            }
        } else {
            Annotation::check(rows, kind, loc)?;
        }
        Ok(())
    }

    pub fn global_attachment(&mut self, id: Option<GlobalId>) -> Result<()> {
        if let ((b"absolute_symbol", node), Some(id)) = (self.attachment()?, id) {
            self.tables.metadata.addresses.push((id, node));
        }
        Ok(())
    }

    /// The attachments of the statement that made the instructions from `first` on.
    pub fn attachments(&mut self, first: usize) -> Result<()> {
        while self.lex.eat(b',') || self.lex.peek() == b'!' {
            let (kind, node) = self.attachment()?;
            let flags = match kind {
                b"" => continue,
                b"nontemporal" => MemFlags::NON_TEMPORAL,
                b"invariant.load" => MemFlags::INVARIANT,
                b"amdgpu.no.fine.grained.memory" => MemFlags::COARSE_GRAINED,
                b"amdgpu.no.remote.memory" => MemFlags::NOT_REMOTE,
                b"amdgpu.ignore.denormal.mode" => MemFlags::MAY_FLUSH,
                b"fpmath" if self.body.inst_count() > first => {
                    let inst = Inst::new(self.body.inst_count() - 1);
                    self.tables.metadata.accuracies.push((self.function, inst, node));
                    continue;
                }
                b"llvm.loop" if self.body.inst_count() > first => {
                    let inst = Inst::new(self.body.inst_count() - 1);
                    if matches!(self.body.opcode(inst), op::G_BR | op::G_BRCOND) {
                        self.tables.metadata.loops.push((self.function, inst, node));
                    }
                    continue;
                }
                b"mmra" if self.body.inst_count() > first => {
                    let inst = Inst::new(self.body.inst_count() - 1);
                    if self.body.opcode(inst) == op::G_FENCE {
                        self.tables.metadata.fences.push((self.function, inst, node));
                    }
                    continue;
                }
                // It speaks of the time since the function started, so it must not be inlined.
                _ if kind.ends_with(b".noclobber")
                    && self.module.functions[self.function].convention.is_entry =>
                {
                    MemFlags::UNCLOBBERED
                }
                _ => continue,
            };
            for inst in (first..self.body.inst_count()).map(Inst::new) {
                let opcode = self.body.opcode(inst);
                let applies = if flags.intersects(MemFlags::ATOMIC_PROMISES) {
                    op::is_atomic_rmw(opcode)
                } else {
                    opcode == op::G_LOAD || opcode == op::G_STORE && flags == MemFlags::NON_TEMPORAL
                };
                if applies && let Some(Operand::Mem(mem)) = self.body.uses_mut(inst).last_mut() {
                    mem.flags |= flags;
                }
            }
        }
        Ok(())
    }

    /// The name of an intrinsic, followed by what its call says in metadata and in the `align` of a
    /// masked access, each word after a `!`. `None` if that is nothing.
    #[inline]
    pub fn name_with_words(&mut self, name: &[u8], aligns: [Align; 2]) -> Result<Option<Vec<u8>>> {
        let may_have_words = matches!(name.get(..7), Some(b"llvm.ma" | b"llvm.re" | b"llvm.wr"));
        if self.tables.metadata.words.is_empty() && !may_have_words {
            return Ok(None);
        }
        let mut words = std::mem::take(&mut self.tables.metadata.words);
        let registers =
            ["llvm.read_register", "llvm.read_volatile_register", "llvm.write_register"];
        if name.starts_with(b"llvm.masked.") {
            words.extend(format!("!align.{}", aligns[0].max(aligns[1]).bytes()).bytes());
        } else if registers.iter().any(|it| name.starts_with(it.as_bytes())) {
            let argument = self.lex.at(self.tables.metadata.last_argument);
            if let Some((number, _)) = argument.digits_at(1) {
                words.extend(format!("!!{number}").bytes());
                self.tables.metadata.has_register_names = true;
            } else {
                let after = self.lex;
                words = [b"!", self.only_string(Node::Inline(argument.pos()))?].concat();
                self.lex = after;
            }
        }
        Ok((name.starts_with(b"llvm.") && !words.is_empty()).then(|| [name, &words, b"!"].concat()))
    }

    /// Whether the operand bundles here are one convergence token, which changes no code.
    pub fn at_convergence_bundle(&self) -> bool {
        let mut bundles = self.lex;
        bundles.eat(b'[')
            && bundles.eat_word("\"convergencectrl\"")
            && bundles.skip_group().is_ok()
            && bundles.peek() == b']'
    }

    /// The string in `!{!"text"}`.
    fn only_string(&mut self, node: Node) -> Result<&'a [u8]> {
        self.enter_node(node)?;
        self.lex.expect(b'!')?;
        self.lex.string()
    }

    /// Puts each register's name between the two `!` that stand before the number of its node.
    fn apply_register_names(&mut self) -> Result<()> {
        for id in self.module.function_ids().to_vec() {
            let Function { name, loc, .. } = &self.module.functions[id];
            let Some((stem, rest)) = name.split_once("!!") else { continue };
            let number = rest.split('!').next().and_then(|number| number.parse().ok());
            if let Some(number) = number.filter(|_| stem.starts_with("llvm.")) {
                let (place, node) = (stem.len() + 1, Node::Numbered(number, *loc));
                let register = String::from_utf8_lossy(self.only_string(node)?);
                self.module.functions[id].name.insert_str(place, &register);
            }
        }
        Ok(())
    }

    /// Skips the value after the type `metadata` in a call, but keeps a string.
    pub fn skip_metadata_argument(&mut self) -> Result<()> {
        self.tables.metadata.last_argument = self.lex.pos();
        if self.lex.rest().starts_with(b"!\"") {
            self.lex.expect(b'!')?;
            let word = self.lex.string()?.iter().filter(|byte| byte.is_ascii_graphic());
            self.tables.metadata.words.extend(b"!".iter().chain(word));
        }
        let mut open_vectors = 0usize;
        loop {
            match self.lex.peek() {
                b',' | b')' if open_vectors == 0 => return Ok(()),
                b'(' | b'[' | b'{' => self.lex.skip_group()?,
                next => {
                    open_vectors += usize::from(next == b'<');
                    open_vectors = open_vectors.saturating_sub(usize::from(next == b'>'));
                    self.lex.skip_token()?;
                }
            }
        }
    }

    /// Moves the cursor to a node's first element.
    fn enter_node(&mut self, node: Node) -> Result<()> {
        self.lex = self.lex.at(self.node_start(node)?);
        self.lex.expect(b'!')?;
        self.lex.expect(b'{')
    }

    pub fn node_start(&self, node: Node) -> Result<usize> {
        match node {
            Node::Inline(pos) => Ok(pos),
            Node::Numbered(number, loc) => self.find_node(number, loc),
        }
    }

    fn find_node(&self, number: u64, loc: Loc) -> Result<usize> {
        let nodes = &self.tables.metadata.nodes;
        let found = nodes.binary_search_by_key(&number, |node| node.0);
        found.map(|index| nodes[index].1).map_err(|_| self.not_defined(loc))
    }

    /// The address space that a fence's one tag confines it to. With several tags, it orders all.
    fn fenced_space(&mut self, node: Node) -> Result<Option<u8>> {
        self.enter_node(node)?;
        let is_tag = self.lex.eat(b'!') && self.lex.peek() == b'"';
        if !is_tag || !self.lex.string()?.ends_with(b"-synchronize-as") {
            return Ok(None);
        }
        self.lex.expect(b',')?;
        self.lex.expect(b'!')?;
        let name = self.lex.string()?;
        Ok(self.dialect.spaces.iter().position(|it| it.name.as_bytes() == name).map(|it| it as u8))
    }

    /// The first hint on unrolling among a loop's properties.
    fn unroll_hint(&mut self, node: Node) -> Result<Option<UnrollHint>> {
        /// Many branches may name one node, so only its start is read.
        const MAX_PROPERTIES: usize = 16;
        self.enter_node(node)?;
        let mut list = self.lex;
        for _ in 0..MAX_PROPERTIES {
            if list.peek() != b'!' || list.digits_at(1).is_none() {
                break;
            }
            let loc = list.loc();
            self.lex = self.lex.at(self.find_node(list.number_after(1)?, loc)?);
            list.eat(b',');
            if !b"!{!".iter().all(|&byte| self.lex.eat(byte)) {
                continue;
            }
            if self.lex.eat_word("\"llvm.loop.unroll.disable\"") {
                return Ok(Some(UnrollHint::DISABLE));
            } else if self.lex.eat_word("\"llvm.loop.unroll.full\"")
                || self.lex.eat_word("\"llvm.loop.unroll.enable\"")
            {
                return Ok(Some(UnrollHint::FULL));
            } else if self.lex.eat_word("\"llvm.loop.unroll.count\"") {
                self.lex.expect(b',')?;
                self.value_type()?;
                return Ok(Some(UnrollHint::new(self.lex.number()?)));
            }
        }
        Ok(None)
    }

    pub fn apply_metadata(&mut self) -> Result<()> {
        self.tables.metadata.nodes.sort_unstable();
        if let Some((number, loc)) = self.tables.metadata.highest {
            self.find_node(number, loc)?;
        }
        for index in 0..self.tables.metadata.loops.len() {
            let (id, branch, node) = self.tables.metadata.loops[index];
            if let Some(hint) = self.unroll_hint(node)? {
                self.module.functions[id].body.set_flags(branch, hint.flags());
            }
        }
        for index in 0..self.tables.metadata.fences.len() {
            let (id, fence, node) = self.tables.metadata.fences[index];
            let only = self.fenced_space(node)?;
            let scope = &mut self.module.functions[id].body.uses_mut(fence)[1];
            *scope = FenceScope { only, ..FenceScope::of(scope.imm()) }.into();
        }
        for index in 0..self.tables.metadata.accuracies.len() {
            let (id, inst, node) = self.tables.metadata.accuracies[index];
            self.enter_node(node)?;
            self.lex.expect_word("float")?;
            let ulps = f32::from_bits(self.lex.float(Type::F32)? as u32);
            let body = &mut self.module.functions[id].body;
            let mut flags = body.flags(inst);
            flags.set(Flags::ULP1, ulps >= 1.0);
            flags.set(Flags::ULP2_5, ulps >= 2.5);
            body.set_flags(inst, flags);
        }
        for index in 0..self.tables.metadata.group_sizes.len() {
            let (id, node) = self.tables.metadata.group_sizes[index];
            self.enter_node(node)?;
            let (loc, mut sizes) = (self.lex.loc(), SmallVec::<[u32; 3]>::new());
            while self.lex.next_item(b'}', sizes.is_empty())? {
                self.value_type()?;
                sizes.push(u32::try_from(self.lex.number()?).unwrap_or(0));
            }
            if sizes.contains(&0) {
                return Err(self.unsupported(loc, "a work-group size that is zero or past 32 bits"));
            }
            // As in LLVM, a list of another length requires nothing.
            self.module.functions[id].required_group_size = sizes[..].try_into().ok();
        }
        if self.tables.metadata.has_register_names {
            self.apply_register_names()?;
        }
        self.apply_addresses()?;
        self.apply_attachments()?;
        self.apply_named_metadata()
    }

    fn apply_addresses(&mut self) -> Result<()> {
        for index in 0..self.tables.metadata.addresses.len() {
            let (id, node) = self.tables.metadata.addresses[index];
            self.enter_node(node)?;
            let loc = self.lex.loc();
            let address = match self.node_operands()?[..] {
                [Metadata::Int(_, low), Metadata::Int(_, end)] if end.wrapping_sub(low) == 1 => low,
                _ => {
                    return Err(
                        self.unsupported(loc, "an `!absolute_symbol` of more than one address")
                    );
                }
            };
            self.module.globals[id].address = Some(address);
        }
        Ok(())
    }

    fn apply_attachments(&mut self) -> Result<()> {
        let mut read = ReadNodes::default();
        for index in 0..self.tables.metadata.attached.len() {
            let (id, kind, node) = self.tables.metadata.attached[index];
            self.enter_node(node)?;
            let node = self.kept_node(kind, &mut read)?;
            self.module.functions[id].metadata.push(node);
        }
        Ok(())
    }

    fn apply_named_metadata(&mut self) -> Result<()> {
        let mut read = ReadNodes::default();
        for index in 0..self.tables.metadata.named.len() {
            let (kind, pos) = self.tables.metadata.named[index];
            self.enter_node(Node::Inline(pos))?;
            let (mut list, mut is_first) = (self.lex, true);
            while list.next_item(b'}', std::mem::take(&mut is_first))? {
                let loc = list.loc();
                self.enter_node(Node::Numbered(list.number_after(1)?, loc))?;
                if kind != MetadataNode::MODULE_FLAG || self.is_honoured_flag()? {
                    let node = self.kept_node(kind, &mut read)?;
                    self.module.metadata.push(node);
                }
            }
        }
        Ok(())
    }

    /// Whether the target honours the module flag whose operands start here.
    fn is_honoured_flag(&self) -> Result<bool> {
        let mut lex = self.lex;
        lex.word();
        lex.number()?;
        lex.expect(b',')?;
        lex.expect(b'!')?;
        let rows = self.dialect.annotations.module_flags;
        Ok(Annotation::find(rows, Treatment::Honoured, lex.string()?).is_some())
    }

    /// The node whose operands start here. Each is read once, however often it is used.
    fn kept_node(&mut self, kind: &'static str, read: &mut ReadNodes) -> Result<MetadataNode> {
        let (pos, loc) = (self.lex.pos(), self.lex.loc());
        let (operands, bytes) = match read.nodes.entry(pos) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(room) => {
                room.insert((self.node_operands()?.into(), self.lex.pos() - pos))
            }
        };
        // The output spells a node out at each use.
        read.bytes += *bytes;
        if read.bytes > MAX_IR_BYTES {
            let message = format!("a module uses at most {MAX_IR_BYTES} bytes of metadata");
            return Err(Error::limit(loc, message));
        }
        Ok(MetadataNode { kind, loc, operands: operands.clone() })
    }

    /// The operands of a node, after its opening brace.
    fn node_operands(&mut self) -> Result<Vec<Metadata>> {
        let mut operands = Vec::new();
        while self.lex.next_item(b'}', operands.is_empty())? {
            if self.lex.eat(b'!') {
                operands.push(Metadata::String(unescape(self.lex.string()?).into()));
                continue;
            }
            let ty = self.value_type()?;
            operands.push(match self.fill_keyword() {
                Some(_) => Metadata::Poison(ty),
                None if ty.is_int() && !ty.is_vector() && ty.bits() <= 64 => {
                    Metadata::Int(ty, self.lex.integer(ty.bits())?)
                }
                None => {
                    return Err(
                        self.unsupported(self.lex.loc(), "this kind of value in this metadata")
                    );
                }
            });
        }
        Ok(operands)
    }
}
