//! Keeps the parser's recursion shallow in constant expressions, however deep they are.
//!
//! Past a few levels, an expression is first scanned for those inside it. They are read innermost
//! first, so each finds its operands already read.

use crate::instructions::starts_expression;
use crate::locals::Value;
use crate::parser::Parser;
use crate::types::too_deep;
use gisel::Result;
use gisel::limits::MAX_NESTING;
use hashbrown::HashMap;

/// The levels of constants that are read by plain recursion. Front ends write no more.
const RECURSIVE_LEVELS: usize = 3;

/// The expressions that were read ahead, by where they start: each one's value and its end.
pub type Expressions = HashMap<usize, (Value, usize)>;

impl Parser<'_> {
    /// A constant expression, if one starts here.
    pub fn constant_expression(&mut self) -> Result<Option<Value>> {
        if self.depth <= RECURSIVE_LEVELS || !starts_expression(self.lex.peek_word()) {
            return self.parse_expression();
        }
        let start = self.lex.pos();
        if !self.tables.expressions.contains_key(&start) {
            self.read_innermost_first()?;
        }
        let read = self.tables.expressions.remove(&start);
        let (value, end) =
            read.ok_or_else(|| self.lex.at(start).expected("a constant expression"))?;
        self.lex = self.lex.at(end);
        Ok(Some(value))
    }

    #[cold]
    #[inline(never)]
    fn read_innermost_first(&mut self) -> Result<()> {
        let mut scan = self.lex;
        // For each open parenthesis, where its expression starts, if it belongs to one.
        let mut open: Vec<Option<usize>> = Vec::new();
        let mut keyword = None;
        loop {
            match (scan.peek(), scan.peek_word()) {
                (b'%' | b'@', _) => drop(scan.name_after(1)?),
                (_, b"inrange" | b"addrspace") => {
                    scan.word();
                    if scan.peek() == b'(' {
                        scan.skip_group()?;
                    }
                }
                (b'(', _) if self.depth + open.len() > MAX_NESTING => {
                    return Err(too_deep(scan.loc()));
                }
                (b'(', _) => {
                    open.push(keyword.take());
                    scan.advance(1);
                }
                (b')', _) => {
                    scan.advance(1);
                    if let Some(start) = open.pop().flatten() {
                        self.lex = scan.at(start);
                        let read =
                            self.parse_expression()?.map(|value| (start, (value, self.lex.pos())));
                        self.tables.expressions.extend(read);
                    }
                    if open.is_empty() {
                        return Ok(());
                    }
                }
                (_, word) => {
                    if starts_expression(word) && keyword.replace(scan.pos()).is_some() {
                        return Err(scan.expected("`(`"));
                    }
                    scan.skip_token()?;
                }
            }
        }
    }
}
