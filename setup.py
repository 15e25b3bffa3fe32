"""Packaging. The base install needs no torch; docs/install.md describes the extras."""

from pathlib import Path

from setuptools import find_namespace_packages, find_packages, setup

HUB = "huggingface_hub>=0.23"

# The floors are low so that pip keeps what an MMPose environment has. .ci/floors tests them.
RUNTIME = [
    "numpy>=1.23",
    "opencv-python>=4.8.0.74",  # the wheel that MMEngine asks for: two wheels break each other
    "pillow>=9.4",
    "onnxruntime>=1.15",
    "tqdm>=4.62",
    "filelock>=3.9",
    "safetensors>=0.4",
    "pyyaml>=6.0",  # for YOLO's data.yaml
]
VIDEO = ["av>=17"]  # 16 reads BT.709 and full-range video in the wrong colours
HEIC = ["pillow-heif>=0.13"]
DATA = ["onnx>=1.14", "scipy>=1.10", "matplotlib>=3.6"]
ALL = [*VIDEO, *HEIC, *DATA, HUB]
TIMM = ["timm>=1.0"]
TRAIN = [
    "torch>=2.11",
    "torchvision",
    "mmpose==1.3.2",
    "mmengine==0.10.7",
    "mmcv-lite==2.1.0",  # full mmcv has no wheel for a current torch; mmdet 3.3 rejects 2.2
    "mmdet==3.3.0",  # mmpose.models imports it
    "chumpy==0.66",  # MMPose asks for it and never imports it; later releases fail to build
    "numpy<2",  # the xtcocotools wheel is built against NumPy 1
    "setuptools<81",  # MMEngine imports pkg_resources
]
DEPLOY = ["mmdeploy==1.3.1", "onnx>=1.17", "ml_dtypes"]
DEV = ["pytest", "pytest-xdist", "hypothesis", "ruff", "mypy", "import-linter", "build", "psutil"]
DEV += [  # for MMDeploy's SDK and its OpenVINO backend, which have no wheels for a later Python
    f"{name}; python_version < '3.12'"
    for name in ("mmdeploy-runtime==1.3.1", "openvino-dev==2023.3.0")
]
DEV += ["docstring_parser"]  # for tools/write_reference.py
DEV += ["selenium"]  # drives Chromium over the report of `mmdvln inspect`


setup(
    name="mmdvln",
    version="0.1.0",
    description="Face landmarks in any markup: DVLN on MMPose, with a fast CPU runtime",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license_expression="Apache-2.0 AND LicenseRef-fast-and-accurate-models-research-only",
    license_files=["LICENSE", "LICENSE-MODELS"],
    python_requires=">=3.10",  # docs/install.md has the versions that have run
    packages=[
        *find_packages(include=["mmdvln*"]),
        "mmdvln.configs",
        *(
            f"mmdvln.configs.{name}"
            for name in find_namespace_packages("configs", exclude=["*__pycache__"])
        ),
    ],
    package_dir={"mmdvln.configs": "configs"},
    package_data={
        "": ["*.json"],
        "mmdvln": ["py.typed"],
        "mmdvln.runtime": ["weights/*"],
        "mmdvln.models": ["weights/*"],
    },
    install_requires=RUNTIME,
    extras_require={
        "video": VIDEO,
        "heic": HEIC,
        "data": DATA,
        "hub": [HUB],
        "all": ALL,
        "timm": TIMM,
        "train": [*TRAIN, *TIMM, *DATA, HUB],
        "deploy": DEPLOY,
        "dev": DEV + ALL,
    },
    entry_points={
        "console_scripts": ["mmdvln = mmdvln.cli:main"],
        "pyinstaller40": ["hook-dirs = mmdvln._pyinstaller:hook_dirs"],
    },
)
