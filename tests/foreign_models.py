"""Other people's models as they export them: real networks with random weights, and small hand-written graphs."""

import warnings

import numpy as np
import onnx

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
NETWORKS = ("lraspp", "deeplabv3", "unet")


def imagenet_tensor(rgb):
    return np.ascontiguousarray(((rgb / np.float32(255) - MEAN) / STD).transpose(2, 0, 1)[None])


def random_network(name, rgb, classes):
    """Its batch norms are set on `rgb`, so that masks hold several classes. Nothing is downloaded."""
    import torch

    torch.manual_seed(0)
    if name == "unet":
        import segmentation_models_pytorch as smp

        network = smp.Unet("resnet18", encoder_weights=None, classes=classes)
    else:
        from torchvision.models import segmentation

        extras = {"aux_loss": True} if name == "deeplabv3" else {}
        create = getattr(segmentation, f"{name}_mobilenet_v3_large")
        network = create(weights=None, weights_backbone=None, num_classes=classes, **extras)
    network.eval()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train().momentum = 1
    with torch.no_grad():
        network(torch.from_numpy(np.concatenate([imagenet_tensor(rgb), imagenet_tensor(255 - rgb[::-1])])))
    return network.eval()


def export_network(network, rgb, path):
    import torch

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            (torch.from_numpy(imagenet_tensor(rgb)),),
            path,
            input_names=["input"],
            output_names=["out"],
            dynamic_axes={"input": {0: "N", 2: "H", 3: "W"}},
            opset_version=17,
            dynamo=False,
        )
    return path


def small_graph(path, nodes, takes="float[N, 3, H, W] x", gives="float[?, ?, ?, ?] y", opset=17, **constants):
    """`nodes` may use `constants` by name."""
    header = f'<ir_version: 8, opset_import: ["" : {opset}]>'
    model = onnx.parser.parse_model(f"{header} foreign ({takes}) => ({gives}) {{ {nodes} }}")
    used = {name for node in model.graph.node for name in node.input}
    for name in used & constants.keys():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(constants[name]), name))
    onnx.save(model, path)
    return path
