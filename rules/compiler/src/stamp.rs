//! Turns files into statements: drops comments, joins continued lines, and repeats `for` bodies.

use crate::File;
use crate::error::{Error, Errors, Site};
use std::collections::BTreeMap;

const VERSION: &str = "1";
const MAX_LOOP_DEPTH: usize = 8;
const MAX_STATEMENT_BYTES: usize = 4096;
/// Counts each repetition of a body too, so that empty loops are bounded.
const MAX_STATEMENTS: usize = 100_000;

type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub(crate) struct Line {
    pub site: Site,
    pub text: String,
}

impl Line {
    /// The rest of the line, if its first word is `keyword`.
    fn after(&self, keyword: &str) -> Option<&str> {
        let rest = self.text.strip_prefix(keyword)?;
        (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim())
    }

    fn is_row(&self) -> bool {
        self.text.starts_with('|')
    }
}

#[derive(Clone)]
struct Table {
    columns: Vec<String>,
    /// What errors call each row, and its cells.
    rows: Vec<(String, Vec<String>)>,
}

impl Table {
    /// The rows whose cell is one of the words in `COLUMN = WORD...`.
    fn filtered(mut self, condition: &str) -> std::result::Result<Table, String> {
        let (column, words) = condition.split_once('=').ok_or("expected `COLUMN = WORD...`")?;
        let index = self.columns.iter().position(|own| own == column.trim());
        let index = index.ok_or_else(|| format!("the table has no column `{}`", column.trim()))?;
        self.rows.retain(|(_, cells)| words.split_whitespace().any(|word| word == cells[index]));
        Ok(self)
    }
}

/// Replaces each `$(2*3+1)` by its value.
fn evaluate(text: &str) -> Option<String> {
    let product = |term: &str| {
        term.split('*').try_fold(1u64, |all, factor| all.checked_mul(factor.trim().parse().ok()?))
    };
    let mut pieces = text.split("$(");
    let mut output = pieces.next()?.to_string();
    for piece in pieces {
        let (sum, rest) = piece.split_once(')')?;
        let sum = sum.split('+').try_fold(0u64, |all, term| all.checked_add(product(term)?))?;
        output.extend([&sum.to_string(), rest]);
    }
    Some(output)
}

pub(crate) fn expand(files: &[File]) -> std::result::Result<Vec<Line>, Errors> {
    let mut stamper = Stamper::default();
    let files = Errors::gather(files.iter().map(|file| stamper.take_tables(&read(file)?)))?;
    Errors::gather(files.iter().map(|lines| stamper.stamp(lines)))?;
    Ok(stamper.output)
}

/// The statements after the version.
fn read(file: &File) -> Result<Vec<Line>> {
    let site = |line| Site { file: file.name.into(), line, rows: Vec::new() };
    let mut lines: Vec<Line> = Vec::new();
    for (number, text) in (1..).zip(file.text.trim_start_matches('\u{feff}').lines()) {
        let text = text.split('#').next().unwrap_or_default().trim();
        let line = Line { site: site(number), text: text.into() };
        let continues =
            text.starts_with("=>") || text.starts_with(';') || line.after("if").is_some();
        match lines.last_mut() {
            _ if text.is_empty() => {}
            Some(last)
                if continues || last.text.ends_with([',', ';']) || last.text.ends_with("=>") =>
            {
                last.text.push(' ');
                last.text.push_str(text);
            }
            _ => lines.push(line),
        }
    }
    let first = lines.first().map_or(site(1), |line| line.site.clone());
    match lines.first().and_then(|line| line.after("version")) {
        Some(VERSION) => Ok(lines.split_off(1)),
        Some(other) => Err(first.error(format!("version `{other}` is unknown; this is {VERSION}"))),
        None => Err(first.error(format!("a rule file starts with `version {VERSION}`"))),
    }
}

/// Takes the table that follows `head` off the front of `lines`.
fn take_table(head: &Line, lines: &mut &[Line]) -> Result<Table> {
    let (rows, rest) = lines.split_at(lines.iter().take_while(|line| line.is_row()).count());
    *lines = rest;
    let cells = |line: &Line| -> Vec<String> {
        let inner = line.text[1..].strip_suffix('|').unwrap_or(&line.text[1..]);
        inner.split('|').map(|cell| cell.trim().into()).collect()
    };
    let [header, rows @ ..] = rows else {
        return Err(head.site.error("expected a table, starting with `| column | ... |`"));
    };
    let mut table = Table { columns: cells(header), rows: Vec::new() };
    for row in rows {
        let (cells, columns) = (cells(row), table.columns.len());
        if cells.len() != columns {
            let why = format!("the row has {} cells, and its table {columns} columns", cells.len());
            return Err(row.site.error(why));
        }
        table.rows.push((format!("the row at {}", row.site), cells));
    }
    Ok(table)
}

#[derive(Default)]
struct Stamper {
    tables: BTreeMap<String, Table>,
    /// The cells of the enclosing loops' current rows, by column, innermost last.
    cells: Vec<(String, String)>,
    rows: Vec<String>,
    spent: usize,
    output: Vec<Line>,
}

impl Stamper {
    /// Records the named tables, and returns the other lines.
    fn take_tables(&mut self, mut lines: &[Line]) -> Result<Vec<Line>> {
        let mut others = Vec::new();
        while let Some(line) = lines.split_off_first() {
            let Some(name) = line.after("table") else {
                others.push(line.clone());
                continue;
            };
            if self.tables.insert(name.into(), take_table(line, &mut lines)?).is_some() {
                return Err(line.site.error(format!("the table `{name}` is declared twice")));
            }
        }
        Ok(others)
    }

    fn stamp(&mut self, mut lines: &[Line]) -> Result<()> {
        while let Some(line) = lines.split_off_first() {
            let site = Site { rows: self.rows.clone(), ..line.site.clone() };
            let line = Line { text: self.substitute(&site, &line.text)?, site };
            self.spend(&line.site)?;
            if let Some(source) = line.after("for") {
                let table = self.table(&line, source, &mut lines)?;
                let body = take_body(&line, &mut lines)?;
                self.repeat(&line.site, &table, body)?;
            } else if line.text == "end" {
                return Err(line.site.error("this `end` has no `for`"));
            } else if line.is_row() {
                return Err(line.site.error("this row is in no table"));
            } else if !line.text.is_empty() {
                self.output.push(line);
            }
        }
        Ok(())
    }

    /// The rows that a `for` runs through.
    fn table(&self, head: &Line, source: &str, lines: &mut &[Line]) -> Result<Table> {
        if let Some((name, conditions)) = source.split_once(" where ")
            && let Some(table) = self.tables.get(name.trim())
        {
            return conditions.split(',').try_fold(table.clone(), |table, condition| {
                table.filtered(condition).map_err(|why| head.site.error(why))
            });
        }
        match source.split_whitespace().collect::<Vec<_>>()[..] {
            [] => take_table(head, lines),
            [name] => (self.tables.get(name).cloned())
                .ok_or_else(|| head.site.error(format!("there is no table `{name}`"))),
            [name, "where", ..] => Err(head.site.error(format!("there is no table `{name}`"))),
            [column, "in", ref words @ ..] => Ok(Table {
                columns: vec![column.into()],
                rows: words.iter().map(|&w| (format!("{column} = {w}"), vec![w.into()])).collect(),
            }),
            _ => Err(head.site.error("expected `for`, `for TABLE` or `for NAME in WORD...`")),
        }
    }

    fn repeat(&mut self, site: &Site, table: &Table, body: &[Line]) -> Result<()> {
        if self.rows.len() == MAX_LOOP_DEPTH {
            return Err(site.error(format!("loops nest more than {MAX_LOOP_DEPTH} deep")));
        }
        let outer = self.cells.len();
        for (name, cells) in &table.rows {
            self.spend(site)?;
            let cells = cells.iter().map(|cell| self.substitute(site, cell));
            let cells = cells.collect::<Result<Vec<_>>>()?;
            self.cells.extend(table.columns.iter().cloned().zip(cells));
            self.rows.push(name.clone());
            let stamped = self.stamp(body);
            self.rows.pop();
            self.cells.truncate(outer);
            stamped?;
        }
        Ok(())
    }

    fn spend(&mut self, site: &Site) -> Result<()> {
        self.spent += 1;
        if self.spent > MAX_STATEMENTS {
            return Err(site.error(format!("stamping gives more than {MAX_STATEMENTS} statements")));
        }
        Ok(())
    }

    fn substitute(&self, site: &Site, text: &str) -> Result<String> {
        let mut pieces = text.split('$');
        let mut output = pieces.next().unwrap_or_default().to_string();
        for piece in pieces {
            if piece.starts_with('(') {
                output.extend(["$", piece]);
                continue;
            }
            let braced = piece.strip_prefix('{').and_then(|piece| piece.split_once('}'));
            let word_end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let (name, rest) = braced.unwrap_or(piece.split_at(word_end.unwrap_or(piece.len())));
            let Some((_, cell)) = self.cells.iter().rfind(|(column, _)| column == name) else {
                return Err(site.error(format!("no enclosing `for` has a column `{name}`")));
            };
            output.extend([cell, rest]);
            if output.len() > MAX_STATEMENT_BYTES {
                break;
            }
        }
        if output.len() > MAX_STATEMENT_BYTES {
            return Err(site.error(format!("a statement has at most {MAX_STATEMENT_BYTES} bytes")));
        }
        evaluate(output.trim())
            .ok_or_else(|| site.error("`$(...)` takes a sum of products of whole numbers"))
    }
}

/// Takes a loop's body, and its `end`, off the front of `lines`.
fn take_body<'a>(head: &Line, lines: &mut &'a [Line]) -> Result<&'a [Line]> {
    let mut depth = 1;
    let end = lines.iter().position(|line| {
        depth += i32::from(line.after("for").is_some()) - i32::from(line.text == "end");
        depth == 0
    });
    let end = end.ok_or_else(|| head.site.error("this `for` has no `end`"))?;
    let body = &lines[..end];
    *lines = &lines[end + 1..];
    Ok(body)
}
