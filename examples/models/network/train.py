"""`python train.py RECORDS` fits one linear layer to the cards that were played, and saves it as ONNX."""

import sys

import numpy
import onnx
from bot import MODEL, features
from onnx import helper, numpy_helper

from hearts_arena import Card, read_records

plays = [each for game in read_records(sys.argv[1]) for each in game.decisions() if isinstance(each[1], Card)]
positions = numpy.stack([features(view) for view, _ in plays])
played = numpy.eye(52, dtype=numpy.float32)[[card.id for _, card in plays]]
weights = numpy.linalg.lstsq(positions, played, rcond=None)[0]

graph = helper.make_graph(
    [helper.make_node("MatMul", ["positions", "weights"], ["scores"])],
    "policy",
    [helper.make_tensor_value_info("positions", onnx.TensorProto.FLOAT, ["games", 104])],
    [helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, ["games", 52])],
    [numpy_helper.from_array(weights, "weights")],
)
onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), MODEL)
