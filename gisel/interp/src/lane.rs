//! One lane's run: control flow, calls, and the choice of what executes each opcode.

use crate::access::Access;
use crate::calls::Call;
use crate::frame::{Frame, Layout};
use crate::machine::MAX_MEMORY;
use crate::{Cause, Cooperation, Fault, Host, Machine, Memory, Operation, Region, Scalar, Value};
use dashu_int::UBig;
use gisel::Type;
use gisel::ir::{Block, MemOperand, Opcode, ParamFlags, Props, SideTable, op};
use smallvec::SmallVec;
use std::rc::Rc;

const MAX_CALL_DEPTH: usize = 1024;
/// Elements in the registers of all the lanes that have started and not ended.
const MAX_ELEMENTS: usize = 1 << 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Unstarted,
    Running,
    Waiting(Cooperation),
    Ended(Vec<Value>),
}

pub(crate) struct Lane<'m> {
    pub number: usize,
    pub state: State,
    pub frames: Vec<Frame<'m>>,
    pub stack: Memory,
}

/// What follows an instruction.
enum Next {
    Continue,
    /// Lets the other lanes run: this one may be waiting for what they write.
    Yield,
    Wait(Cooperation),
    Jump(Block),
    Call(Call),
    Return(Vec<Value>),
}

impl<'m> Machine<'m> {
    /// Runs a lane until it ends, waits or yields.
    pub(crate) fn advance(&mut self, host: &dyn Host, lane: &mut Lane<'m>) -> Result<(), Fault> {
        let mut results = std::mem::take(&mut self.results);
        while let Some(frame) = lane.frames.last_mut() {
            let operation = self.operation(host, frame, lane.number);
            let located = |cause| Fault { cause, site: Some(Box::new(operation.site())) };
            let next = self.step(&operation, &mut lane.stack, &mut results).map_err(located)?;
            if let Next::Wait(cooperation) = next {
                lane.state = State::Waiting(cooperation);
                break;
            }
            self.record(&operation, &mut results);
            match next {
                Next::Jump(target) => {
                    frame.complete(&mut results.drain(..));
                    self.jump(host, frame, lane.number, target, &mut results);
                }
                Next::Call(call) => {
                    if let Err(cause) = self.enter(host, lane, call) {
                        let caller = lane.frames.last();
                        let site =
                            |frame| Box::new(self.operation(host, frame, lane.number).site());
                        return Err(Fault { cause, site: caller.map(site) });
                    }
                }
                Next::Return(values) => self.leave(lane, values),
                _ => {
                    frame.complete(&mut results.drain(..));
                    if let Next::Yield = next {
                        break;
                    }
                }
            }
        }
        self.results = results;
        Ok(())
    }

    fn step(
        &mut self,
        operation: &Operation,
        stack: &mut Memory,
        results: &mut Vec<Scalar>,
    ) -> Result<Next, Cause> {
        self.steps += 1;
        if self.steps > self.step_limit {
            return Err(Cause::StepLimit(self.step_limit));
        }
        let (body, frame) = (operation.body(), operation.frame);
        let (opcode, uses) = (operation.opcode(), operation.uses());
        let width = || operation.result_ty(0).element_bits();
        let values = || body.used_regs(operation.inst).map(|reg| frame.value(reg));
        let branch = |yes: usize, no: usize| {
            let holds = operation.defined(0, "branch condition")? == 1;
            Ok(Next::Jump(uses[if holds { yes } else { no }].block()))
        };
        match opcode {
            op::COPY | op::G_LANE_COPY => results.extend_from_slice(operation.value(0)),
            op::G_MASK_MERGE => results.extend_from_slice(operation.value(1)),
            op::G_IMPLICIT_DEF => {
                results.resize(operation.result_ty(0).lanes() as usize, Scalar::undefined(width()));
            }
            op::G_CONSTANT | op::G_FCONSTANT => results.push(match uses {
                [word] => Scalar::new(width(), word.imm() as u64),
                _ => {
                    let bytes: SmallVec<[u8; 128]> =
                        uses.iter().flat_map(|word| word.imm().to_le_bytes()).collect();
                    Scalar::partial(width(), UBig::from_le_bytes(&bytes), UBig::ZERO)
                }
            }),
            op::G_ARGUMENT | op::G_ARGUMENT_WORD => match frame
                .arguments
                .get(uses[0].imm() as usize)
            {
                Some(value) if value.ty == operation.result_ty(0) => {
                    results.extend_from_slice(&value.elements);
                }
                _ => return Err(Cause::Unsupported("no argument of this type was given".into())),
            },
            op::G_FRAME_INDEX => results.push(Scalar::new(width(), frame.slots[uses[0].slot()])),
            op::G_GLOBAL_VALUE => {
                results.push(Scalar::new(width(), self.global(uses[0].global())?))
            }
            op::G_DIVERGE_BREAK => {
                results.push(operation.scalar(0).monotonic(operation.scalar(1), |a, b| a | b));
            }
            op::G_FENCE | op::G_RECONVERGE => {}
            op::INLINEASM | op::INLINEASM_PURE => operation.empty_assembly(results)?,
            op::G_STRICT_COPY => results.extend_from_slice(operation.value(0)),
            op::G_TRAP => return Err(Cause::Trap),
            op::G_UNREACHABLE => return Err(Cause::Unreachable),
            op::G_BR => return Ok(Next::Jump(uses[0].block())),
            op::G_BRCOND => return branch(1, 2),
            op::G_DIVERGE_LOOP => return branch(2, 1),
            op::G_DIVERGE_IF | op::G_DIVERGE_ELSE => {
                results.push(operation.scalar(0).not());
                return branch(1, 2);
            }
            op::G_SWITCH => {
                operation.defined(0, "switch value")?;
                let mut cases = uses[2..].chunks_exact(2);
                let case = cases.find(|case| frame.get(case[0].reg()) == operation.value(0));
                return Ok(Next::Jump(case.map_or(uses[1], |case| case[1]).block()));
            }
            op::G_CALL | op::G_CALL_INDIRECT => {
                return self.prepare_call(operation).map(Next::Call);
            }
            op::G_FUNCTION_ADDRESS => {
                results.push(Scalar::new(width(), self.function_addresses[uses[0].function()]));
            }
            op::G_CALL_FRAME | op::G_DYN_STACKALLOC | op::G_STACKSAVE | op::G_STACKRESTORE => {
                self.move_stack(operation, stack, results)?;
            }
            op::G_RETURN => return Ok(Next::Return(values().collect())),
            _ if opcode.0 >= Opcode::FIRST_TARGET => match operation.host.cooperation(opcode) {
                Cooperation::Lane => self.leave_to_host(operation, &[], results)?,
                cooperation => return Ok(Next::Wait(cooperation)),
            },
            _ if opcode == op::G_FPOWI
                || body.props(operation.inst).contains(Props::ELEMENTWISE) =>
            {
                operation.elementwise(results)?;
            }
            _ => match body.mem(operation.inst) {
                Some(mem) => return self.access(operation, mem, stack, results),
                None => operation.across_elements(results)?,
            },
        }
        Ok(Next::Continue)
    }

    fn access(
        &mut self,
        operation: &Operation,
        mem: MemOperand,
        stack: &mut Memory,
        results: &mut Vec<Scalar>,
    ) -> Result<Next, Cause> {
        Access { operation, shared: &mut self.memory, stack }.execute(mem, results)?;
        Ok(if mem.is_simple() || results.is_empty() { Next::Continue } else { Next::Yield })
    }

    /// Follows an edge. All phis read their inputs before any is written.
    fn jump(
        &mut self,
        host: &dyn Host,
        frame: &mut Frame<'m>,
        lane: usize,
        target: Block,
        inputs: &mut Vec<Scalar>,
    ) {
        let body = &frame.function.body;
        let phis = body.phis(target);
        for &phi in phis {
            let start = inputs.len();
            if let Some((value, _)) = body.phi_inputs(phi).find(|input| input.1 == frame.block) {
                inputs.extend_from_slice(frame.get(value));
            }
            let operation = Operation { frame, host, rules: self.rules(), inst: phi, lane };
            self.record(&operation, &mut inputs[start..]);
        }
        frame.trips[target] = if target <= frame.block { frame.trips[target] + 1 } else { 0 };
        (frame.block, frame.position) = (target, 0);
        let mut inputs = inputs.drain(..);
        phis.iter().for_each(|_| frame.complete(&mut inputs));
    }

    pub(crate) fn enter(
        &mut self,
        host: &dyn Host,
        lane: &mut Lane<'m>,
        Call { function: id, mut arguments, has_frame }: Call,
    ) -> Result<(), Cause> {
        let function = &self.module.functions[id];
        let body = &function.body;
        if function.is_declaration() {
            return Err(Cause::Unsupported(format!("{:?} is only declared", function.name)));
        }
        if lane.frames.len() == MAX_CALL_DEPTH {
            return Err(Cause::Limit("the depth of calls"));
        }
        let layout = self.layouts[id].get_or_init(|| Rc::new(Layout::new(function))).clone();
        self.elements += layout.elements;
        if self.elements > MAX_ELEMENTS {
            return Err(Cause::Limit("the registers of a group"));
        }
        let stack_base = lane.stack.len().saturating_sub(has_frame.into());
        let stack_space = body.dialect.stack_space;
        let pointer = Type::pointer(stack_space, body.dialect.space(stack_space).pointer_bits);
        let mut slots = SideTable::default();
        for slot in body.slots.values() {
            self.reserve(slot.bytes)?;
            let region = Region::undefined("a stack slot", slot.bytes as usize);
            slots.push(lane.stack.allocate(pointer, slot.align, region));
        }
        // In legal code, the caller makes the copies.
        let params = if self.rules().is_legalized { &[] } else { &function.params[..] };
        for (index, param) in params.iter().enumerate() {
            let by_value = param.pointee.filter(|_| param.flags.contains(ParamFlags::BY_VAL));
            let address = arguments.get(index).and_then(Value::to_u64);
            let Some((pointee, address)) = by_value.zip(address) else { continue };
            self.reserve(pointee.bytes)?;
            let mut copy = Region::undefined("an argument", 0);
            if pointee.bytes > 0 {
                let place = host.resolve(param.ty.space(), address);
                let memory =
                    if place.0 == stack_space { &mut lane.stack } else { &mut self.memory };
                let (region, offset) = memory.find(place, pointee.bytes)?;
                copy.bytes = region.bytes[offset..][..pointee.bytes as usize].to_vec();
            }
            let address = lane.stack.allocate(pointer, pointee.align, copy);
            let address = host.cast(stack_space, param.ty.space(), address)?;
            Rc::make_mut(&mut arguments)[index] = Value::new(param.ty, address);
        }
        // A register is written before it is read, so old contents do no harm.
        let mut registers = self.spare_registers.pop().unwrap_or_default();
        registers.resize(layout.elements, Scalar::default());
        lane.frames.push(Frame {
            function,
            layout,
            arguments,
            registers,
            slots,
            stack_base,
            block: Block::ENTRY,
            position: 0,
            trips: SideTable::filled(body.block_count(), 0),
        });
        Ok(())
    }

    pub(crate) fn reserve(&mut self, bytes: u64) -> Result<(), Cause> {
        self.reserved = self.reserved.saturating_add(bytes);
        if self.reserved > MAX_MEMORY { Err(Cause::Limit("memory")) } else { Ok(()) }
    }

    fn leave(&mut self, lane: &mut Lane<'m>, values: Vec<Value>) {
        if let Some(frame) = lane.frames.pop() {
            self.reserved -= lane.stack.truncate(frame.stack_base.min(lane.stack.len()));
            self.elements -= frame.layout.elements;
            self.spare_registers.push(frame.registers);
        }
        match lane.frames.last_mut() {
            Some(caller) => {
                // A legal call may read more words than a callee of another type gives.
                let given = values.into_iter().flat_map(|value| value.elements);
                caller.complete(&mut given.chain(std::iter::repeat(Scalar::undefined(32))))
            }
            None => lane.state = State::Ended(values),
        }
    }
}
