"""The pipelines that people write around the same network: frame in memory to full-size mask.

Each gets a conventional export of it (float NCHW in, logits resized in the graph) and the same threads.
Where a choice exists, the peer gets the faster one.
"""

from collections.abc import Callable

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper

from seg_core.arrays import Floats, Mask, Pixels, Size, size_of
from seg_core.graphs import fit
from seg_core.graphs.editing import Graph
from seg_core.graphs.model_file import INPUT, OUTPUT, ModelFile
from seg_core.inference.sizes import resize_frame

Pipeline = Callable[[Pixels], Mask]
Network = Callable[[Floats], Floats]


class Conventional:
    """The logits are resized to `scores_size`, by default the network's. Ids cover the rest of the way."""

    def __init__(self, model: ModelFile, size: Size, int8: bool, scores_size: Size | None = None) -> None:
        proto = fit.with_size(model.proto, size)
        if int8:
            # As our runners do, so that only the pipeline around the network differs.
            fit.use_unsigned_activations(proto)
        else:
            fit.drop_pairs(proto)
        graph = Graph(proto)
        subtract = graph.nodes("Sub")[0]
        (multiply,) = graph.consumers[subtract.output[0]]
        self.mean, self.scale = graph.value(subtract.input[1]), graph.value(multiply.input[1])
        graph.bypass({multiply.output[0]: INPUT})
        shape = [1, len(model.info.classes), *(scores_size or size)[::-1]]
        sizes = graph.store("full_size", np.array(shape, np.int64))
        proto.graph.node.append(helper.make_node("Resize", [OUTPUT, "", "", sizes], ["scores"], mode="linear"))
        proto.graph.input[0].CopyFrom(helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, [1, 3, *size[::-1]]))
        proto.graph.output[0].CopyFrom(helper.make_tensor_value_info("scores", TensorProto.FLOAT, shape))
        onnx.checker.check_model(proto)
        self.size, self.serialised = size, proto.SerializeToString()

    def around(self, network: Network) -> Pipeline:
        return with_numpy(network, self.size, self.mean, self.scale)


def with_numpy(network: Network, size: Size, mean: Floats, scale: Floats) -> Pipeline:
    def segment(rgb: Pixels) -> Mask:
        tensor = resize_frame(rgb, size).transpose(2, 0, 1)[None].astype(np.float32, order="C")
        tensor -= mean
        tensor *= scale
        ids = network(tensor)[0].argmax(0).astype(np.uint8)
        mask: Mask = cv2.resize(ids, size_of(rgb), interpolation=cv2.INTER_NEAREST_EXACT)
        return mask

    return segment


def onnxruntime_network(serialised: bytes, threads: int) -> Network:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    # Otherwise its idle threads would spin through the turn of whatever is measured next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = ort.InferenceSession(serialised, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda tensor: session.run(None, {name: tensor})[0]


def openvino_network(serialised: bytes, threads: int) -> Network:
    import openvino as ov

    core = ov.Core()
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
    request = core.compile_model(core.read_model(serialised), "CPU", settings).create_infer_request()
    return lambda tensor: request.infer(tensor, share_inputs=True, share_outputs=True)[0]


def onnxruntime_pipeline(model: ModelFile, size: Size, threads: int, scores_size: Size | None = None) -> Pipeline:
    export = Conventional(model, size, int8=False, scores_size=scores_size)
    return export.around(onnxruntime_network(export.serialised, threads))


def openvino_pipeline(model: ModelFile, size: Size, threads: int, int8: bool) -> Pipeline:
    export = Conventional(model, size, int8)
    return export.around(openvino_network(export.serialised, threads))


def pytorch_pipeline(model: ModelFile, threads: int) -> Pipeline:
    import torch

    from seg_core.training.checkpoint import find_checkpoint

    torch.set_num_threads(threads)
    network = find_checkpoint(str(model.path)).network().to(memory_format=torch.channels_last)

    @torch.inference_mode()
    def segment(rgb: Pixels) -> Mask:
        logits = network(torch.from_numpy(rgb)[None].permute(0, 3, 1, 2).float())
        return torch.nn.functional.interpolate(logits, rgb.shape[:2], mode="bilinear").argmax(1)[0].byte().numpy()

    return segment
