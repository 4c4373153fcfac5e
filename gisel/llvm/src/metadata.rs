//! Metadata. Nodes are skipped, and only the few that code depends on are read, at the end.

use crate::names::Name;
use crate::parser::Parser;
use gisel::ir::{Entity, Flags, Inst, MemFlags, Operand, op};
use gisel::{Error, FuncId, Loc, Result, Type};

/// A reference to a node: its number, or its place if it is written inline.
#[derive(Clone, Copy)]
enum Node {
    Numbered(u64, Loc),
    Inline(usize),
}

#[derive(Default)]
pub struct MetadataUses {
    /// Each node's number, and where its value starts.
    nodes: Vec<(u64, usize)>,
    accuracies: Vec<(FuncId, Inst, Node)>,
    group_sizes: Vec<(FuncId, Node)>,
    module_flags: Option<Node>,
    /// The highest node that is attached to anything. A file that is cut short lacks it.
    highest: Option<(u64, Loc)>,
}

impl MetadataUses {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.accuracies.clear();
        self.group_sizes.clear();
        self.module_flags = None;
        self.highest = None;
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
            Name::Bare(b"llvm.module.flags") => metadata.module_flags = Some(Node::Inline(pos)),
            _ => {}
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
        let is_common = self.lex.eat_word("!tbaa") || self.lex.eat_word("!dbg");
        let name = if is_common { None } else { Some(self.metadata_name()?) };
        let kind = if let Some(Name::Bare(kind)) = name { kind } else { b"" };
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

    pub fn skip_attachment(&mut self) -> Result<()> {
        self.attachment().map(drop)
    }

    pub fn function_attachment(&mut self, id: FuncId) -> Result<()> {
        if let (b"reqd_work_group_size", node) = self.attachment()? {
            self.tables.metadata.group_sizes.push((id, node));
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
                    (op::G_ATOMICRMW_XCHG..=op::G_ATOMICRMW_FMINIMUM).contains(&opcode)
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

    /// Skips the value after the type `metadata` in a call.
    pub fn skip_metadata_argument(&mut self) -> Result<()> {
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
        let pos = match node {
            Node::Inline(pos) => pos,
            Node::Numbered(number, loc) => self.find_node(number, loc)?,
        };
        self.lex = self.lex.at(pos);
        self.lex.expect(b'!')?;
        self.lex.expect(b'{')
    }

    fn find_node(&self, number: u64, loc: Loc) -> Result<usize> {
        let nodes = &self.tables.metadata.nodes;
        let found = nodes.binary_search_by_key(&number, |node| node.0);
        found.map(|index| nodes[index].1).map_err(|_| self.not_defined(loc))
    }

    pub fn apply_metadata(&mut self) -> Result<()> {
        self.tables.metadata.nodes.sort_unstable();
        if let Some((number, loc)) = self.tables.metadata.highest {
            self.find_node(number, loc)?;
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
            let mut sizes = [0; 3];
            for (size, after) in sizes.iter_mut().zip(*b",,}") {
                self.value_type()?;
                let loc = self.lex.loc();
                *size = u32::try_from(self.lex.number()?).unwrap_or(0);
                if *size == 0 {
                    return Err(Error::invalid(
                        loc,
                        "a work-group size is a positive 32-bit number",
                    ));
                }
                self.lex.expect(after)?;
            }
            self.module.functions[id].required_group_size = Some(sizes);
        }
        self.check_code_object_version()
    }

    /// Hidden arguments lay elsewhere before version 5, so code that reads them would get others.
    fn check_code_object_version(&mut self) -> Result<()> {
        let reads_hidden = || self.module.function_named("llvm.amdgcn.implicitarg.ptr").is_some();
        let Some(flags) = self.tables.metadata.module_flags.filter(|_| reads_hidden()) else {
            return Ok(());
        };
        self.enter_node(flags)?;
        let mut list = self.lex;
        while list.peek() == b'!' && list.digits_at(1).is_some() {
            let loc = list.loc();
            self.enter_node(Node::Numbered(list.number_after(1)?, loc))?;
            list.eat(b',');
            self.value_type()?;
            self.lex.number()?;
            self.lex.expect(b',')?;
            self.lex.expect(b'!')?;
            let loc = self.lex.loc();
            if !self.lex.string()?.ends_with(b"_code_object_version") {
                continue;
            }
            self.lex.expect(b',')?;
            self.value_type()?;
            if self.lex.number()? < 500 {
                let message = "the module reads the hidden arguments of a code object version \
                               before 5; compile it with -mcode-object-version=5";
                return Err(Error::unsupported(loc, message));
            }
        }
        Ok(())
    }
}
