from glob import glob

from setuptools import find_packages, setup

setup(
    name="seg_ros",
    version="0.1.0",
    description="Camera frames to segmentation masks at camera rate, on the vehicle's own computer.",
    license="Apache-2.0",
    packages=find_packages(include=["seg_core*", "seg_ros*"]),
    package_data={
        "seg_core": ["py.typed"],
        "seg_core.evaluation": ["templates/*.html"],
        "seg_core.runners.tensorrt": ["*.jpg"],
        "seg_core.zoo": ["*.onnx", "*.safetensors", "*.md"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/seg_ros"]),
        ("share/seg_ros", ["package.xml"]),
        ("share/seg_ros/launch", glob("launch/*.launch.py")),
        ("share/seg_ros/params", glob("params/*")),
    ],
    python_requires=">=3.10",
    install_requires=[
        "av>=14.2",
        "jinja2>=3",
        "numba>=0.59",
        "numpy>=1.22",
        "onnx>=1.16",
        "onnxruntime>=1.20",
        "opencv-python-headless>=4.5",
        "openvino>=2025.1",
        # Older releases ignore the variable that switches OpenVINO's telemetry off.
        "openvino-telemetry>=2026.5.1",
        "pillow>=9",
        "pydantic>=2.7",
        "pyyaml>=5.4",
        "rich>=14",
        "simplejpeg>=1.7",
        "typer>=0.15",
    ],
    extras_require={
        "train": [
            "filelock",
            "matplotlib",
            "safetensors",
            "tensorboard",
            "timm>=1.0.15",
            "torch>=2.6",
            "torchvision",
            "transformers>=5",
        ],
        # JetPack brings its own TensorRT, and CUDA 12.
        "tensorrt": [
            "tensorrt>=8.5; platform_machine == 'x86_64'",
            "cuda-bindings; platform_machine == 'x86_64'",
            "cuda-bindings<13; platform_machine == 'aarch64'",
        ],
        "pycuda": ["pycuda>=2022.1"],
        "dev": [
            "cityscapesscripts",
            "cuda-bindings",
            "hypothesis",
            "import-linter",
            "mypy",
            "pycocotools",
            "pytest",
            "pytest-xdist",
            "ruff",
            "segmentation-models-pytorch",
            "tensorrt-rtx-cu13-bindings; platform_machine == 'x86_64'",
            "tensorrt-rtx-cu13-libs; platform_machine == 'x86_64'",
            "torchmetrics",
            "types-protobuf",
            "types-PyYAML",
            "uv",
        ],
    },
    entry_points={
        "console_scripts": [
            "seg = seg_core.cli:main",
            "segmenter = seg_ros.main:segmenter",
            "player = seg_ros.main:player",
        ]
    },
    zip_safe=False,
)
