"""One tick of `Player` as an ONNX graph: (state, memory) to (command, next_memory).

The memory is zeros when an episode starts. It holds whether there has been a tick, the tick within
the decision, its commands, and the cost of being at each phase of the task.
"""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from otil_ros.policy.flow import AMPLITUDE, CHOICES, STEPS, Flow
from otil_ros.policy.kernel import Kernel
from otil_ros.policy.network import NORM_EPSILON, Network
from otil_ros.policy.policy import Policy
from otil_ros.policy.units import CLIP, WAVES
from otil_ros.rewards.phases import LEAD, Phases

OPSET, IR_VERSION = 17, 8
FAR = 1e30  # The cost of a phase that cannot have been reached.


class _Graph:
    """A value is known by its name. Anything else that an operator is given becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, out: str = "", **attributes: Any) -> str:
        out = out or f"{operator}{len(self.nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [out], **attributes))
        return out

    def _constant(self, value: Any) -> str:
        """A list or an int is an index or a shape."""
        array = np.asarray(value, np.int64 if isinstance(value, list | int) else np.float32)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def part(self, vector: str, start: int, end: int) -> str:
        return self("Slice", vector, [start], [end])

    def joined(self, *parts: Any, out: str = "") -> str:
        return self("Concat", *parts, axis=0, out=out)


def to_onnx(policy: Policy) -> bytes:
    g, units, width = _Graph(), policy.units, len(policy.units.span)
    sizes = [1, 1, policy.period * width, len(units.phases or ()), 2]
    ends = np.cumsum(sizes).tolist()
    has_begun, tick, plan, totals, waiting = (
        g.part("memory", end - size, end) for size, end in zip(sizes, ends, strict=True)
    )
    scaled = g("Div", g("Sub", "state", units.mean), units.scale)
    inputs = g("Clip", scaled, -CLIP, CLIP)
    if units.phases:
        totals = _progress(g, units.phases, g("Greater", has_begun, 0.0), totals)
        done, waiting = _position(g, units.phases, totals, has_begun, waiting)
        inputs = g.joined(inputs, done, g("Cos", g("Mul", done, np.pi * np.arange(1, WAVES + 1))))
    origin = g("Add", g("MatMul", "state", units.anchors), units.centre)

    steps = _choose(g, policy, inputs)
    correction = _correction(g, policy, inputs, g("ReduceMean", steps, axes=[0], keepdims=0))
    fresh = g("Add", origin, g("Mul", g("Add", steps, correction), units.span))
    plan = g("Where", g("Equal", tick, 0.0), fresh, g("Reshape", plan, [-1, width]))
    at = g("Cast", tick, to=TensorProto.INT64)
    command = g("Reshape", g("Gather", plan, at), [width])
    low, high = np.zeros((2, width)) if units.levels is None else units.levels
    level = g("Where", g("Greater", command, (low + high) / 2), high, low)
    g("Where", g("Less", low, high), level, command, out="command")
    tick = g("Cast", g("Mod", g("Add", at, 1), policy.period), to=TensorProto.FLOAT)
    g.joined(np.ones(1), tick, g("Reshape", plan, [-1]), totals, waiting, out="next_memory")

    ports = {
        "state": len(units.mean),
        "memory": ends[-1],
        "command": width,
        "next_memory": ends[-1],
    }
    vectors = [helper.make_tensor_value_info(k, TensorProto.FLOAT, [n]) for k, n in ports.items()]
    graph = helper.make_graph(g.nodes, "policy", vectors[:2], vectors[2:], g.constants)
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="otil_ros",
        doc_string="Call once a tick. `memory` is zeros at first, and then the last `next_memory`.",
    )
    helper.set_model_props(model, {k: json.dumps(v) for k, v in policy.signature.items()})
    return bytes(model.SerializeToString())


def _position(g: _Graph, phases: Phases, totals: str, has_begun: str, last: str) -> tuple[str, str]:
    """As `Progress.position`, as a share; and the furthest phase, with the ticks waited since."""
    phase, furthest = g("Cast", g("ArgMin", totals), to=TensorProto.FLOAT), g.part(last, 0, 1)
    waited = g("Where", g("Greater", phase, furthest), 0.0, g("Add", g.part(last, 1, 2), has_begun))
    lead = g("Div", g("Mul", waited, LEAD), g("Add", waited, LEAD * phases.dwell))
    done = g("Div", g("Min", g("Add", phase, lead), len(phases) - 0.5), float(len(phases)))
    return done, g.joined(g("Max", phase, furthest), waited)


def _progress(g: _Graph, phases: Phases, has_begun: str, totals: str) -> str:
    """As `Progress.step`, less the least total, which float32 could not carry for long."""
    totals = g("Where", has_begun, totals, FAR * (np.arange(len(phases)) > 0))
    totals = g("Min", totals, g.joined(np.array([FAR]), g.part(totals, 0, -1)))
    gaps = g("Div", g("Sub", "state", phases.means), 2 * phases.scales)
    tails = g("Mul", g("Log", g("Add", g("Mul", gaps, gaps), 1.0)), 2.5)
    costs = g("Add", g("ReduceSum", tails, [1], keepdims=0), np.log(phases.scales).sum(axis=1))
    totals = g("Add", totals, costs)
    return g("Sub", totals, g("ReduceMin", totals))


def _choose(g: _Graph, policy: Policy, inputs: str) -> str:
    """As `Policy.choose`."""
    clone, spread, count = policy.clone, policy.units.spread, CHOICES if policy.chooser else 1
    rows = g("Expand", inputs, [count, 1])
    if isinstance(clone, Flow):
        chunks: Any = _flow(g, clone, rows, count)
    else:
        chunks = _kernel(g, clone, inputs) if clone else np.zeros(policy.period * len(spread))
    chunks = g("Reshape", chunks, [count, -1, len(spread)])
    plans = g("Mul", g("Slice", chunks, [0], [policy.period], [1]), spread)
    if not (policy.chooser and isinstance(clone, Flow)):
        return g("Gather", plans, 0)
    near = g("Tanh", g("Mul", g("Sub", rows, clone.lens[0]), clone.lens[1]))
    seen = g("Concat", rows, near, g("ReduceMean", plans, axes=[1], keepdims=0), axis=1)
    values = g("Reshape", _network(g, policy.chooser, seen), [-1])
    return g("Gather", plans, g("ArgMax", values, keepdims=0))


def _flow(g: _Graph, flow: Flow, rows: str, count: int) -> str:
    angles = g("Mul", g("MatMul", rows, flow.scramble), np.arange(1, count + 1)[:, None])
    chunk = g("Mul", g("Sin", angles), AMPLITUDE)
    for step in range(STEPS):
        given = g("Concat", rows, chunk, np.full((count, 1), 4 * step / STEPS - 2), axis=1)
        chunk = g("Add", chunk, g("Div", _network(g, flow.velocity, given), float(STEPS)))
    return chunk


def _correction(g: _Graph, policy: Policy, inputs: str, planned: str) -> str:
    width = len(policy.units.span)
    x: Any = np.zeros(width)
    if policy.actor:
        x = _network(g, policy.actor, g.joined(inputs, planned) if policy.clone else inputs)
    if policy.head in ("tanh", "gaussian"):
        return g("Tanh", g.part(x, 0, width))
    return g("Gather", np.eye(width), g("ArgMax", x, keepdims=0))


def _kernel(g: _Graph, kernel: Kernel, inputs: str) -> str:
    """In float64, since its weights are large and all but cancel."""
    smooth, sharp = kernel.rates

    def exact(value: Any) -> str:
        return g("Constant", value=numpy_helper.from_array(np.asarray(value, np.float64)))

    gaps = g("Sub", g("Cast", inputs, to=TensorProto.DOUBLE), exact(kernel.points))
    r = g("Sqrt", g("MatMul", g("Mul", gaps, gaps), exact(5 * smooth**2)))
    lags = g("Abs", g("MatMul", gaps, exact(sharp)))
    series = g("Add", g("Mul", g("Add", g("Div", r, exact(3)), exact(1)), r), exact(1))
    similarity = g("Mul", series, g("Exp", g("Neg", g("Add", r, lags))))
    fitted = g("Cast", g("MatMul", similarity, exact(kernel.weights)), to=TensorProto.FLOAT)
    return g("Add", fitted, g("MatMul", inputs, kernel.slopes))


def _network(g: _Graph, network: Network, inputs: str) -> str:
    (weight, bias), *rest = network.layers
    x = g("Add", g("MatMul", inputs, weight), bias)
    for at, (weight, bias) in enumerate(rest, 1):
        hidden = x
        if network.normalised:
            hidden = g("LayerNormalization", x, np.ones(len(weight)), epsilon=NORM_EPSILON)
        output = g("Add", g("MatMul", g("Relu", hidden), weight), bias)
        x = g("Add", x, output) if network.skips and at < len(rest) else output
    return x
